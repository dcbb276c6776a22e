// Interval analysis: the values that each integer of an instance kernel can take, and so which
// clamps are idle.
//
//   t[max(min(i & 7, 7), 0)]                        =>   t[i & 7]
//   a[x - 1]                                        clamps only below, if `a` fits the space
//   for (k = 0; k < extents(a).x; k++) a[k]         never clamps
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/analysis/interval.h"
#include "ir/kernel.h"

namespace freshet::ir {

// The longest axis that is narrow. A position plus a modest offset cannot wrap.
inline constexpr int64_t kMaxNarrowExtent = (int64_t{1} << 31) - (int64_t{1} << 20);

// What a subscript needs to stay on its axis.
struct Clamp {
  bool below = false;
  bool above = false;
  // The clamp from above is idle too if the operand is as long as the space, or as this.
  bool is_idle_in_space = false;
  std::optional<uint32_t> idle_from_extent;
};

class Bounds {
 public:
  // A value is at most the last index along an axis of `owner`, plus `excess`.
  struct Ceiling {
    static constexpr uint32_t kSpace = UINT32_MAX;

    uint32_t owner;  // a parameter, or kSpace
    uint32_t axis;
    int64_t excess;
  };
  struct Range : Interval {
    Range() : Interval{INT64_MIN, INT64_MAX} {}
    Range(int64_t least, int64_t most, std::optional<Ceiling> under = std::nullopt)
        : Interval{least, most}, ceiling(under) {}

    std::optional<Ceiling> ceiling;
  };

  // Without `extents_are_narrow`, nothing is assumed of positions and extents.
  Bounds(const Kernel& kernel, bool extents_are_narrow);

  // Only integers of up to 32 bits are followed. Any other value may be anything.
  const Range& operator[](Value value) const { return ranges_[value.id]; }

  // For a Min or a Max, the operand that is always its result, if one is.
  Value idle_result(const Instr& instr) const;
  // For an access to a Gather or Scatter parameter.
  Clamp clamp_of(const Instr& access, uint32_t axis) const;

 private:
  void visit(const Block& block);
  void visit_loop(const Instr& loop);
  Range of_counter(const Instr& loop, size_t carried) const;
  Range of_result(const Instr& instr) const;

  bool extents_are_narrow_;
  uint32_t group_size_;
  std::vector<const Instr*> definitions_;
  std::vector<Range> ranges_;
};

}  // namespace freshet::ir
