// How far each value moves from one instance to the next, or from one trip of a loop to the next.
//
//                       along x     along y    over k's trips
//   (x + k + n) % n     1           0          1
//   y * n + 4 * k       0           scaled     4
//   table[x] + y        irregular   1          0
//
// A stride holds for most instances, and ignores what happens at a clamp or a wrap. So only speed
// and advice may depend on it; for what is certain, see affine.h.
#pragma once

#include <cmath>
#include <vector>

#include "ir/analysis/counted_loop.h"

namespace freshet::ir {

struct Stride {
  // From the most known to the least.
  enum class Kind : uint8_t {
    Even,       // `step` each time
    Rough,      // `step` on average, as in x / 2 or x ^ 1
    Scaled,     // evenly, by a number of the call's
    Irregular,  // by data, or by arithmetic that is no straight line
  };

  Kind kind = Kind::Even;
  double step = 0;

  bool is_zero() const { return kind == Kind::Even && step == 0; }
  // As an index, it takes consecutive elements.
  bool is_unit() const { return kind == Kind::Even && std::abs(step) == 1; }
  // As an index, it takes elements that tend to share a line of the cache.
  bool is_short() const { return kind == Kind::Even && step != 0 && std::abs(step) <= 32; }
  bool operator==(const Stride&) const = default;
};

class Strides {
 public:
  static Strides along(const Kernel& kernel, uint32_t axis);
  static Strides over_trips(const CountedLoop& loop);

  Stride operator[](Value value) const { return strides_[value.id]; }

 private:
  explicit Strides(std::vector<Stride> strides) : strides_(std::move(strides)) {}

  std::vector<Stride> strides_;
};

}  // namespace freshet::ir
