// Turns what one instance sees into what a thread sees: all but its Reads and Writes, which
// the Expander makes for several instances at once.
#pragma once

#include <unordered_map>

#include "ir/rewriter.h"
#include "ir/uniformity.h"
#include "plan/grid/frame.h"
#include "plan/grid/ranges.h"
#include "plan/grid/updates.h"

namespace freshet::plan::grid {

// What all instances of a kernel have in common.
struct Analysis {
  explicit Analysis(const Frame& frame);

  Ranges ranges;
  Updates updates;
  ir::Uniformity uniformity;
  std::vector<const ir::Instr*> definitions;
  // Gathers or scatters of fields of one element, under the one that makes the access for them
  // all: the first gather or the last scatter.
  std::unordered_map<const ir::Instr*, std::vector<const ir::Instr*>> accesses;
};

class Instance : public ir::Rewriter {
 public:
  Instance(Frame& frame, const Analysis& analysis, const Site& site);

  // Copies the instructions of the body that are guarded, or those that are not.
  void copy_body(bool guarded);

  // The fields of each parameter: what Reads give, and what Writes have left.
  std::vector<ir::Values> reads;
  std::vector<ir::Values> writes;

 protected:
  ir::Values rewrite(const ir::Instr& instr) override;
  void move_to(const Site& site) { site_ = site; }
  Run indexed_element(const ir::Instr& instr);

 private:
  ir::Value gather(const ir::Instr& instr);
  void scatter(const ir::Instr& instr);
  ir::Value clamped(ir::Value index, uint32_t param, uint32_t axis);
  ir::Value divide(const ir::Instr& instr);
  ir::Value call_library(const ir::Instr& instr);

  Frame& frame_;
  const Analysis& analysis_;
  Site site_;
};

}  // namespace freshet::plan::grid
