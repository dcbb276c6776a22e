#include "backend/cuda/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "backend/cache.h"
#include "backend/cuda/api.h"
#include "backend/cuda/compiler.h"
#include "backend/cuda/exchange.h"
#include "backend/cuda/function.h"
#include "backend/cuda/queue.h"
#include "backend/cuda/stopwatch.h"

namespace freshet::backend::cuda {
namespace {

using gpu::schedule::Limits;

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
  limits.adds_doubles = architecture_of(device) >= 60;
  limits.has_device_fence = true;
  limits.takes_cache_hints = architecture_of(device) >= 80;
  limits.starts_early = architecture_of(device) >= 90;
  limits.is_nvidia = true;
  return limits;
}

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
    const Code code = accepted_;
    const std::optional<std::string> image = obtain(source, code, effort);
    if (!image) return nullptr;
    try {
      return load_function(context_, queue_, stopwatches_, *image, source);
    } catch (const ForeignCode&) {
      if (code == Code::Portable) throw;
    }
    accepted_ = Code::Portable;
    return load(source, effort);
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
      // The driver may refuse any pitch that it did not choose itself.
      const CUresult result = api().cuMemcpy2DAsync(&box, stream);
      if (result != CUDA_ERROR_INVALID_VALUE) return check(result, "copy memory");
    }
    for (uint64_t row = 0; row < rows.count; row++) {
      check(api().cuMemcpyAsync(pointer_to(to + row * rows.to_pitch),
                                pointer_to(from + row * rows.from_pitch), bytes, stream),
            "copy memory");
    }
  }

  gpu::Queue& queue() override { return queue_; }
  std::unique_ptr<Stopwatch> start_stopwatch() override { return stopwatches_.start(); }
  Exchange* exchange() override { return &exchange_; }

 private:
  // Nothing if the effort does not suffice.
  std::optional<std::string> obtain(const gpu::Source& source, Code code, Effort effort) const {
    return cache::obtain(compiler_->toolchain(source, architecture_, code), source.text, effort,
                         [&] { return compiler_->compile(source, architecture_, code); });
  }

  std::string name_;
  Limits limits_;
  int architecture_;
  uint64_t max_pitch_;
  std::shared_ptr<const Compiler> compiler_;
  std::atomic<Code> accepted_ = Code::Native;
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

vendor::Offer offer_of(int ordinal, int driver_version) {
  CUdevice device = 0;
  check(api().cuDeviceGet(&device, ordinal), "list the devices");
  const auto compiler = Compiler::suiting(driver_version, architecture_of(device));
  return {.name = name_of(device), .details = details_of(device), .open = [=] {
            return std::make_unique<Driver>(device, compiler);
          }};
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

  int version = 0;
  check(api().cuDriverGetVersion(&version), "tell its version");
  std::vector<vendor::Offer> offers;
  std::string objection;
  for (int ordinal = 0; ordinal < count; ordinal++) {
    try {
      offers.push_back(offer_of(ordinal, version));
    } catch (const Error& error) {
      objection = error.what();  // One GPU that is too old or broken must not hide the others.
    }
  }
  if (offers.empty()) throw Error(objection);
  return offers;
}

}  // namespace freshet::backend::cuda
