// Orders the uses of one value that is changed in place, by the boxes that they touch.
#pragma once

#include <vector>

#include "plan/plan.h"

namespace freshet::plan {

using ir::Box;

// The cost of a use is bounded: one that would need too long a search or too many predecessors
// instead waits for all before it, and all after it wait for it alone.
class Hazards {
 public:
  void clear();

  // Notes a use, and appends the earlier calls that it must follow. A null box is the whole value.
  void add(uint32_t call, const Box* box, bool writes, std::vector<uint32_t>& predecessors);

 private:
  struct Use {
    Box box;
    uint32_t call;  // none once a later write covers it
    bool writes;
  };

  bool search(const Use& use, std::vector<uint32_t>& predecessors);
  void remember(const Use& use);

  std::vector<Use> uses_;
  std::vector<Box> chunk_bounds_;  // around each run of uses, which tend to be neighbours
  Box bounds_;
  size_t covered_ = 0;
  bool has_writes_ = false;
  uint32_t barrier_ = kNone;
};

}  // namespace freshet::plan
