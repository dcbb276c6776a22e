#include "ir/analysis/access_map.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

namespace freshet::ir {
namespace {

int64_t modulo(int64_t a, int64_t b) { return a - floor_quotient(a, b) * b; }

// A hull of where the border takes these indices.
Interval image_inside(Interval indices, int64_t extent, Border border) {
  const Interval axis = Interval::below(extent);
  if (border == Border::None || axis.contains(indices)) return indices.intersection(axis);
  const Interval ends = Interval::of(brought_inside(indices.low, extent, border))
                            .hull(Interval::of(brought_inside(indices.high, extent, border)));
  if (border == Border::Clamp) return ends;
  if (border == Border::Wrap) return (indices / extent).is_single() ? ends : axis;
  if (!Interval{1 - extent, 2 * extent - 2}.contains(indices)) return axis;
  const Interval straight = indices.intersection(axis);
  return straight.is_empty() ? ends : ends.hull(straight);
}

// The same indices or more, with no counter and no border.
Subscript straightened(Subscript subscript, const Extents& space, int64_t extent) {
  const Interval indices = subscript.indices(Interval::below(space[subscript.axis]));
  const Border border = std::exchange(subscript.border, Border::None);
  subscript.offsets = subscript.spread();
  subscript.step = 0;
  subscript.trips = 1;
  const int64_t before = std::max<int64_t>(-indices.low, 0);
  const int64_t after = std::max<int64_t>(indices.high - (extent - 1), 0);
  if (border == Border::None || before + after == 0) return subscript;
  const bool turns = border != Border::Clamp;
  if (border == Border::Wrap || (turns && std::max(before, after) >= extent)) {
    return Subscript::any(extent);
  }
  const int64_t unit = subscript.divisor * (turns ? 2 : 1);
  subscript.offsets = subscript.offsets + Interval{-after, before} * unit;
  return subscript;
}

Subscript in_lowest_terms(Subscript subscript) {
  const int64_t common = std::gcd(std::gcd(subscript.scale, subscript.step), subscript.divisor);
  subscript.scale /= common;
  subscript.step /= common;
  subscript.divisor /= common;
  subscript.offsets = subscript.offsets / common;
  if (subscript.scale == 0) subscript.axis = 0;
  return subscript;
}

bool is_wrapped_shift(const Subscript& subscript, int64_t positions, int64_t extent) {
  return subscript.border == Border::Wrap && subscript.is_shift_along(subscript.axis) &&
         positions == extent;
}

bool can_overflow(const Subscript& first, const Subscript& then) {
  const auto size = [](const Subscript& subscript) {
    const Interval spread = subscript.spread();
    return std::abs(subscript.scale) * 0x1p32 + std::abs(spread.low) + std::abs(spread.high) +
           subscript.divisor;
  };
  return size(first) * std::abs(then.scale) + size(then) * first.divisor > 0x1p60;
}

// The position that `then` asks for is the index that `first` gives.
Subscript composed(const AccessMap& map, Subscript then, int64_t extent) {
  if (then.scale == 0) return then;
  const int64_t between = map.operand[then.axis];
  Subscript first = map.subscripts[then.axis];
  // Two turns around one ring are one.
  if (first.border == Border::Wrap && is_wrapped_shift(then, between, extent)) {
    first.border = Border::None;
  }
  first = straightened(first, map.space, between);
  if (can_overflow(first, then)) return Subscript::any(extent);
  // With a scale of 1 the two roundings are one. Otherwise the first loses up to this much.
  const Interval lost{then.scale == 1 ? 0 : 1 - first.divisor, 0};
  then.offsets = (first.offsets + lost) * then.scale + then.offsets * first.divisor;
  then.axis = first.axis;
  then.scale *= first.scale;
  then.step *= first.divisor;
  then.divisor *= first.divisor;
  return in_lowest_terms(then);
}

// The positions p with  divisor * index <= scale * p + offset < divisor * (index + 1).
Subscript inverted(const AccessMap& map, uint32_t axis) {
  const Subscript& given = map.subscripts[axis];
  if (is_wrapped_shift(given, map.space[given.axis], map.operand[axis])) {
    return {.axis = axis, .scale = 1, .offsets = given.spread() * -1, .border = Border::Wrap};
  }
  const Subscript straight = straightened(given, map.space, map.operand[axis]);
  if (straight.scale == 0) return Subscript::any(map.space[given.axis]);
  const int64_t sign = straight.scale < 0 ? -1 : 1;
  const int64_t size = std::abs(straight.scale);
  Interval offsets = (Interval::below(straight.divisor) + straight.offsets * -1) * sign;
  offsets.low = std::min(offsets.low + size - 1, offsets.high);
  return in_lowest_terms(
      {.axis = axis, .scale = sign * straight.divisor, .offsets = offsets, .divisor = size});
}

bool is_anywhere(const Subscript& subscript, int64_t extent) {
  return extent > 1 && subscript.scale == 0 && subscript.step == 0 &&
         (subscript.offsets / subscript.divisor).contains(Interval::below(extent));
}

std::string spelled(const Subscript& subscript, int64_t extent) {
  if (is_anywhere(subscript, extent)) return "any";
  std::string text;
  const auto add = [&](int64_t factor, const std::string& name) {
    if (factor == 0) return;
    text += text.empty() ? (factor < 0 ? "-" : "") : (factor < 0 ? " - " : " + ");
    text += (std::abs(factor) != 1 || name.empty() ? std::to_string(std::abs(factor)) : "") + name;
  };
  add(subscript.scale, {"xyzw"[subscript.axis]});
  add(subscript.step, fmt::format("k of {}", subscript.trips));
  const auto [low, high] = subscript.offsets;
  low == high ? add(low, "") : add(1, fmt::format("[{}, {}]", low, high));
  if (text.empty()) text += '0';
  if (subscript.divisor != 1) {
    if (text.find(' ') != std::string::npos) text = fmt::format("({})", text);
    text += fmt::format(" / {}", subscript.divisor);
  }
  constexpr std::array kBorderWords = {"", " clamped", " wrapped", " mirrored", " reflected"};
  return text + kBorderWords[static_cast<size_t>(subscript.border)];
}

}  // namespace

int64_t brought_inside(int64_t index, int64_t extent, Border border) {
  switch (border) {
    case Border::None: return index;
    case Border::Clamp: return std::clamp<int64_t>(index, 0, extent - 1);
    case Border::Wrap: return modulo(index, extent);
    case Border::Mirror: {
      const int64_t period = std::max<int64_t>(2 * extent - 2, 1);
      return std::min(modulo(index, period), period - modulo(index, period));
    }
    default: return std::min(modulo(index, 2 * extent), modulo(-1 - index, 2 * extent));
  }
}

AccessMap AccessMap::unknown(const Extents& space, const Extents& operand) {
  AccessMap map{space, operand};
  std::ranges::transform(operand, map.subscripts.begin(), Subscript::any);
  return map;
}

AccessMap AccessMap::view(const Box& box, const Extents& whole) {
  AccessMap map{box.shape.extents, whole};
  for (uint32_t axis = 0; axis < kMaxRank; axis++) {
    map.subscripts[axis] = Subscript::shift(axis, box.origin[axis]);
  }
  return map;
}

bool AccessMap::is_known() const {
  for (uint32_t axis = 0; axis < kMaxRank; axis++) {
    if (is_anywhere(subscripts[axis], operand[axis])) return false;
  }
  return true;
}

std::optional<Box> AccessMap::image(const Box& instances) const {
  Box box;
  for (uint32_t axis = 0; axis < kMaxRank; axis++) {
    const Subscript& subscript = subscripts[axis];
    const Interval positions =
        Interval::below(instances.shape.extents[subscript.axis]) + instances.origin[subscript.axis];
    const Interval indices =
        image_inside(subscript.indices(positions), operand[axis], subscript.border);
    if (indices.is_empty()) return std::nullopt;
    box.origin[axis] = indices.low;
    box.shape.extents[axis] = indices.count();
    if (operand[axis] > 1) box.shape.rank = axis + 1;
  }
  return box;
}

uint64_t AccessMap::fan_out() const {
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < kMaxRank; axis++) {
    const Subscript& subscript = subscripts[axis];
    const Interval spread = subscript.spread();
    const bool is_aligned = subscript.scale % subscript.divisor == 0;
    const int64_t most = is_aligned ? (spread / subscript.divisor).count()
                                    : ceiling_quotient(spread.count() - 1, subscript.divisor) + 1;
    count *= std::min<int64_t>(most, operand[axis]);
  }
  return count;
}

AccessMap compose(const AccessMap& first, const AccessMap& then) {
  AccessMap map{first.space, then.operand};
  for (uint32_t axis = 0; axis < kMaxRank; axis++) {
    map.subscripts[axis] = composed(first, then.subscripts[axis], then.operand[axis]);
  }
  return map;
}

AccessMap transpose(const AccessMap& map) {
  AccessMap result = AccessMap::unknown(map.operand, map.space);
  for (uint32_t axis = kMaxRank; axis-- > 0;) {
    const Subscript& subscript = map.subscripts[axis];
    if (subscript.scale != 0) result.subscripts[subscript.axis] = inverted(map, axis);
  }
  return result;
}

std::string print(const AccessMap& map) {
  uint32_t rank = kMaxRank;
  while (rank > 1 && map.operand[rank - 1] == 1) rank--;
  std::vector<std::string> parts;
  parts.reserve(rank);
  for (uint32_t axis = 0; axis < rank; axis++) {
    parts.push_back(spelled(map.subscripts[axis], map.operand[axis]));
  }
  return fmt::format("({})", fmt::join(parts, ", "));
}

}  // namespace freshet::ir
