#include "backend/opencl/memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace freshet::backend::opencl {
namespace {

constexpr uint64_t kAlignment = 256;

Owned<cl_context> make_context(cl_device_id device) {
  const auto platform = device_info<cl_platform_id>(device, CL_DEVICE_PLATFORM);
  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
  return create("open the device", api().clReleaseContext, api().clCreateContext, properties.data(),
                1, &device, nullptr, nullptr);
}

}  // namespace

Context::Context(cl_device_id id) : device(id), handle(make_context(id)), errands(make_queue()) {}

Owned<cl_command_queue> Context::make_queue(cl_command_queue_properties properties) const {
  return create("create a queue", api().clReleaseCommandQueue, api().clCreateCommandQueue,
                handle.get(), device, properties);
}

Memory::Memory(SharedContext context, uint64_t bytes, Place place)
    : context_(std::move(context)), handle_(nullptr, api().clReleaseMemObject) {
  const std::string action = fmt::format("allocate {} bytes", bytes);
  const auto allocate = [&](cl_mem_flags flags, uint64_t size) {
    handle_ = create(action, api().clReleaseMemObject, api().clCreateBuffer, context_->handle.get(),
                     CL_MEM_READ_WRITE | flags, size, nullptr);
  };

  if (place == Place::Device) {
    allocate(0, std::max<uint64_t>(bytes, 1));
    // Drivers put off the allocation until first use, when it would be too late to free a pool.
    const char zero = 0;
    cl_int status = api().clEnqueueWriteBuffer(context_->errands.get(), handle(), CL_TRUE, 0, 1,
                                               &zero, 0, nullptr, nullptr);
    // A blocking write has only taken the byte, which might yet land on another queue's results.
    if (status == CL_SUCCESS) status = api().clFinish(context_->errands.get());
    check(status == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : status, action);
    return;
  }

  allocate(CL_MEM_ALLOC_HOST_PTR, bytes + kAlignment);
  cl_int status = CL_SUCCESS;
  mapping_ = api().clEnqueueMapBuffer(context_->errands.get(), handle(), CL_TRUE,
                                      CL_MAP_READ | CL_MAP_WRITE, 0, bytes + kAlignment, 0, nullptr,
                                      nullptr, &status);
  check(status, action);
  host = static_cast<std::byte*>(mapping_) + -reinterpret_cast<uintptr_t>(mapping_) % kAlignment;
}

// A released buffer lives on until the commands that name it are done.
Memory::~Memory() {
  if (mapping_ == nullptr) return;
  api().clEnqueueUnmapMemObject(context_->errands.get(), handle(), mapping_, 0, nullptr, nullptr);
  api().clFinish(context_->errands.get());
}

}  // namespace freshet::backend::opencl
