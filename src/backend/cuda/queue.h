// One ordered queue, built from several streams so that independent work overlaps.
//
// Work runs on the main stream. Uploads and launches that may run beside others branch off to
// streams of their own, and the main stream joins them before it does anything that could depend
// on them.
#pragma once

#include <array>
#include <cstdint>

#include "backend/cuda/api.h"
#include "backend/cuda/timeline.h"
#include "backend/gpu/driver.h"
#include "backend/vendor/staging.h"

namespace freshet::backend::cuda {

class Queue final : public gpu::Queue {
 public:
  explicit Queue(SharedContext context);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() override;

  // The stream for one more piece of work. Both need the context to be current.
  CUstream next_in_order();
  CUstream next_launch(Order order, bool fills_device);

  void upload(Address to, const void* from, uint64_t bytes, Ticket idle) override;
  void download(void* to, Address from, uint64_t bytes, Ticket ready) override;

  Ticket submit() override;
  bool has_reached(Ticket ticket) override { return timeline_.has_reached(ticket); }
  void wait(Ticket ticket) override { timeline_.wait(ticket); }

 private:
  struct Branch {
    explicit Branch(const SharedContext& context);

    Owned<CUstream> stream;
    Owned<CUevent> end;
    bool is_open = false;  // it has work that the main stream has not joined
  };

  void keep_order(CUresult result);
  void fork();
  void join(Branch& branch);

  SharedContext context_;
  Owned<CUstream> main_;
  vendor::Fault fault_;
  Timeline timeline_;
  bool has_unsubmitted_work_ = false;

  std::array<Branch, 3> sides_;
  Owned<CUevent> fork_;  // where the sides leave the main stream
  bool is_forked_ = false;
  uint32_t launches_beside_ = 0;  // since the last that came after everything

  Branch uploads_;
  Owned<CUstream> downloads_;
  vendor::Staging staging_;
};

}  // namespace freshet::backend::cuda
