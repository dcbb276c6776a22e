// Finds the atomic sums in an adjoint's loops that can become contractions (contractions.h).
#pragma once

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "ir/analysis/accesses.h"

namespace freshet::grad::long_sums {

inline constexpr uint32_t kCounter = ir::kMaxRank;  // a variable, beside the axes of the space

// What is known of an adjoint's values at its top level.
class Facts {
 public:
  Facts(const ir::Kernel& adjoint, uint32_t call_ports,
        std::span<const ir::Coordinate> coordinates);

  // Fixed and Placed are computed again from scalars and extents, and the latter from the position.
  enum class Level : uint8_t { Fixed, Placed, Shared, Own, Inner };
  Level level(ir::Value value) const { return levels_[value.id]; }
  bool differs(ir::Value outer) const {
    return level(outer) == Level::Placed || level(outer) == Level::Own;
  }

  // Whether the call runs over a line, which it takes as rows.
  bool is_flat() const { return !coordinates_.empty(); }
  // Along which the value is the position.
  std::optional<uint32_t> axis_of(ir::Value value) const;

  bool can_be_moved(const ir::Instr& instr) const;

  const ir::Kernel& kernel;
  const std::vector<const ir::Instr*> definitions;

 private:
  Level level_of(const ir::Instr& instr) const;

  std::span<const ir::Coordinate> coordinates_;
  uint32_t call_ports_;
  std::vector<Level> levels_;
};

// A subscript as a variable, to which fixed values are added. One of them may instead be a multiple
// of another variable, as in `y * n + k`.
struct Line {
  struct Turn {
    ir::Op op;  // Add or Sub; Neg takes the variable from the value
    ir::Value by;
  };
  uint32_t variable;
  std::vector<Turn> turns;  // from the outside in
  std::optional<uint32_t> other = {};

  bool decides(uint32_t axis) const { return variable == axis || other == axis; }
};

// The atomics of one loop that go to one element, and all that they need.
struct Sum {
  const ir::Instr* loop;
  size_t counter;  // among the loop's params
  uint32_t slot;
  ir::Values indices;
  std::vector<Line> lines = {};
  std::set<const ir::Instr*> needed = {};  // inside the loop
  ir::Values outer = {};
};

// `targets` are the ports whose atomics count.
std::vector<Sum> find_sums(const Facts& facts, std::span<const uint32_t> targets);

}  // namespace freshet::grad::long_sums
