// Stands in for libcuda.so.1. It insists that its context is current, and its faults stick.
#include <cuda.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstring>
#include <functional>
#include <map>

#include "script.h"

using namespace freshet::standin;

struct CUctx_st {};
struct CUstream_st : Counted {};
struct CUevent_st : Counted {
  unsigned tickets = 0;
};
struct CUmod_st : Counted {};

namespace {

CUctx_st primary;
auto& mappings = *new std::map<void*, size_t>;

enum class Kind : uint8_t { Query, InContext, Queued };

// What is queued after a fault never happens, even if the call succeeds.
CUresult serve(const char* function, Kind kind, const std::function<void()>& effect = [] {}) {
  const std::lock_guard lock(mutex);
  if (kind != Kind::Query && contexts.current() != &primary) {
    plot.misuses.push_back(std::string(function) + " in the wrong context");
  }
  if (kind != Kind::Query && plot.has_faulted) {
    return kind == Kind::Queued && plot.reports_faults_late ? CUDA_SUCCESS
                                                            : CUDA_ERROR_ILLEGAL_ADDRESS;
  }
  if (must_fail(function)) {
    return plot.status != 0 ? static_cast<CUresult>(plot.status) : CUDA_ERROR_OUT_OF_MEMORY;
  }
  effect();
  return CUDA_SUCCESS;
}

template <class Object>
CUresult destroy(Object* object) {
  const std::lock_guard lock(mutex);
  if (contexts.current() != &primary) plot.misuses.emplace_back("a stray release");
  delete object;
  return CUDA_SUCCESS;
}

void* map(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mappings[pages] = bytes;
  live_objects++;
  return pages;
}

CUresult unmap(void* pages) {
  const std::lock_guard lock(mutex);
  munmap(pages, mappings.extract(pages).mapped());
  live_objects--;
  return CUDA_SUCCESS;
}

char* at(CUdeviceptr pointer) { return reinterpret_cast<char*>(pointer); }

int attribute_of(CUdevice device, CUdevice_attribute which) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return plot.architectures.at(device) / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return plot.architectures.at(device) % 10;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH: return INT32_MAX;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return 32;
    default: return 48 << 10;
  }
}

}  // namespace

void freshet::standin::reset_cuda_device() {
  for (const auto& [pages, bytes] : mappings) mprotect(pages, bytes, PROT_NONE);
}

CUresult cuInit(unsigned) { return serve(__func__, Kind::Query); }
CUresult cuDriverGetVersion(int* version) {
  return serve(__func__, Kind::Query, [&] { *version = plot.driver_version; });
}
CUresult cuGetErrorString(CUresult, const char** text) {
  *text = "as scripted";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return serve(__func__, Kind::Query,
               [&] { *count = static_cast<int>(plot.architectures.size()); });
}
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return serve(__func__, Kind::Query, [&] { *device = ordinal; });
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  return serve(__func__, Kind::Query, [&] { *value = attribute_of(device, which); });
}
CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  return serve(__func__, Kind::Query, [&] { std::snprintf(name, length, "stand-in %d", device); });
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) {
  return serve(__func__, Kind::Query, [&] { *bytes = size_t{1} << 30; });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  return serve(__func__, Kind::Query, [&] {
    *context = &primary;
    live_objects++;
  });
}
CUresult cuDevicePrimaryCtxRelease(CUdevice) {
  live_objects--;
  return CUDA_SUCCESS;
}
// Releases push too, so this fails only by name.
CUresult cuCtxPushCurrent(CUcontext context) {
  const std::lock_guard lock(mutex);
  if (plot.failing == "cuCtxPushCurrent") return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  contexts.stack.at(contexts.depth++) = context;
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext*) {
  contexts.depth--;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* pointer, size_t bytes) {
  return serve(__func__, Kind::InContext,
               [&] { *pointer = reinterpret_cast<CUdeviceptr>(map(bytes)); });
}
CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned) {
  return serve(__func__, Kind::InContext, [&] { *pointer = map(bytes); });
}
CUresult cuMemHostGetDevicePointer(CUdeviceptr* pointer, void* host, unsigned) {
  return serve(__func__, Kind::InContext, [&] { *pointer = reinterpret_cast<CUdeviceptr>(host); });
}
CUresult cuMemFree(CUdeviceptr pointer) { return unmap(at(pointer)); }
CUresult cuMemFreeHost(void* pointer) { return unmap(pointer); }
CUresult cuMemHostRegister(void*, size_t, unsigned) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuMemHostUnregister(void*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuPointerGetAttribute(void*, CUpointer_attribute, CUdeviceptr) {
  return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream) {
  return serve(__func__, Kind::Queued, [&] { std::memcpy(at(to), at(from), bytes); });
}
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* box, CUstream) {
  return serve(__func__, Kind::Queued, [&] {
    for (size_t row = 0; row < box->Height; row++) {
      std::memcpy(at(box->dstDevice + row * box->dstPitch),
                  at(box->srcDevice + row * box->srcPitch), box->WidthInBytes);
    }
  });
}
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream) {
  return serve(__func__, Kind::Queued, [&] { std::memset(at(to), value, bytes); });
}
CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t, CUstream) {
  return serve(__func__, Kind::Queued,
               [&] { std::atomic_ref(*reinterpret_cast<unsigned*>(at(to))) = value; });
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  return serve(__func__, Kind::InContext, [&] { *stream = new CUstream_st; });
}
CUresult cuStreamDestroy(CUstream stream) { return destroy(stream); }
CUresult cuStreamQuery(CUstream) { return serve(__func__, Kind::InContext); }
CUresult cuStreamSynchronize(CUstream) { return serve(__func__, Kind::InContext); }
CUresult cuStreamWaitEvent(CUstream, CUevent event, unsigned) {
  return serve(__func__, Kind::Queued, [&] { plot.awaited.push_back(event->tickets); });
}
CUresult cuStreamWriteValue32(CUstream, CUdeviceptr to, cuuint32_t value, unsigned) {
  return serve(__func__, Kind::Queued, [&] {
    plot.tickets = value;
    if (plot.writes_tickets) std::atomic_ref(*reinterpret_cast<unsigned*>(at(to))) = value;
  });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return serve(__func__, Kind::InContext, [&] { *event = new CUevent_st; });
}
CUresult cuEventDestroy(CUevent event) { return destroy(event); }
CUresult cuEventRecord(CUevent event, CUstream) {
  return serve(__func__, Kind::Queued, [&] { event->tickets = plot.tickets; });
}
CUresult cuEventSynchronize(CUevent) { return serve(__func__, Kind::InContext); }
#undef cuEventElapsedTime
// NOLINTNEXTLINE(readability-identifier-naming): the name that older drivers have
extern "C" CUresult cuEventElapsedTime(float* time, CUevent from, CUevent) {
  return serve(__func__, Kind::InContext, [&] {
    plot.timed_from.push_back(from->tickets);
    *time = 0;
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const std::lock_guard lock(mutex);
  const bool is_machine_code = std::memcmp(image, "\177ELF", 4) == 0;
  plot.images.emplace_back(is_machine_code ? "machine code" : "PTX");
  if (is_machine_code && plot.refuses_machine_code) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  if (!is_machine_code && plot.refuses_ptx) return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  return serve(__func__, Kind::InContext, [&] { *module = new CUmod_st; });
}
CUresult cuModuleUnload(CUmodule module) { return destroy(module); }
CUresult cuModuleGetFunction(CUfunction*, CUmodule, const char*) {
  return serve(__func__, Kind::InContext);
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute, CUfunction) {
  return serve(__func__, Kind::InContext, [&] { *value = 1024; });
}
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) {
  return serve(__func__, Kind::InContext);
}
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* groups, CUfunction, int, size_t) {
  return serve(__func__, Kind::InContext, [&] { *groups = 1; });
}
CUresult cuLaunchKernelEx(const CUlaunchConfig*, CUfunction, void**, void**) {
  return serve(__func__, Kind::Queued, [] { plot.has_faulted = plot.next_kernel_faults; });
}
