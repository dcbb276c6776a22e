// Folds partial results pairwise, within a thread and across threads.
#pragma once

#include "backend/gpu/schedule/expander.h"
#include "backend/gpu/schedule/total/tiles.h"
#include "ir/analysis/monoid.h"

namespace freshet::backend::gpu::schedule::total {

// The words of a partial result.
uint32_t partial_words(const ir::Kernel& kernel);

// A partial result may stand for no instance at all. Where the reduction has no identity to say
// that, it has one more field.
class Tree {
 public:
  Tree(ThreadFrame& frame, Expander& expander, const Tiles& tiles);

  // Whether the order makes no difference.
  bool is_exact() const { return monoid_ && monoid_->is_exact; }

  ir::Values nothing();
  ir::Values of_element(ir::Values element);
  ir::Values only_if(ir::Value condition, const ir::Values& partial);
  ir::Values either(ir::Value condition, const ir::Values& a, const ir::Values& b);

  ir::Values combine(const ir::Values& earlier, const ir::Values& later);
  // Of a power of two.
  ir::Values pairwise(std::vector<ir::Values> partials);

  // All threads take part in these, and all get the result.

  // Over the threads whose ids differ only in the bits from `first` up to `end`.
  ir::Values across(ir::Values own, uint32_t first, uint32_t end);
  // Each of a power of two over the warp, and then those.
  ir::Values across_warp(std::vector<ir::Values> partials);

 private:
  ir::Value is_upper(ir::Value mask);
  ir::Values exchange(const ir::Values& values, ir::Value mask, bool shuffles);
  ir::Values meet(const ir::Values& own, const ir::Values& other, ir::Value mask);

  ThreadFrame& frame_;
  Expander& expander_;
  std::optional<ir::Monoid> monoid_;
  uint32_t lanes_;
  uint32_t shuffle_width_;
};

}  // namespace freshet::backend::gpu::schedule::total
