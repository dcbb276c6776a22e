#include "backend/cuda/function.h"

#include <fmt/format.h>

#include <algorithm>

namespace freshet::backend::cuda {
namespace {

// A launch sets local memory aside for every thread that the GPU could hold. From this much on,
// that may be why it fails.
constexpr uint32_t kHeavyLocalBytes = 16 << 10;

// Needs the context to be current.
Owned<CUmodule> load_module(const SharedContext& context, const std::string& image,
                            const std::string& action) {
  CUmodule module = nullptr;
  const CUresult result = api().cuModuleLoadData(&module, image.c_str());
  if (result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_INVALID_IMAGE) {
    throw ForeignCode(complaint(result, action));
  }
  check(result, action);
  return {module, {context, api().cuModuleUnload}};
}

class Function final : public gpu::Function {
 public:
  Function(SharedContext context, Queue& queue, const Stopwatches& stopwatches,
           const std::string& image, const gpu::Source& source)
      : context_(std::move(context)),
        queue_(queue),
        stopwatches_(stopwatches),
        launching_("launch " + source.entry),
        compute_units_(attribute(context_->device(), CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)),
        shared_bytes_(source.requested_shared_bytes),
        starts_early_(source.starts_early) {
    const Context::Scope scope(*context_);
    const std::string loading = "load " + source.entry;
    module_ = load_module(context_, image, loading);
    check(api().cuModuleGetFunction(&function_, module_.get(), source.entry.c_str()), loading);
    if (shared_bytes_ > 0) {
      check(api().cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                     static_cast<int>(shared_bytes_)),
            loading);
    }
    max_group_size_ = ask(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    if (const uint32_t bytes = ask(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES); bytes >= kHeavyLocalBytes) {
      launching_ += fmt::format(", which has {} bytes of local arrays for each thread", bytes);
    }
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
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    early.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config = {.gridDimX = x,
                                   .gridDimY = y,
                                   .gridDimZ = z,
                                   .blockDimX = dispatch.group_size,
                                   .blockDimY = 1,
                                   .blockDimZ = 1,
                                   .sharedMemBytes = shared_bytes_,
                                   .hStream = queue_.next_launch(dispatch.order, fills_device),
                                   .attrs = &early,
                                   .numAttrs = starts_early_ ? 1U : 0U};
    check(api().cuLaunchKernelEx(&config, function_, arguments_.data(), nullptr), launching_);
    if (Occupation* largest = stopwatches_.running();
        largest != nullptr && largest->threads < threads) {
      *largest = occupation(threads, dispatch.group_size);
    }
  }

 private:
  static constexpr uint32_t kThreadsToFillAUnit = 2048;

  // These need the context to be current.
  uint32_t ask(CUfunction_attribute which) const {
    int value = 0;
    check(api().cuFuncGetAttribute(&value, which, function_), "describe a kernel");
    return value;
  }

  // Asks the driver once, since a stopwatch is running.
  Occupation occupation(uint64_t threads, uint32_t group_size) {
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
  bool starts_early_;
  Owned<CUmodule> module_;
  CUfunction function_ = nullptr;
  uint32_t max_group_size_ = 0;
  Occupation occupation_;
  // Kept for their capacity.
  std::vector<CUdeviceptr> pointers_;
  std::vector<void*> arguments_;
};

}  // namespace

std::unique_ptr<gpu::Function> load_function(const SharedContext& context, Queue& queue,
                                             const Stopwatches& stopwatches,
                                             const std::string& image, const gpu::Source& source) {
  return std::make_unique<Function>(context, queue, stopwatches, image, source);
}

}  // namespace freshet::backend::cuda
