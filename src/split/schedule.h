// What all ranks decide alike: how each call is dealt out, and what travels before it.
//
// A schedule follows from the calls, their shapes and the number of ranks. It ignores the graph's
// fates, since those depend on when handles were destroyed.
//
// Calls form supersteps. One exchange before a superstep brings halos deep enough for all of it,
// and each call also computes the rows that later ones will need:
//
//   exchange v0 +3        v1 = heat(v0) +2        v2 = heat(v1) +1        v3 = heat(v2)
#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "split/reach.h"
#include "split/routines.h"

namespace freshet::split {

struct Team {
  uint32_t ranks = 1;
  bool splits_all = false;  // whatever the size
  TreeKind trees = TreeKind::Cpu;
  // For a GPU, whose order may depend on the number of results: see its schedule/fold_order.h.
  bool (*keeps_fold_order)(uint32_t element_bytes, const ir::Shape& space, const ir::Shape& target,
                           const ir::Shape& part_space, const ir::Shape& part_target) = nullptr;

  bool is_large(const ir::Shape& shape, uint32_t element_bytes) const;
};

struct Array {
  ir::Shape shape;
  uint32_t element_bytes = 0;
  Holding holding;

  Grid grid() const { return Grid::of(shape.extents); }
};

enum class Way : uint8_t {
  Whole,   // every rank runs all of it
  Split,   // each makes its own rows of the outputs
  Across,  // a reduction along the axis that is split
};

// How an operand comes to hand.
enum class Route : uint8_t {
  Unused,
  Direct,    // every rank has all of it
  InStep,    // it has the rows of the outputs, and the call looks a few rows each way
  Near,      // it has other rows, but each rank needs about its own
  Fetched,   // each rank gets a copy of the rows that it needs
  Gathered,  // every rank gets all of it, and keeps it
};

struct Operand {
  Route route = Route::Unused;
  Reach reach;
};

// The rows by which a call is dealt out.
struct Leader {
  uint32_t axis = ir::kMaxRank;
  int64_t rows = 1;
  Range box;          // those that have instances
  int64_t block = 1;  // positions for each

  Range positions(Range some) const { return ((some & box) - box.begin) * block; }
};

struct Call {
  const graph::Routine* routine;
  Way way = Way::Whole;
  Leader leader;
  Halo halo;                 // that it computes, besides its own rows
  bool can_wrap = true;      // its instances may reach around the ring
  bool is_exact = false;     // it runs no instance whose operands may be missing
  bool may_race = false;     // so rank 0's results are sent to the others
  std::optional<Tree> tree;  // for Way::Across, unless order makes no difference
  std::string_view detour;   // why it takes the general way, if it does
};

struct Need {
  uint32_t value;
  Halo had;
  Halo halo;
};

// Only its first call has operands that are fetched or gathered.
struct Superstep {
  uint32_t first;
  uint32_t end;
  std::vector<Need> halos;  // to be exchanged
  Halo depth;               // the most that it needs of any value
};

// The room around a rank's own rows, by the number of rows in all. It only grows, so the values
// that meet in a call have the same frame, and stay where they are from one superstep to the next.
using Margins = std::map<int64_t, Halo>;

struct Schedule {
  std::vector<Call> calls;        // by node
  std::vector<Operand> operands;  // by use
  std::vector<Superstep> supersteps;
  std::vector<Holding> holdings;  // afterwards, by value

  std::span<const Operand> operands_of(const graph::Node& node) const {
    return {operands.data() + node.first_use, node.routine->ports.size()};
  }
};

class Scheduler {
 public:
  Scheduler(const Team& team, Routines& routines) : team_(team), routines_(routines) {}

  Schedule schedule(const graph::Graph& graph, std::span<const Array> arrays);
  Halo margin(int64_t rows) const;

 private:
  Team team_;
  Routines& routines_;
  Reaches reaches_;
  Margins margins_;
};

}  // namespace freshet::split
