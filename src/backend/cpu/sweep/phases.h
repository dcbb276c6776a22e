// Cuts a sweep's kernel at its Neighbours into phases, each of which can run over a whole tile
// before the next begins.
//
// Values pass between phases in planes: one scalar for each instance of the tile and its halo. The
// first phases only unpack the input streams into planes, and the last only pack planes into the
// outputs. So the steps of a loop become phases with the same code.
//
//   a = read                             1. plane A = read        over the tile and a halo of 2
//   b = a + neighbour(a, -1)       =>    2. plane B = A + A[-1]   over the tile and a halo of 1
//   write b + neighbour(b, -1)           3. plane C = B + B[-1]   over the tile
//                                        4. write C
//
// Each total has a phase that folds its terms, straight after the one that makes their planes.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "ir/analysis/halo.h"

namespace freshet::backend::cpu {

inline constexpr uint32_t kSweepRank = ir::kMaxStencilRank;

struct Plane {
  uint32_t element_size;
  ir::Halo padding;  // for the Neighbours that look at it
  // Its storage, as the bytes of each instance that lie before that, and how far it is moved back
  // in the storage along each axis.
  uint32_t offset = 0;
  std::array<uint32_t, kSweepRank> lag = {};
};

struct Phase {
  struct Operand {
    bool is_plane;
    uint32_t index;  // of the plane, or else the sweep's binding
  };
  // A scalar parameter's place in the sweep's block and in the phase's own.
  struct Scalar {
    uint32_t from;
    uint32_t to;
    uint32_t bytes;
  };

  // Its Neighbours all look at Reads of planes, and never meet an edge. Its positions wrap once
  // along x, if that axis does.
  ir::Kernel kernel;
  std::vector<Operand> operands;  // by binding
  std::vector<Scalar> scalars;
  std::vector<uint32_t> made;  // planes
  ir::Halo halo;               // how far beyond the tile later phases need them
  bool moves_streams = false;

  bool folds() const { return kernel.reduction.has_value(); }
  bool packs() const { return moves_streams && made.empty(); }
};

struct Pipeline {
  std::vector<Phase> phases;
  std::vector<Plane> planes;
  // Otherwise, all Neighbours stop at that axis's edges.
  std::array<bool, kSweepRank> wraps = {};
  uint32_t bytes_per_instance = 0;  // of all the planes' storage
  std::optional<uint32_t> box;      // where the scalars have that of the totals
};

Pipeline split_into_phases(const ir::Kernel& sweep);

}  // namespace freshet::backend::cpu
