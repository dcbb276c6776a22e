// The entry points of OpenCL 1.2, and owners for its objects.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "backend/device.h"
#include "backend/vendor/library.h"

#define FRESHET_OPENCL_ENTRIES(X) \
  X(clBuildProgram)               \
  X(clCreateBuffer)               \
  X(clCreateCommandQueue)         \
  X(clCreateContext)              \
  X(clCreateKernel)               \
  X(clCreateProgramWithBinary)    \
  X(clCreateProgramWithSource)    \
  X(clEnqueueCopyBuffer)          \
  X(clEnqueueCopyBufferRect)      \
  X(clEnqueueFillBuffer)          \
  X(clEnqueueMapBuffer)           \
  X(clEnqueueMarkerWithWaitList)  \
  X(clEnqueueNDRangeKernel)       \
  X(clEnqueueReadBuffer)          \
  X(clEnqueueReadBufferRect)      \
  X(clEnqueueUnmapMemObject)      \
  X(clEnqueueWriteBuffer)         \
  X(clEnqueueWriteBufferRect)     \
  X(clFinish)                     \
  X(clFlush)                      \
  X(clGetDeviceIDs)               \
  X(clGetDeviceInfo)              \
  X(clGetEventInfo)               \
  X(clGetEventProfilingInfo)      \
  X(clGetKernelWorkGroupInfo)     \
  X(clGetPlatformIDs)             \
  X(clGetPlatformInfo)            \
  X(clGetProgramBuildInfo)        \
  X(clGetProgramInfo)             \
  X(clReleaseCommandQueue)        \
  X(clReleaseContext)             \
  X(clReleaseEvent)               \
  X(clReleaseKernel)              \
  X(clReleaseMemObject)           \
  X(clReleaseProgram)             \
  X(clSetKernelArg)               \
  X(clWaitForEvents)

namespace freshet::backend::opencl {

struct Api {
  FRESHET_OPENCL_ENTRIES(FRESHET_DECLARE_ENTRY)
};

// Loads the ICD loader on first use. Throws Error if it is not installed.
const Api& api();

// Throws Error or OutOfMemory unless the status is success. `action` completes "could not ...".
void check(cl_int status, std::string_view action);

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

// Calls one of the functions that return a new object and leave their status in a last argument.
template <class Handle, class Create, class... Arguments>
Owned<Handle> create(std::string_view action, cl_int (*release)(Handle), Create function,
                     Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Handle handle = function(arguments..., &status);
  check(status, action);
  return {handle, release};
}

// Calls one of the clGet...Info functions.
template <class T, class Get, class... Subject>
T query(Get get, Subject... subject) {
  constexpr std::string_view kAction = "answer a query";
  T value = {};
  if constexpr (std::is_same_v<T, std::string>) {
    size_t size = 0;
    check(get(subject..., 0, nullptr, &size), kAction);
    value.resize(size);
    if (size > 0) check(get(subject..., size, value.data(), nullptr), kAction);
    value.erase(value.find_last_not_of(std::string_view(" \0", 2)) + 1);
  } else {
    check(get(subject..., sizeof(T), &value, nullptr), kAction);
  }
  return value;
}

template <class T>
T device_info(cl_device_id device, cl_device_info which) {
  return query<T>(api().clGetDeviceInfo, device, which);
}

}  // namespace freshet::backend::opencl
