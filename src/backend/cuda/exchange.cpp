#include "backend/cuda/exchange.h"

#include <fmt/format.h>

#include <utility>

namespace freshet::backend::cuda {
namespace {

struct ForeignMemory final : Buffer {
  Owned<void*> registration;  // if it is host memory that we pinned
};

template <class Value>
bool ask_about(CUdeviceptr pointer, CUpointer_attribute which, Value& value) {
  return api().cuPointerGetAttribute(&value, which, pointer) == CUDA_SUCCESS;
}

void check_allocation(CUdeviceptr pointer, uint64_t bytes) {
  CUdeviceptr start = 0;
  size_t size = 0;
  if (ask_about(pointer, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, start) &&
      ask_about(pointer, CU_POINTER_ATTRIBUTE_RANGE_SIZE, size) && pointer + bytes > start + size) {
    throw Error(fmt::format("the stream needs {} bytes, but the allocation ends after {}", bytes,
                            start + size - pointer));
  }
}

}  // namespace

CudaExchange::CudaExchange(SharedContext context, Queue& queue)
    : context_(std::move(context)), queue_(queue), event_(make_event(context_)) {}

std::unique_ptr<Buffer> CudaExchange::adopt(void* memory, uint64_t bytes) {
  const Context::Scope scope(*context_);
  const auto pointer = reinterpret_cast<CUdeviceptr>(memory);
  auto buffer = std::make_unique<ForeignMemory>();
  if (unsigned type = 0; ask_about(pointer, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, type)) {
    check_allocation(pointer, bytes);
  } else {
    check(api().cuMemHostRegister(memory, bytes, CU_MEMHOSTREGISTER_DEVICEMAP), "pin the memory");
    buffer->registration = Owned<void*>(memory, {context_, api().cuMemHostUnregister});
  }
  CUdeviceptr for_kernels = 0;
  if (!ask_about(pointer, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, for_kernels) ||
      for_kernels != pointer) {
    throw Error("this GPU's kernels cannot reach the memory");
  }
  buffer->address = pointer & -kBufferAlignment;
  return buffer;
}

void CudaExchange::precede(void* queue) {
  const Context::Scope scope(*context_);
  order(queue_.next_in_order(), static_cast<CUstream>(queue));
}

void CudaExchange::follow(void* queue) {
  const Context::Scope scope(*context_);
  order(static_cast<CUstream>(queue), queue_.next_in_order());
}

void CudaExchange::as_current(const std::function<void()>& work) {
  const Context::Scope scope(*context_);
  work();
}

void CudaExchange::order(CUstream first, CUstream second) {
  check(api().cuEventRecord(event_.get(), first), "order another library's stream");
  check(api().cuStreamWaitEvent(second, event_.get(), 0), "order another library's stream");
}

}  // namespace freshet::backend::cuda
