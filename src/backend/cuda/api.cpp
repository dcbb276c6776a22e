#include "backend/cuda/api.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace freshet::backend::cuda {
namespace {

// After one of these, CUDA refuses all work until the process ends.
constexpr std::array kFaults = {
    CUDA_ERROR_ECC_UNCORRECTABLE,     CUDA_ERROR_ILLEGAL_ADDRESS,     CUDA_ERROR_ASSERT,
    CUDA_ERROR_HARDWARE_STACK_ERROR,  CUDA_ERROR_ILLEGAL_INSTRUCTION, CUDA_ERROR_MISALIGNED_ADDRESS,
    CUDA_ERROR_INVALID_ADDRESS_SPACE, CUDA_ERROR_INVALID_PC,          CUDA_ERROR_LAUNCH_FAILED};

struct Advice {
  CUresult result;
  std::string_view words;
};

constexpr Advice kAdvice[] = {
    {CUDA_ERROR_DEINITIALIZED, "; the process is exiting and the driver has shut down"},
    {CUDA_ERROR_LAUNCH_TIMEOUT, "; a GPU that drives a display stops long kernels"},
    {CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
     "; the driver is older than NVRTC, so update it, or set CUDA_HOME to an older toolkit"},
    {CUDA_ERROR_JIT_COMPILER_NOT_FOUND, "; set CUDA_HOME to a toolkit that knows this GPU"},
    {CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "; after a driver update, restart the machine"},
    {CUDA_ERROR_CONTEXT_IS_DESTROYED, "; do not call cudaDeviceReset while streams are in use"},
};

std::string_view advice_for(CUresult result) {
  if (std::ranges::count(kFaults, result) > 0) return "; the GPU has faulted";
  const auto* known = std::ranges::find(kAdvice, result, &Advice::result);
  return known != std::end(kAdvice) ? known->words : "";
}

Api load_api() try {
  const vendor::Library library("libcuda.so.1");
  Api entries;
  FRESHET_CUDA_ENTRIES(FRESHET_BIND_ENTRY)
  library.bind(entries.elapsed_time, "cuEventElapsedTime");
  return entries;
} catch (const Error& error) {
  throw Error(
      fmt::format("it needs an NVIDIA GPU with driver 525 or later installed ({})", error.what()));
}

class Memory final : public Buffer {
 public:
  Memory(SharedContext context, uint64_t bytes, Place place) : context_(std::move(context)) {
    const Context::Scope scope(*context_);
    CUdeviceptr pointer = 0;
    if (place == Place::Device) {
      check(api().cuMemAlloc(&pointer, bytes), fmt::format("allocate {} bytes", bytes));
    } else {
      void* pinned = nullptr;
      check(api().cuMemHostAlloc(&pinned, bytes, CU_MEMHOSTALLOC_DEVICEMAP),
            fmt::format("pin {} bytes of host memory", bytes));
      pinned_ = Owned<void*>(pinned, {context_, api().cuMemFreeHost});
      check(api().cuMemHostGetDevicePointer(&pointer, pinned, 0), "map host memory");
      host = static_cast<std::byte*>(pinned);
    }
    address = pointer;
  }

  ~Memory() override {
    if (!pinned_) Release<CUdeviceptr>{context_, api().cuMemFree}(address);
  }

 private:
  SharedContext context_;
  Owned<void*> pinned_;
};

}  // namespace

const Api& api() {
  static const Api entries = load_api();
  return entries;
}

std::string complaint(CUresult result, std::string_view action) {
  const char* reason = nullptr;
  api().cuGetErrorString(result, &reason);
  return fmt::format("CUDA could not {}: {} (error {}){}", action,
                     reason != nullptr ? reason : "unknown reason", static_cast<int>(result),
                     advice_for(result));
}

void check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory(complaint(result, action));
  throw Error(complaint(result, action));
}

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(api().cuDeviceGetAttribute(&value, which, device), "describe the device");
  return value;
}

uint64_t memory_bytes(CUdevice device) {
  size_t bytes = 0;
  check(api().cuDeviceTotalMem(&bytes, device), "describe the device");
  return bytes;
}

std::string name_of(CUdevice device) {
  std::array<char, 256> name = {};
  check(api().cuDeviceGetName(name.data(), name.size() - 1, device), "name the device");
  return name.data();
}

Context::Context(CUdevice device) : device_(device) {
  check(api().cuDevicePrimaryCtxRetain(&handle_, device), "open the device");
}

Context::~Context() { api().cuDevicePrimaryCtxRelease(device_); }

Context::Scope::Scope(const Context& context) {
  check(api().cuCtxPushCurrent(context.handle_), "use the device");
}

Context::Scope::~Scope() {
  CUcontext ours = nullptr;
  api().cuCtxPopCurrent(&ours);
}

Owned<CUstream> make_stream(const SharedContext& context) {
  const Context::Scope scope(*context);
  CUstream stream = nullptr;
  check(api().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
  return {stream, {context, api().cuStreamDestroy}};
}

Owned<CUevent> make_event(const SharedContext& context) {
  const Context::Scope scope(*context);
  CUevent event = nullptr;
  check(api().cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "create an event");
  return {event, {context, api().cuEventDestroy}};
}

std::unique_ptr<Buffer> make_buffer(const SharedContext& context, uint64_t bytes, Place place) {
  return std::make_unique<Memory>(context, std::max<uint64_t>(bytes, 1), place);
}

}  // namespace freshet::backend::cuda
