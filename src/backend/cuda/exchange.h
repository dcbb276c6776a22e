#pragma once

#include "backend/cuda/queue.h"
#include "backend/exchange.h"

namespace freshet::backend::cuda {

// Other libraries use the same primary context, so their pointers and streams are valid here.
class CudaExchange final : public Exchange {
 public:
  CudaExchange(SharedContext context, Queue& queue);

  std::unique_ptr<Buffer> adopt(void* memory, uint64_t bytes) override;
  void precede(void* queue) override;
  void follow(void* queue) override;
  void as_current(const std::function<void()>& work) override;

 private:
  void order(CUstream first, CUstream second);

  SharedContext context_;
  Queue& queue_;
  Owned<CUevent> event_;
};

}  // namespace freshet::backend::cuda
