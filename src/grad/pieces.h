// Cuts the exact access map of a gather into pieces that can each be transposed cheaply.
//
//   a[y][x - 1]                  itself
//   a[(x + 100) % n]             x + 100 and x + 100 - n, neither with a border
//   a[x - 100]                   x - 100 with no border; and element 0, for the first 100 instances
//   row[x], in a plane           x, after summing along y
//   an input 64 times narrower   x, after summing blocks of 64
#pragma once

#include <optional>
#include <vector>

#include "ir/analysis/access_map.h"

namespace freshet::grad {

// What the instances in `part` have for a gather is summed in blocks, to the shape `folded`. The
// map goes from the elements of that to those of the operand.
struct Piece {
  ir::Box part;
  ir::Shape folded;
  ir::AccessMap map;

  bool is_folded() const { return !folded.is_congruent(part.shape); }
};

// None if some element would have to search too many instances.
std::optional<std::vector<Piece>> pieces_of(const ir::AccessMap& map, const ir::Shape& space);

// How many subscripts follow the position along an axis of the space.
size_t users_of(const ir::AccessMap& map, uint32_t space_axis);

// Whether a subscript is as in a stencil: a short shift, between long axes of one length.
bool is_near(const ir::AccessMap& map, uint32_t axis);

// How many positions a subscript of a transposed map names.
int64_t candidates_of(const ir::Subscript& transposed);

}  // namespace freshet::grad
