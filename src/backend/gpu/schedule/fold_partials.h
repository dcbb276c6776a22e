// A fold usually carries its partial result in values. A device's compiler takes quadratic time
// over so many as a large struct has, so such results stay in private arrays, and every move to or
// from those becomes a loop (rerolling.h).
#pragma once

#include <optional>

#include "backend/gpu/schedule/expander.h"

namespace freshet::backend::gpu::schedule {

bool has_large_partials(const ir::Kernel& reduction);

// A thread's two partial results, each as the words that would hold it in memory.
class LargePartials {
 public:
  LargePartials(ThreadFrame& frame, Expander& expander);

  ir::Values earlier() { return fields_in(earlier_); }
  void set_later(const ir::Values& fields) { put(fields, later_); }
  // To the earlier one of the thread whose id is ours xor `mask`. The whole group must take part.
  void fetch_later(ir::Value mask);

  // These change the earlier one: to zeros, to the later one, and to both combined.
  void clear();
  void start() { copy(later_, earlier_); }
  void combine();

 private:
  uint32_t new_array();
  ir::Values fields_in(uint32_t array);
  void put(const ir::Values& fields, uint32_t array);
  void copy(uint32_t from, uint32_t to);
  void for_each_word(const std::function<void(ir::Value)>& step);

  ThreadFrame& frame_;
  Expander& expander_;
  const ir::Layout& layout_;
  uint32_t words_;
  uint32_t earlier_ = new_array();
  uint32_t later_ = new_array();
  std::optional<uint32_t> spare_;
};

}  // namespace freshet::backend::gpu::schedule
