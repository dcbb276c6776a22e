// From a graph to a plan: a function of the graph and of a device's estimates. The passes, in
// order:
//
//   draft        drops the calls that nobody can observe
//   expansion    replaces scans, sorts, histograms and compaction by calls
//   inlining     recomputes producers inside scaled gathers
//   lifting      makes whole maps of writes through domains
//   in_place     lets the other partial writes keep their memory
//   widths       builds the width of short rows into the loops along them
//   recomputing  computes cheap values again after a total, so that they need not be stored
//   dependence   finds each call's edges, and how far they reach
//   rows         joins partial reductions with the users of their results
//   clusters     groups the calls whose edges are all short
//   runs, cut    cut a cluster into maps and sweeps, at the period of its loop
//   legs         lets a sweep stretch coarse inputs, and take restrictions along
//   forwarding   lets a sweep take its borders from the first value that had them
//   fusion       wires each run into one node
//   rounds       orders the launches, and batches the small ones
//   chains       joins small launches that follow each other
#pragma once

#include <optional>

#include "plan/chains.h"
#include "plan/clusters.h"
#include "plan/ends.h"
#include "plan/fusion.h"
#include "plan/in_place.h"
#include "plan/inlining.h"
#include "plan/legs.h"
#include "plan/lifting.h"
#include "plan/rounds.h"
#include "plan/rows.h"
#include "plan/runs.h"
#include "plan/widths.h"

namespace freshet::plan {

// What the planner knows of a device.
struct Target {
  uint32_t max_operands;
  uint32_t max_scalar_bytes;
  Estimate estimate;
  bool merges = true;     // or else each call is a launch
  bool explains = false;  // plans list their separations
};

// Takes time linear in the graph. Its routines must outlive its plans.
class Planner {
 public:
  explicit Planner(Target target);

  const Target& target() const { return target_; }
  void make(const graph::Graph& recorded, Plan& plan);
  // Ends the life of merged routines that were never used, and so of all plans, if there are many.
  bool trim();

 private:
  void divide(std::span<const uint32_t> cluster);
  bool add_leg(std::span<const uint32_t> calls, const Run& run);
  bool add_run(std::span<const uint32_t> calls, const Run& run);
  void add_alone(uint32_t call);
  Task task_of(std::span<const uint32_t> calls);
  void weigh(Task& task, const Run& run);
  void count_readers();
  void explain();

  Target target_;
  Costs costs_;
  Forms forms_;
  Legs legs_{forms_, costs_};
  Draft draft_;
  Inlining inlining_;
  Lifting lifting_;
  InPlace in_place_;
  Widths widths_{costs_};
  Dependences dependences_{forms_};
  Clusters clusters_;
  Runs runs_{forms_, costs_};
  Fusion fusion_;
  Rows rows_{forms_, costs_, fusion_, target_.max_operands};
  Ends ends_;
  Rounds rounds_;
  Chains chains_{costs_};

  struct Placement {
    uint32_t first_call = kNone;    // of its task
    Obstacle cut = Obstacle::None;  // why its task ended before its cluster did
  };
  std::vector<Placement> placements_;  // by call
  std::vector<uint32_t> unplaced_;     // of a cluster
};

}  // namespace freshet::plan
