// Stands in for libOpenCL.so.1, and is as awkward as the standard allows: no command completes
// until its queue is flushed, and those after one that has failed complete as if nothing happened.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <cstring>
#include <functional>
#include <memory>
#include <utility>

#include "script.h"

using namespace freshet::standin;

struct _cl_platform_id {};
struct _cl_device_id {};
struct _cl_context : Counted {};
struct _cl_program : Counted {};
struct _cl_kernel : Counted {};
struct _cl_mem : Counted {
  std::vector<char> bytes;
};
struct _cl_command_queue : Counted {
  std::shared_ptr<bool> is_flushed = std::make_shared<bool>();  // of the commands to come
  int unfinished_writes = 0;
};
struct _cl_event : Counted {
  cl_command_queue queue = nullptr;
  std::shared_ptr<bool> is_flushed;
  cl_int status = CL_COMPLETE;
};

namespace {

_cl_platform_id the_platform;
_cl_device_id the_device;

using Effect = std::function<void()>;

cl_int serve(const char* function, const Effect& effect = [] {}) {
  const std::lock_guard lock(mutex);
  if (must_fail(function)) return plot.status != 0 ? plot.status : CL_OUT_OF_HOST_MEMORY;
  effect();
  return CL_SUCCESS;
}

template <class Object>
Object* create(const char* function, cl_int* status) {
  Object* object = nullptr;
  *status = serve(function, [&] { object = new Object; });
  return object;
}

template <class Object>
cl_int release(Object* object) {
  delete object;
  return CL_SUCCESS;
}

struct Command {
  cl_command_queue queue;
  cl_uint wait_count;
  const cl_event* waits;
  cl_event* event;
};

cl_int enqueue(const char* function, const Command& command, const Effect& effect = [] {}) {
  return serve(function, [&] {
    for (cl_uint i = 0; i < command.wait_count; i++) {
      if (command.waits[i]->queue == command.queue || *command.waits[i]->is_flushed) continue;
      plot.misuses.push_back(std::string(function) + " waits for a queue that was not flushed");
    }
    if (command.event != nullptr) {
      *command.event = new _cl_event;
      (*command.event)->queue = command.queue;
      (*command.event)->is_flushed = command.queue->is_flushed;
    }
    effect();
  });
}

struct Reply {
  size_t room;
  void* value;
  size_t* size;

  void with(const void* bytes, size_t count) const {
    if (size != nullptr) *size = count;
    if (value != nullptr) std::memcpy(value, bytes, std::min(room, count));
  }
  void with(const char* text) const { with(text, std::strlen(text) + 1); }
  // Little-endian, so any narrower integer gets its value too.
  void with_number(uint64_t number) const { with(&number, sizeof number); }
};

void describe_device(cl_device_info which, const Reply& reply) {
  static constexpr std::array<size_t, 3> kExtents = {256, 256, 256};
  switch (which) {
    case CL_DEVICE_OPENCL_C_VERSION: return reply.with(plot.language);
    case CL_DEVICE_PROFILE: return reply.with("FULL_PROFILE");
    case CL_DEVICE_NAME:
    case CL_DEVICE_VERSION:
    case CL_DRIVER_VERSION:
    case CL_DEVICE_EXTENSIONS: return reply.with("stand-in");
    case CL_DEVICE_PLATFORM: return reply.with_number(reinterpret_cast<uintptr_t>(&the_platform));
    case CL_DEVICE_TYPE: return reply.with_number(CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES: return reply.with(&kExtents, sizeof kExtents);
    case CL_DEVICE_MAX_COMPUTE_UNITS: return reply.with_number(8);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE: return reply.with_number(1 << 28);
    default: return reply.with_number(32 << 10);
  }
}

struct Side {
  const void* first;
  const size_t* origin;
  size_t pitch;

  char* row(size_t y) const {
    return const_cast<char*>(static_cast<const char*>(first)) + (origin[1] + y) * pitch + origin[0];
  }
};

void copy_rows(const Side& to, const Side& from, const size_t* region) {
  for (size_t y = 0; y < region[1]; y++) std::memcpy(to.row(y), from.row(y), region[0]);
}

}  // namespace

cl_int clGetPlatformIDs(cl_uint, cl_platform_id* found, cl_uint* count) {
  if (count != nullptr) *count = 1;
  if (found != nullptr) *found = &the_platform;
  return CL_SUCCESS;
}
cl_int clGetDeviceIDs(cl_platform_id, cl_device_type, cl_uint, cl_device_id* found,
                      cl_uint* count) {
  if (count != nullptr) *count = 1;
  if (found != nullptr) *found = &the_device;
  return CL_SUCCESS;
}
cl_int clGetPlatformInfo(cl_platform_id, cl_platform_info, size_t room, void* value, size_t* size) {
  return serve(__func__, [&] { Reply{room, value, size}.with(plot.platform); });
}
cl_int clGetDeviceInfo(cl_device_id, cl_device_info which, size_t room, void* value, size_t* size) {
  return serve(__func__, [&] { describe_device(which, {room, value, size}); });
}

cl_context clCreateContext(const cl_context_properties*, cl_uint, const cl_device_id*,
                           void (*)(const char*, const void*, size_t, void*), void*,
                           cl_int* status) {
  return create<_cl_context>(__func__, status);
}
cl_command_queue clCreateCommandQueue(cl_context, cl_device_id, cl_command_queue_properties,
                                      cl_int* status) {
  return create<_cl_command_queue>(__func__, status);
}
cl_mem clCreateBuffer(cl_context, cl_mem_flags, size_t bytes, void*, cl_int* status) {
  cl_mem buffer = create<_cl_mem>(__func__, status);
  if (buffer != nullptr) buffer->bytes.resize(bytes);
  return buffer;
}
cl_program clCreateProgramWithSource(cl_context, cl_uint, const char**, const size_t*,
                                     cl_int* status) {
  return create<_cl_program>(__func__, status);
}
cl_program clCreateProgramWithBinary(cl_context, cl_uint, const cl_device_id*, const size_t*,
                                     const unsigned char**, cl_int*, cl_int* status) {
  return create<_cl_program>(__func__, status);
}
cl_kernel clCreateKernel(cl_program, const char*, cl_int* status) {
  return create<_cl_kernel>(__func__, status);
}
cl_int clReleaseContext(cl_context context) { return release(context); }
cl_int clReleaseCommandQueue(cl_command_queue queue) { return release(queue); }
cl_int clReleaseMemObject(cl_mem buffer) { return release(buffer); }
cl_int clReleaseProgram(cl_program program) { return release(program); }
cl_int clReleaseKernel(cl_kernel kernel) { return release(kernel); }
cl_int clReleaseEvent(cl_event event) { return release(event); }

cl_int clBuildProgram(cl_program, cl_uint, const cl_device_id*, const char*,
                      void (*)(cl_program, void*), void*) {
  return serve(__func__);
}
cl_int clGetProgramInfo(cl_program, cl_program_info which, size_t room, void* value, size_t* size) {
  return serve(__func__, [&] {
    if (which == CL_PROGRAM_BINARY_SIZES) Reply{room, value, size}.with_number(1);
  });
}
cl_int clGetProgramBuildInfo(cl_program, cl_device_id, cl_program_build_info, size_t room,
                             void* value, size_t* size) {
  return serve(__func__, [&] { Reply{room, value, size}.with("as scripted"); });
}
cl_int clGetKernelWorkGroupInfo(cl_kernel, cl_device_id, cl_kernel_work_group_info, size_t room,
                                void* value, size_t* size) {
  return serve(__func__, [&] { Reply{room, value, size}.with_number(256); });
}
cl_int clSetKernelArg(cl_kernel, cl_uint, size_t, const void*) { return serve(__func__); }

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel, cl_uint, const size_t*,
                              const size_t*, const size_t*, cl_uint count, const cl_event* waits,
                              cl_event* event) {
  return enqueue(__func__, {queue, count, waits, event}, [&] {
    if (std::exchange(plot.next_kernel_faults, false))
      (*event)->status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  });
}
cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event* waits,
                                   cl_event* event) {
  return enqueue(__func__, {queue, count, waits, event});
}
void* clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool, cl_map_flags,
                         size_t offset, size_t, cl_uint count, const cl_event* waits,
                         cl_event* event, cl_int* status) {
  *status = enqueue(__func__, {queue, count, waits, event});
  return *status == CL_SUCCESS ? &buffer->bytes[offset] : nullptr;
}
cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem, void*, cl_uint count,
                               const cl_event* waits, cl_event* event) {
  return enqueue(__func__, {queue, count, waits, event});
}
cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern, size_t,
                           size_t offset, size_t bytes, cl_uint count, const cl_event* waits,
                           cl_event* event) {
  return enqueue(__func__, {queue, count, waits, event}, [&] {
    std::memset(&buffer->bytes[offset], *static_cast<const char*>(pattern), bytes);
  });
}
cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool, size_t offset,
                           size_t bytes, void* host, cl_uint count, const cl_event* waits,
                           cl_event* event) {
  return enqueue(__func__, {queue, count, waits, event},
                 [&] { std::memcpy(host, &buffer->bytes[offset], bytes); });
}
cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool, size_t offset,
                            size_t bytes, const void* host, cl_uint count, const cl_event* waits,
                            cl_event* event) {
  return enqueue(__func__, {queue, count, waits, event}, [&] {
    std::memcpy(&buffer->bytes[offset], host, bytes);
    if (event != nullptr) return;
    queue->unfinished_writes++;
    plot.unfinished_writes++;
  });
}
cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t bytes, cl_uint count, const cl_event* waits,
                           cl_event* event) {
  return enqueue(__func__, {queue, count, waits, event},
                 [&] { std::memcpy(&to->bytes[to_offset], &from->bytes[from_offset], bytes); });
}
cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool, const size_t* origin,
                               const size_t* host_origin, const size_t* region, size_t pitch,
                               size_t, size_t host_pitch, size_t, void* host, cl_uint count,
                               const cl_event* waits, cl_event* event) {
  return enqueue(__func__, {queue, count, waits, event}, [&] {
    copy_rows({host, host_origin, host_pitch}, {buffer->bytes.data(), origin, pitch}, region);
  });
}
cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool,
                                const size_t* origin, const size_t* host_origin,
                                const size_t* region, size_t pitch, size_t, size_t host_pitch,
                                size_t, const void* host, cl_uint count, const cl_event* waits,
                                cl_event* event) {
  return enqueue(__func__, {queue, count, waits, event}, [&] {
    copy_rows({buffer->bytes.data(), origin, pitch}, {host, host_origin, host_pitch}, region);
  });
}
cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                               const size_t* from_origin, const size_t* to_origin,
                               const size_t* region, size_t from_pitch, size_t, size_t to_pitch,
                               size_t, cl_uint count, const cl_event* waits, cl_event* event) {
  return enqueue(__func__, {queue, count, waits, event}, [&] {
    copy_rows({to->bytes.data(), to_origin, to_pitch},
              {from->bytes.data(), from_origin, from_pitch}, region);
  });
}

cl_int clFlush(cl_command_queue queue) {
  return serve(__func__,
               [&] { *std::exchange(queue->is_flushed, std::make_shared<bool>()) = true; });
}
cl_int clFinish(cl_command_queue queue) {
  const std::lock_guard lock(mutex);
  plot.unfinished_writes -= std::exchange(queue->unfinished_writes, 0);
  return clFlush(queue);
}
cl_int clWaitForEvents(cl_uint, const cl_event* events) {
  if (const cl_int status = serve(__func__); status != CL_SUCCESS) return status;
  return events[0]->status < 0 ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS;
}
cl_int clGetEventInfo(cl_event event, cl_event_info, size_t room, void* value, size_t* size) {
  return serve(__func__, [&] {
    Reply{room, value, size}.with_number(*event->is_flushed ? event->status : CL_QUEUED);
  });
}
cl_int clGetEventProfilingInfo(cl_event, cl_profiling_info, size_t, void*, size_t*) {
  return CL_PROFILING_INFO_NOT_AVAILABLE;
}
