// Hands values to the threads of a group that hold nearby cells. Every thread must take part.
// Past the group's rim there is nobody, and what arrives from there is rubbish.
#pragma once

#include "backend/gpu/schedule/sweep/patch.h"

namespace freshet::backend::gpu::schedule::sweep {

// Whether threads that differ only in x can exchange registers.
bool shuffles_along_x(const Blocking& blocking, const Limits& limits);

// What it takes to pass on any one value, and to transpose any one stream.
uint32_t least_shared_bytes(const Cover& cover);

class HaloExchange {
 public:
  // What `value` is in the thread that is so many `threads` away.
  struct Request {
    ir::Value value;
    Spot threads;
  };

  HaloExchange(ThreadFrame& frame, const Cover& cover, ir::Value thread);

  bool can_shuffle(const Spot& threads) const { return shuffles_ && threads[1] == 0; }
  ir::Value shuffle(const Request& request);

  // Through shared memory, with as few barriers as it has room for.
  ir::Values exchange(std::span<const Request> requests);
  // Deals a row of elements out afresh: a thread's n-th is then n group widths past its first, so
  // that narrow stores coalesce.
  bool can_interleave(std::span<const ir::Values> elements) const;
  std::vector<ir::Values> interleave(std::span<const ir::Values> elements);

  // Starts a round, in which the threads store to an array, meet at one barrier, and load from it.
  bool has_room_for(uint32_t words) const;
  uint32_t start_round(uint32_t words);

  // Must end the body of a loop that exchanges.
  void end_trip();

 private:
  size_t exchange_some(std::span<const Request> requests, ir::Values& answers);
  uint32_t capacity() const;
  uint32_t publish(const ir::Values& words);
  ir::Value slot(uint32_t plane, ir::Value thread);

  ThreadFrame& frame_;
  const Blocking& blocking_;
  ir::Value thread_;
  bool shuffles_;
  bool is_line_;
  uint32_t margin_;  // words at each end of a round's planes, for the rim to look into
  uint32_t rounds_ = 0;
};

}  // namespace freshet::backend::gpu::schedule::sweep
