// The values that each integer of an instance kernel can take, so that idle clamps can go.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/kernel.h"

namespace freshet::backend::gpu::schedule {

// The longest axis for which the analysis holds. A position plus a modest offset cannot wrap.
inline constexpr int64_t kMaxNarrowExtent = (int64_t{1} << 31) - (int64_t{1} << 20);

// Stands for the iteration space where a parameter is expected.
inline constexpr uint32_t kSpace = UINT32_MAX;

// A value is at most the last index along an axis of `owner`, plus `excess`.
struct Ceiling {
  uint32_t owner;
  uint32_t axis;
  int64_t excess;
};

struct Range {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;
  std::optional<Ceiling> ceiling;

  // Whether the value, once raised to zero, is an index along this axis.
  bool stays_under(uint32_t owner, uint32_t axis) const {
    return ceiling && ceiling->owner == owner && ceiling->axis == axis && ceiling->excess <= 0;
  }
  // Whether a table may well be long enough for every value.
  bool is_small() const { return high < int64_t{1} << 24; }
};

class Ranges {
 public:
  // Without `extents_are_narrow`, nothing is assumed of positions and extents.
  explicit Ranges(const ir::Kernel& kernel, bool extents_are_narrow = true);

  const Range& operator[](ir::Value value) const { return ranges_[value.id]; }

 private:
  void visit(const ir::Block& block);
  void visit_loop(const ir::Instr& loop);
  Range of_counter(const ir::Instr& loop, size_t carried) const;
  Range of_result(const ir::Instr& instr) const;

  bool extents_are_narrow_;
  uint32_t group_size_;
  std::vector<const ir::Instr*> definitions_;
  std::vector<Range> ranges_;
};

}  // namespace freshet::backend::gpu::schedule
