// What the host passes to compiled code.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "plan/launch.h"

namespace freshet::backend::cpu {

// One operand. For a stream, `first` is the tile's first element and the extents are not used.
struct View {
  std::byte* first;
  std::array<uint64_t, ir::kMaxRank - 1> pitches;  // bytes between neighbours along y, z and w
  plan::Extents extents;
  uint64_t lookahead;  // a stream that is loaded is prefetched so many bytes on
};

// A rectangle of instances, made of whole gangs: runs along x that have one SIMD lane each.
// If the width is no multiple of their size, a row's last gang overlaps the one before it.
// Streams are loaded and stored for every lane of a gang, even the lanes that are not active.
struct Tile {
  const View* views;  // by ir::Param::binding
  const std::byte* scalars;
  std::byte* arrays;  // room for the private arrays that are too large for the stack
  uint64_t width;     // at least the gang's size
  uint64_t rows;      // positive
  plan::Extents origin;
  plan::Extents space;
  uint32_t active_lanes;
  // Overwritten outputs bypass the cache. Each of their rows starts on a cache line.
  bool streams_stores;
  // A reduction's target is viewed as a stream of partial results. Each instance's element is
  // folded into its partial result if this is set, and otherwise replaces it.
  bool accumulates;
};

inline constexpr uint32_t kCacheLine = 64;
inline constexpr uint32_t kMaxLanes = 64;  // in a gang

inline constexpr const char* kRunName = "run";
using RunFunction = void(const Tile* tile);

// How many elements a fold makes into one.
inline constexpr uint64_t kFanIn = 8;
// A fold that commutes takes so many columns at once where it can, unless its elements are larger.
inline constexpr uint64_t kFoldLanes = 8;
inline constexpr uint64_t kMaxWideFoldBytes = 16;

// Folds the elements from[outer][length][inner] into to[outer][ceil(length / kFanIn)][inner], in
// order. The two may start at the same address. The tile gives only views and scalars.
inline constexpr const char* kFoldName = "fold";
using FoldFunction = void(const Tile* tile, const std::byte* from, std::byte* to, uint64_t outer,
                          uint64_t length, uint64_t inner);

}  // namespace freshet::backend::cpu
