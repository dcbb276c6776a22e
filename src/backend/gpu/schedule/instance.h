// Turns what one instance sees into what a thread sees: all but its Reads and Writes, which
// the Expander makes for several instances at once.
#pragma once

#include "backend/gpu/schedule/spans.h"
#include "backend/gpu/schedule/thread_frame.h"
#include "ir/analysis/bounds.h"
#include "ir/analysis/updates.h"
#include "ir/rewriter.h"
#include "ir/uniformity.h"

namespace freshet::backend::gpu::schedule {

// What all instances of a kernel have in common.
struct Analysis {
  explicit Analysis(const ThreadFrame& frame);

  ir::Bounds bounds;
  ir::Updates updates;
  ir::Uniformity uniformity;
  std::vector<const ir::Instr*> definitions;
  Spans spans;
};

class Instance : public ir::Rewriter {
 public:
  Instance(ThreadFrame& frame, const Analysis& analysis, const InstanceSite& site);

  // Copies the instructions of the body that are guarded, or those that are not.
  void copy_body(bool guarded);

  // The fields of each parameter: what Reads give, and what Writes have left.
  std::vector<ir::Values> reads;
  std::vector<ir::Values> writes;

 protected:
  ir::Values rewrite(const ir::Instr& instr) override;
  void move_to(const InstanceSite& site) { site_ = site; }
  Run indexed_element(const ir::Instr& instr);

 private:
  using Members = std::span<const Span::Member>;

  void access(const Span& span);
  ir::Values access_clamped(Members members);
  ir::Values access_in_bounds(const Span& span, ir::Value lowest);
  ir::Values access_run(const Run& run, uint32_t offset, Members members);
  ir::Values change_atomically(const ir::Instr& instr);
  Run element_in_row(const ir::Instr& instr, ir::Value x);
  bool stays_under(const ir::Instr& instr, uint32_t axis) const;
  ir::Value clamped(const ir::Instr& instr, uint32_t axis, ir::Value value);
  ir::Value divide(const ir::Instr& instr);
  ir::Value call_library(const ir::Instr& instr);

  ThreadFrame& frame_;
  const Analysis& analysis_;
  InstanceSite site_;
};

}  // namespace freshet::backend::gpu::schedule
