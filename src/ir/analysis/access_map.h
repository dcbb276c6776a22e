// Which elements of an operand the instances of one call touch.
//
//   a[y][x - 1]                  (x - 1 clamped, y)
//   a[y][(x + 1) % width]        (x + 1 wrapped, y)
//   fine[2 * y + 1][2 * x]       (2x, 2y + 1)
//   an input of half the width   (x / 2, y)
//   a[y][k], for k under 100     (k of 100, y)
//   a[x + (v > 0 ? 1 : -1)]      (x + [-1, 1] clamped)
//   table[v]                     (any)
//
// A map may name elements that are not touched, and never leaves one out.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "ir/analysis/interval.h"
#include "ir/shape.h"

namespace freshet::ir {

// What becomes of an index that is outside its axis.
enum class Border : uint8_t {
  None,     // it touches nothing: no instance that makes the access gets there
  Clamp,    // a a | a b c d
  Wrap,     // c d | a b c d
  Mirror,   // c b | a b c d
  Reflect,  // b a | a b c d
};

// Border::None leaves it as it is.
int64_t brought_inside(int64_t index, int64_t extent, Border border);

// The indices along one axis of the operand:
//   floor((scale * position[axis] + step * counter + offset) / divisor)
// for each counter under `trips` and each of the offsets.
struct Subscript {
  uint32_t axis = 0;
  int64_t scale = 0;
  int64_t step = 0;
  int64_t trips = 1;
  Interval offsets;
  int64_t divisor = 1;
  Border border = Border::None;

  static Subscript shift(uint32_t axis, int64_t offset, Border border = Border::None) {
    return {.axis = axis, .scale = 1, .offsets = Interval::of(offset), .border = border};
  }
  static Subscript any(int64_t extent) { return {.offsets = Interval::below(extent)}; }

  // Whether it gives each instance one index.
  bool is_exact() const { return offsets.is_single() && (step == 0 || trips == 1); }
  bool is_shift_along(uint32_t own_axis) const {
    return axis == own_axis && scale == 1 && divisor == 1;
  }
  // The offsets with all that the counter adds.
  Interval spread() const { return offsets + Interval::below(trips) * step; }
  // Before the border.
  Interval indices(Interval positions) const { return (positions * scale + spread()) / divisor; }

  bool operator==(const Subscript&) const = default;
};

struct AccessMap {
  Extents space;
  Extents operand;
  std::array<Subscript, kMaxRank> subscripts;  // x first

  static AccessMap unknown(const Extents& space, const Extents& operand);
  // From the positions of a box to its elements in the whole.
  static AccessMap view(const Box& box, const Extents& whole);

  // Whether no subscript may be anywhere on an axis of several elements.
  bool is_known() const;
  // A box around the elements that these instances touch, if they touch any.
  std::optional<Box> image(const Box& instances) const;
  // The most that one instance touches.
  uint64_t fan_out() const;

  bool operator==(const AccessMap&) const = default;
};

// What the instances of `first` touch, if its elements are the instances of `then`.
AccessMap compose(const AccessMap& first, const AccessMap& then);
// From each element to the instances that touch it.
AccessMap transpose(const AccessMap& map);

// As in the table above.
std::string print(const AccessMap& map);

}  // namespace freshet::ir
