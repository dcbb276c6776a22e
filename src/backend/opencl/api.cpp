#include "backend/opencl/api.h"

#include <fmt/format.h>

namespace freshet::backend::opencl {
namespace {

struct Reason {
  cl_int status;
  const char* words;
  bool is_out_of_memory = false;
};

constexpr cl_int kNvidiaFault = -9999;

// The failures that are not a misuse of the API.
constexpr Reason kReasons[] = {
    {CL_DEVICE_NOT_AVAILABLE, "the device is not available"},
    {CL_COMPILER_NOT_AVAILABLE, "the driver has no compiler"},
    {CL_MEM_OBJECT_ALLOCATION_FAILURE, "the device is out of memory", true},
    {CL_OUT_OF_HOST_MEMORY, "the host is out of memory", true},
    {CL_INVALID_BUFFER_SIZE, "that is more than the device's largest allocation", true},
    {CL_MAP_FAILURE, "the memory cannot be mapped", true},
    {CL_OUT_OF_RESOURCES, "the device has run out of resources, or has faulted"},
    {CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "the device has faulted"},
    {kNvidiaFault, "the device has faulted"},
    {CL_INVALID_WORK_GROUP_SIZE, "the device cannot run groups of that size"},
    {CL_INVALID_KERNEL_NAME, "the program has no such kernel"},
};

Api load_api() try {
  const vendor::Library library("libOpenCL.so.1");
  Api entries;
  FRESHET_OPENCL_ENTRIES(FRESHET_BIND_ENTRY)
  return entries;
} catch (const Error& error) {
  throw Error(fmt::format(
      "it needs the OpenCL loader; install ocl-icd-libopencl1 and your GPU's OpenCL driver ({})",
      error.what()));
}

}  // namespace

const Api& api() {
  static const Api entries = load_api();
  return entries;
}

void check(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS) return;
  Reason reason = {status, "the driver refused"};
  for (const Reason& known : kReasons) {
    if (known.status == status) reason = known;
  }
  const std::string message =
      fmt::format("OpenCL could not {}: {} (error {})", action, reason.words, status);
  if (reason.is_out_of_memory) throw OutOfMemory(message);
  throw Error(message);
}

}  // namespace freshet::backend::opencl
