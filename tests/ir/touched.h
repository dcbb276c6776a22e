// The meaning of an access map, by brute force.
#pragma once

#include <set>
#include <vector>

#include "ir/analysis/access_map.h"

namespace freshet::ir {

inline std::vector<Extents> positions_of(const Extents& space) {
  std::vector<Extents> positions;
  for (uint32_t y = 0; y < space[1]; y++) {
    for (uint32_t x = 0; x < space[0]; x++) positions.push_back({x, y, 0, 0});
  }
  return positions;
}

inline std::set<uint32_t> touched_along(const AccessMap& map, const Extents& position,
                                        uint32_t axis) {
  const Subscript& subscript = map.subscripts[axis];
  std::set<uint32_t> indices;
  for (int64_t counter = 0; counter < subscript.trips; counter++) {
    for (int64_t offset = subscript.offsets.low; offset <= subscript.offsets.high; offset++) {
      const int64_t sum =
          subscript.scale * position[subscript.axis] + subscript.step * counter + offset;
      const int64_t index = brought_inside(floor_quotient(sum, subscript.divisor),
                                           map.operand[axis], subscript.border);
      if (Interval::below(map.operand[axis]).contains(index)) indices.insert(index);
    }
  }
  return indices;
}

// In two dimensions.
inline std::set<Extents> touched(const AccessMap& map, const Extents& position) {
  std::set<Extents> elements;
  for (const uint32_t x : touched_along(map, position, 0)) {
    for (const uint32_t y : touched_along(map, position, 1)) elements.insert({x, y, 0, 0});
  }
  return elements;
}

}  // namespace freshet::ir
