#include "backend/cuda/driver.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend/cache.h"
#include "backend/cuda/api.h"
#include "backend/cuda/compiler.h"
#include "backend/cuda/exchange.h"
#include "backend/cuda/queue.h"
#include "backend/cuda/stopwatch.h"

namespace freshet::backend::cuda {
namespace {

using plan::grid::Limits;

int architecture_of(CUdevice device) {
  return 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

Limits limits_of(CUdevice device) {
  const auto ask = [&](CUdevice_attribute which) -> uint32_t { return attribute(device, which); };
  Limits limits;
  limits.compute_units = ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  limits.max_group_size = ask(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  limits.max_groups = {ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                       ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                       ask(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)};
  limits.shuffle_width = ask(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  limits.shared_bytes = ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  limits.shared_bytes_on_request = ask(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  limits.parameter_bytes = 4096;
  limits.cache_bytes = ask(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  limits.max_allocation = memory_bytes(device);
  limits.double_slowdown = ask(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
  limits.has_raw_pointers = true;
  limits.has_doubles = true;
  limits.has_exact_division = true;
  limits.has_denormals = true;
  limits.has_64bit_atomics = true;
  limits.has_device_fence = true;
  limits.is_nvidia = true;
  return limits;
}

class Function final : public gpu::Function {
 public:
  Function(SharedContext context, Queue& queue, const Stopwatches& stopwatches,
           const std::string& code, const gpu::Source& source, uint32_t compute_units)
      : context_(std::move(context)),
        queue_(queue),
        stopwatches_(stopwatches),
        launching_("launch " + source.entry),
        compute_units_(compute_units),
        shared_bytes_(source.requested_shared_bytes) {
    const Context::Scope scope(*context_);
    const std::string loading = "load " + source.entry;
    CUmodule module = nullptr;
    check(api().cuModuleLoadData(&module, code.c_str()), loading);
    module_ = Owned<CUmodule>(module, {context_, api().cuModuleUnload});
    check(api().cuModuleGetFunction(&function_, module, source.entry.c_str()), loading);
    if (shared_bytes_ > 0) {
      check(api().cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                     static_cast<int>(shared_bytes_)),
            loading);
    }
    check(api().cuFuncGetAttribute(&max_group_size_, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                   function_),
          loading);
  }

  uint32_t max_group_size() const override { return max_group_size_; }

  uint32_t resident_groups(uint32_t group_size) const override {
    const Context::Scope scope(*context_);
    int groups = 0;
    check(api().cuOccupancyMaxActiveBlocksPerMultiprocessor(
              &groups, function_, static_cast<int>(group_size), shared_bytes_),
          "describe a kernel");
    return groups;
  }

  void launch(const gpu::Dispatch& dispatch) override {
    pointers_.resize(dispatch.buffers.size());
    std::ranges::transform(dispatch.buffers, pointers_.begin(), pointer_to);
    arguments_.clear();
    for (CUdeviceptr& pointer : pointers_) arguments_.push_back(&pointer);
    arguments_.push_back(const_cast<std::byte*>(dispatch.scalars.data()));

    const auto [x, y, z] = dispatch.groups;
    const uint64_t threads = uint64_t{x} * y * z * dispatch.group_size;
    const bool fills_device = threads >= uint64_t{compute_units_} * kThreadsToFillAUnit;
    const Context::Scope scope(*context_);
    check(api().cuLaunchKernel(function_, x, y, z, dispatch.group_size, 1, 1, shared_bytes_,
                               queue_.next_launch(dispatch.order, fills_device), arguments_.data(),
                               nullptr),
          launching_);
    if (Occupation* largest = stopwatches_.running();
        largest != nullptr && largest->threads < threads) {
      *largest = occupation(threads, dispatch.group_size);
    }
  }

 private:
  static constexpr uint32_t kThreadsToFillAUnit = 2048;

  // Asks the driver once, since a stopwatch is running. Needs the context to be current.
  Occupation occupation(uint64_t threads, uint32_t group_size) {
    const auto ask = [&](CUfunction_attribute which) -> uint32_t {
      int value = 0;
      check(api().cuFuncGetAttribute(&value, which, function_), "describe a kernel");
      return value;
    };
    if (occupation_.group_size != group_size) {
      const int most =
          attribute(context_->device(), CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
      occupation_ = {.group_size = group_size,
                     .registers = ask(CU_FUNC_ATTRIBUTE_NUM_REGS),
                     .local_bytes = ask(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
                     .shared_bytes = ask(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES) + shared_bytes_,
                     .occupancy = static_cast<float>(resident_groups(group_size) * group_size) /
                                  static_cast<float>(most)};
    }
    occupation_.threads = threads;
    return occupation_;
  }

  SharedContext context_;
  Queue& queue_;
  const Stopwatches& stopwatches_;
  std::string launching_;
  uint32_t compute_units_;
  uint32_t shared_bytes_;
  Owned<CUmodule> module_;
  CUfunction function_ = nullptr;
  int max_group_size_ = 0;
  Occupation occupation_;
  // Kept for their capacity.
  std::vector<CUdeviceptr> pointers_;
  std::vector<void*> arguments_;
};

class Driver final : public gpu::Driver {
 public:
  Driver(CUdevice device, std::shared_ptr<const Compiler> compiler)
      : name_(name_of(device)),
        limits_(limits_of(device)),
        architecture_(architecture_of(device)),
        max_pitch_(attribute(device, CU_DEVICE_ATTRIBUTE_MAX_PITCH)),
        compiler_(std::move(compiler)),
        context_(std::make_shared<Context>(device)),
        queue_(context_),
        stopwatches_(context_, queue_),
        exchange_(context_, queue_) {}

  const std::string& name() const override { return name_; }
  gpu::Language language() const override { return gpu::Language::Cuda; }
  const Limits& limits() const override { return limits_; }
  HostMemory host_memory() const override { return HostMemory::Mapped; }

  std::unique_ptr<gpu::Function> load(const gpu::Source& source, Effort effort) override {
    const auto code =
        cache::obtain(compiler_->toolchain(source, architecture_), source.text, effort,
                      [&] { return compiler_->compile(source, architecture_); });
    if (!code) return nullptr;
    return std::make_unique<Function>(context_, queue_, stopwatches_, *code, source,
                                      limits_.compute_units);
  }

  std::unique_ptr<Buffer> allocate(uint64_t bytes, Place place) override {
    return make_buffer(context_, bytes, place);
  }

  void zero(Address to, uint64_t bytes) override {
    const Context::Scope scope(*context_);
    check(api().cuMemsetD8Async(pointer_to(to), 0, bytes, queue_.next_in_order()), "clear memory");
  }

  void copy(const Rows& rows) override {
    const Context::Scope scope(*context_);
    CUstream stream = queue_.next_in_order();
    const auto& [to, from, bytes] = rows.first;
    const auto [narrower, wider] = std::minmax(rows.to_pitch, rows.from_pitch);
    if (rows.count > 1 && narrower >= bytes && wider <= max_pitch_) {
      CUDA_MEMCPY2D box = {};
      box.srcMemoryType = box.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
      box.srcDevice = pointer_to(from);
      box.srcPitch = rows.from_pitch;
      box.dstDevice = pointer_to(to);
      box.dstPitch = rows.to_pitch;
      box.WidthInBytes = bytes;
      box.Height = rows.count;
      check(api().cuMemcpy2DAsync(&box, stream), "copy memory");
      return;
    }
    for (uint64_t row = 0; row < rows.count; row++) {
      check(api().cuMemcpyAsync(pointer_to(to + row * rows.to_pitch),
                                pointer_to(from + row * rows.from_pitch), bytes, stream),
            "copy memory");
    }
  }

  void upload(Address to, const void* from, uint64_t bytes, Ticket idle) override {
    queue_.upload(to, from, bytes, idle);
  }
  void download(void* to, Address from, uint64_t bytes, Ticket ready) override {
    queue_.download(to, from, bytes, ready);
  }

  std::unique_ptr<Stopwatch> start_stopwatch() override { return stopwatches_.start(); }
  Exchange* exchange() override { return &exchange_; }
  Ticket submit() override { return queue_.submit(); }
  bool has_reached(Ticket ticket) override { return queue_.has_reached(ticket); }
  void wait(Ticket ticket) override { queue_.wait(ticket); }

 private:
  std::string name_;
  Limits limits_;
  int architecture_;
  uint64_t max_pitch_;
  std::shared_ptr<const Compiler> compiler_;
  SharedContext context_;
  Queue queue_;
  Stopwatches stopwatches_;
  CudaExchange exchange_;
};

std::string details_of(CUdevice device) {
  const int architecture = architecture_of(device);
  return fmt::format("{:.1f} GiB, {} multiprocessors, compute capability {}.{}",
                     static_cast<double>(memory_bytes(device)) / (1 << 30),
                     attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT), architecture / 10,
                     architecture % 10);
}

}  // namespace

std::vector<vendor::Offer> find_devices() {
  int count = 0;
  if (const CUresult result = api().cuInit(0); result != CUDA_ERROR_NO_DEVICE) {
    check(result, "start");
    check(api().cuDeviceGetCount(&count), "count the devices");
  }
  if (count == 0) {
    throw Error("the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  }

  // A driver cannot load code from a later major release than its own.
  int version = 0;
  check(api().cuDriverGetVersion(&version), "tell its version");
  const auto compiler = std::make_shared<const Compiler>(version / 1000);

  std::vector<vendor::Offer> offers;
  for (int ordinal = 0; ordinal < count; ordinal++) {
    CUdevice device = 0;
    check(api().cuDeviceGet(&device, ordinal), "list the devices");
    offers.push_back({.name = name_of(device), .details = details_of(device), .open = [=] {
                        return std::make_unique<Driver>(device, compiler);
                      }});
  }
  return offers;
}

}  // namespace freshet::backend::cuda
