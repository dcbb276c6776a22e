#include "backend/cuda/api.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace freshet::backend::cuda {
namespace {

Api load_api() try {
  const vendor::Library library("libcuda.so.1");
  Api entries;
  FRESHET_CUDA_ENTRIES(FRESHET_BIND_ENTRY)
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

void check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  api().cuGetErrorString(result, &reason);
  const std::string message =
      fmt::format("CUDA could not {}: {} (error {})", action,
                  reason != nullptr ? reason : "unknown reason", static_cast<int>(result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory(message);
  throw Error(message);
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

Context::Scope::Scope(const Context& context)
    : is_pushed_(api().cuCtxPushCurrent(context.handle_) == CUDA_SUCCESS) {}

Context::Scope::~Scope() {
  CUcontext ours = nullptr;
  if (is_pushed_) api().cuCtxPopCurrent(&ours);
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
