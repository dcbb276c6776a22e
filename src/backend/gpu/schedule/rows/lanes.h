// Folds the partial results of a row's lanes pairwise, as fold.h does, and tells them all the
// result.
#pragma once

#include "backend/gpu/schedule/rows/layout.h"
#include "backend/gpu/schedule/thread_frame.h"

namespace freshet::backend::gpu::schedule::rows {

using Combine = std::function<ir::Values(const ir::Values& earlier, const ir::Values& later)>;

class Lanes {
 public:
  Lanes(ThreadFrame& frame, const Layout& layout);

  // These are U32. The row counts from the group's first.
  ir::Value lane() const { return lane_; }
  ir::Value row() const { return row_; }
  ir::Value part() const { return part_; }
  uint32_t rows_in_group() const { return frame_.group_size() / layout_.parts() / layout_.lanes(); }

  // Only the first `occupied` lanes of this part have any element, or all if that is no value.
  ir::Values fold(ir::Values own, ir::Value occupied, const Combine& combine);

 private:
  ir::Values fold_part(ir::Values own, ir::Value occupied, const Combine& combine);
  std::vector<ir::Values> post(const ir::Values& own, ir::Value posts, ir::Value poster,
                               uint32_t count, bool by_parts);
  ir::Values fold_posted(const ir::Values& own, uint32_t distance, ir::Value occupied,
                         const Combine& combine);
  ir::Values join(const ir::Values& earlier, const ir::Values& later, ir::Value later_lane,
                  ir::Value occupied, const Combine& combine);

  ThreadFrame& frame_;
  Layout layout_;
  uint32_t lane_shift_;  // where the lane is in the bits of a thread's id
  ir::Value lane_;
  ir::Value row_;
  ir::Value part_;
  // Posts take the two by turns, so that one barrier each is enough.
  std::array<std::optional<uint32_t>, 2> boards_;
  uint32_t posts_ = 0;
};

}  // namespace freshet::backend::gpu::schedule::rows
