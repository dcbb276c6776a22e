#include "grad/pieces.h"

#include <algorithm>
#include <cstdlib>

#include "ir/neighbour.h"

namespace freshet::grad {
namespace {

using ir::Border;
using ir::Interval;
using ir::kMaxRank;
using ir::Subscript;

constexpr int64_t kMostCandidates = 64;
constexpr int64_t kLongestUnfoldedBlock = 4;
constexpr int64_t kMostTurns = 3;  // of a subscript around its ring

Interval indices_of(const ir::AccessMap& map, uint32_t axis) {
  const Subscript& subscript = map.subscripts[axis];
  return subscript.indices(Interval::below(map.space[subscript.axis]));
}

// The piece with no border along one axis, and what that border would have brought inside.
std::vector<Piece> unbordered(Piece piece, uint32_t axis) {
  Subscript& subscript = piece.map.subscripts[axis];
  const int64_t extent = piece.map.operand[axis];
  const Interval indices = indices_of(piece.map, axis);
  const Interval turns = indices / extent;
  if (subscript.scale == 0) {
    subscript = {.offsets = Interval::of(brought_inside(indices.low, extent, subscript.border))};
  } else if (Interval::below(extent).contains(indices)) {
    subscript.border = Border::None;
  }
  if (subscript.border == Border::None || is_near(piece.map, axis)) return {piece};

  std::vector<Piece> pieces;
  if (subscript.border == Border::Wrap && turns.count() <= kMostTurns) {
    subscript.border = Border::None;
    for (int64_t turn = turns.low; turn <= turns.high; turn++) {
      Interval& offsets = pieces.emplace_back(piece).map.subscripts[axis].offsets;
      offsets = offsets + -turn * extent * subscript.divisor;
    }
    return pieces;
  }
  const int64_t overhang = std::max(-indices.low, indices.high - extent + 1);
  const uint32_t along = subscript.axis;
  if (subscript.border != Border::Clamp || !subscript.is_shift_along(along) ||
      overhang <= ir::kMaxLookDistance || users_of(piece.map, along) > 1) {
    return {piece};
  }
  subscript.border = Border::None;
  pieces.push_back(piece);
  for (const auto& [beyond, edge] : {std::pair(Interval{indices.low, -1}, int64_t{0}),
                                     std::pair(Interval{extent, indices.high}, extent - 1)}) {
    const Interval positions = beyond.intersection(indices) + -indices.low;
    if (positions.is_empty()) continue;
    Piece& end = pieces.emplace_back(piece);
    end.part.origin[along] += positions.low;
    end.map.space[along] = end.part.shape.extents[along] = positions.count();
    end.map.subscripts[axis] = {.offsets = Interval::of(edge)};
  }
  return pieces;
}

void fold(Piece& piece) {
  ir::AccessMap& map = piece.map;
  for (Subscript& subscript : map.subscripts) {
    uint32_t& extent = map.space[subscript.axis];
    if (subscript.scale != 1 || subscript.divisor <= kLongestUnfoldedBlock ||
        subscript.offsets.low % subscript.divisor != 0 || extent % subscript.divisor != 0 ||
        users_of(map, subscript.axis) > 1) {
      continue;
    }
    extent /= subscript.divisor;
    subscript.offsets = subscript.offsets / std::exchange(subscript.divisor, 1);
  }
  for (uint32_t axis = 0; axis < kMaxRank; axis++) {
    if (users_of(map, axis) == 0) map.space[axis] = 1;
  }
  piece.folded = {map.space, piece.part.shape.rank};
}

bool is_cheap(const Piece& piece) {
  const ir::AccessMap back = transpose(piece.map);
  int64_t count = 1;
  for (uint32_t axis = 0; axis < kMaxRank && count <= kMostCandidates; axis++) {
    const int64_t steps = std::abs(piece.map.subscripts[axis].offsets.low);
    const bool has_border = piece.map.subscripts[axis].border != Border::None;
    if (is_near(piece.map, axis)) {
      count *= has_border && steps > 0 ? 2 : 1;  // the rest are only at the edge
    } else {
      count *= candidates_of(back.subscripts[axis]);
    }
  }
  return count <= kMostCandidates;
}

}  // namespace

std::optional<std::vector<Piece>> pieces_of(const ir::AccessMap& map, const ir::Shape& space) {
  std::vector<Piece> pieces = {{{.shape = space}, space, map}};
  for (uint32_t axis = 0; axis < kMaxRank; axis++) {
    for (const Piece& whole : std::exchange(pieces, {}))
      std::ranges::move(unbordered(whole, axis), std::back_inserter(pieces));
  }
  std::erase_if(pieces,
                [](const Piece& piece) { return !piece.map.image({.shape = piece.part.shape}); });
  std::ranges::for_each(pieces, fold);
  return std::ranges::all_of(pieces, is_cheap) ? std::optional(pieces) : std::nullopt;
}

size_t users_of(const ir::AccessMap& map, uint32_t space_axis) {
  return std::ranges::count_if(map.subscripts, [&](const Subscript& subscript) {
    return subscript.scale != 0 && subscript.axis == space_axis;
  });
}

bool is_near(const ir::AccessMap& map, uint32_t axis) {
  const Subscript& subscript = map.subscripts[axis];
  const int64_t steps = std::abs(subscript.offsets.low);
  return subscript.is_shift_along(axis) && steps <= ir::kMaxLookDistance &&
         map.space[axis] == map.operand[axis] && map.operand[axis] > 2 * steps &&
         users_of(map, axis) == 1;
}

int64_t candidates_of(const Subscript& transposed) {
  return ir::ceiling_quotient(transposed.offsets.count() - 1, transposed.divisor) + 1;
}

}  // namespace freshet::grad
