// The CUDA driver's entry points, and owners for its objects.
#pragma once

#include <cuda.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "backend/device.h"
#include "backend/vendor/library.h"

// The header turns each into a versioned symbol, which driver 525 must have too.
#define FRESHET_CUDA_ENTRIES(X)                  \
  X(cuCtxPopCurrent)                             \
  X(cuCtxPushCurrent)                            \
  X(cuDeviceGet)                                 \
  X(cuDeviceGetAttribute)                        \
  X(cuDeviceGetCount)                            \
  X(cuDeviceGetName)                             \
  X(cuDevicePrimaryCtxRelease)                   \
  X(cuDevicePrimaryCtxRetain)                    \
  X(cuDeviceTotalMem)                            \
  X(cuDriverGetVersion)                          \
  X(cuEventCreate)                               \
  X(cuEventDestroy)                              \
  X(cuEventRecord)                               \
  X(cuEventSynchronize)                          \
  X(cuFuncGetAttribute)                          \
  X(cuFuncSetAttribute)                          \
  X(cuGetErrorString)                            \
  X(cuInit)                                      \
  X(cuLaunchKernelEx)                            \
  X(cuMemAlloc)                                  \
  X(cuMemFree)                                   \
  X(cuMemFreeHost)                               \
  X(cuMemHostAlloc)                              \
  X(cuMemHostGetDevicePointer)                   \
  X(cuMemHostRegister)                           \
  X(cuMemHostUnregister)                         \
  X(cuMemcpy2DAsync)                             \
  X(cuMemcpyAsync)                               \
  X(cuMemsetD32Async)                            \
  X(cuMemsetD8Async)                             \
  X(cuModuleGetFunction)                         \
  X(cuModuleLoadData)                            \
  X(cuModuleUnload)                              \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
  X(cuPointerGetAttribute)                       \
  X(cuStreamCreate)                              \
  X(cuStreamDestroy)                             \
  X(cuStreamQuery)                               \
  X(cuStreamSynchronize)                         \
  X(cuStreamWaitEvent)                           \
  X(cuStreamWriteValue32)

namespace freshet::backend::cuda {

struct Api {
  FRESHET_CUDA_ENTRIES(FRESHET_DECLARE_ENTRY)
  // The first cuEventElapsedTime. Later headers ask for a second, which came with driver 570.
  CUresult (*elapsed_time)(float* milliseconds, CUevent from, CUevent to) = nullptr;
};

// Loads the driver on first use. Throws Error if it is not installed.
const Api& api();

// `action` completes "could not ...".
std::string complaint(CUresult result, std::string_view action);
// Throws that as Error or OutOfMemory, unless the result is success.
void check(CUresult result, std::string_view action);

int attribute(CUdevice device, CUdevice_attribute which);
uint64_t memory_bytes(CUdevice device);
std::string name_of(CUdevice device);

// A device's primary context, which other CUDA libraries in the process share.
class Context {
 public:
  explicit Context(CUdevice device);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  CUdevice device() const { return device_; }

  // Makes the context current on this thread, and then puts back whichever was. Throws Error,
  // since calls would otherwise go to a context of the program's own.
  class Scope {
   public:
    explicit Scope(const Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();
  };

 private:
  CUdevice device_;
  CUcontext handle_ = nullptr;
};

using SharedContext = std::shared_ptr<const Context>;

// Ignores failure: after a fault, or once the driver has shut down at exit, nothing is left to
// free.
template <class Handle>
struct Release {
  SharedContext context;
  CUresult (*release)(Handle) = nullptr;

  void operator()(Handle handle) const {
    try {
      const Context::Scope scope(*context);
      release(handle);
    } catch (const Error&) {
      // The context has gone, and its objects with it.
    }
  }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<Handle>>;

Owned<CUstream> make_stream(const SharedContext& context);
Owned<CUevent> make_event(const SharedContext& context);

// Place::Host is pinned, and mapped for kernels to use.
std::unique_ptr<Buffer> make_buffer(const SharedContext& context, uint64_t bytes, Place place);

inline CUdeviceptr pointer_to(Address address) {
  return address.buffer != nullptr ? address.buffer->address + address.offset : 0;
}

}  // namespace freshet::backend::cuda
