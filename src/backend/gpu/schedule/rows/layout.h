// How the threads of a group hold rows (ir/passes/rows.h). Each takes the elements that fold.h
// would give it, so that a fold has the bits of a reduction by itself.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>

#include "backend/gpu/schedule/geometry.h"
#include "ir/analysis/row_phases.h"

namespace freshet::backend::gpu::schedule::rows {

// Travels in Variant::strategy.
struct Layout {
  static constexpr uint8_t kSeveralAxes = ir::kMaxRank;

  uint8_t lane_bits = 0;
  uint8_t run_length = 1;
  uint8_t runs = 0;             // that a lane has room for
  uint8_t axis = 0;             // along which a row lies
  bool by_columns : 1 = false;  // neighbouring threads have different rows
  bool in_turn : 1 = false;     // lanes take runs in turn, and not one stretch each
  bool in_shared : 1 = false;   // and not in registers
  bool flat : 1 = false;        // rows follow each other in row-major order
  bool packed : 1 = false;      // runs are whole and aligned
  bool full : 1 = false;        // a row fills all the room
  bool in_parts : 1 = false;    // a group is several of the usual, with a part of each row for each
  uint8_t spare_bit : 1 = 0;
  std::array<uint8_t, 3> spare = {};

  static Layout of(const Variant& variant) { return std::bit_cast<Layout>(variant.strategy); }
  uint32_t lanes() const { return 1U << lane_bits; }
  uint32_t elements() const { return uint32_t{runs} * run_length; }  // of a lane
  uint32_t parts() const { return in_parts ? kHeldParts : 1; }
  // In shared memory, a lane's elements go through a loop, so many at a time.
  uint32_t at_once() const { return std::max<uint32_t>(run_length, 8); }
};

// Where each held value is, among the words that an element has. One may replace another.
struct Words {
  explicit Words(const ir::RowPhases& phases);

  struct Place {
    ir::Value value;
    std::vector<uint32_t> words;
  };

  std::vector<Place> places;
  uint32_t count = 0;
};

// What choosing needs to know of a kernel.
class Needs {
 public:
  explicit Needs(const ir::Kernel& kernel);

  // None if the device cannot hold such rows, or the folds would deal them out differently.
  std::optional<Layout> layout_for(const Shape& space, const Shape& rows,
                                   const Limits& limits) const;
  Geometry geometry(const Shape& space, const Shape& rows, const Limits& limits) const;

 private:
  struct Fold {
    uint32_t element_bytes;
    bool commutes;
  };

  std::vector<Fold> folds_;
  uint32_t held_words_ = 0;
  uint32_t cost_ = 0;
};

// Without room for the rows, its layout has no runs.
Variant choose(const ir::Kernel& kernel, const Needs& needs, const Step& step,
               const Limits& limits);

}  // namespace freshet::backend::gpu::schedule::rows
