// Running ahead of a host that waits for small results.
//
//   recorded:   relax, difference, highest                     the host waits
//   run:        [relax, difference, highest] x 8               one graph, and perhaps one launch
//
// At a wait, the graph and the calls that are expected after it run together, on *twins* of their
// values. The recorded graph stays as it is, and grows. While it agrees with what ran, its waits
// are answered from the twins, and once it has caught up its values take over their contents. If
// the host goes another way, the twins are dropped and the graph runs as it would have.
#pragma once

#include <span>
#include <vector>

#include "plan/plan.h"
#include "runtime/execute/forecast.h"

namespace freshet::runtime {

class Ahead {
 public:
  // Watches this graph, whose values are given by number.
  Ahead(Store& store, Ledger& ledger, const graph::Graph& graph, const std::vector<Value*>& values)
      : store_(store), ledger_(ledger), recorded_(graph), recorded_values_(values) {}

  bool is_ahead() const { return !twins_.empty(); }
  bool is_ahead_of(size_t calls) const {
    return is_ahead() && calls <= prospect_.graph.nodes.size();
  }

  // These take the pending value that the host is waiting for.

  // Notes the wait. False if the graph is none to learn from, or has left what ran.
  bool note_wait(const Value& awaited);
  // Makes the twins, if enough can be foreseen and earlier guesses have earned it.
  bool prepare(const Value& awaited);
  Value& twin_of(const Value& awaited) const { return *twins_[awaited.number]; }

  // What `prepare` made, for running. Each value has a reference for that.
  const graph::Graph& graph() const { return prospect_.graph; }
  std::vector<Value*>& values() { return twins_; }
  // Whether this plan gains more than is lost when the loop ends.
  bool would_gain(const plan::Plan& plan, bool are_waits_slow) const;
  void note_run();
  // In place of that.
  void give_up();
  void forget() { forecast_.forget(); }

  bool is_caught_up() const { return recorded_.nodes.size() == prospect_.graph.nodes.size(); }
  // Gives the recorded values what running the graph would have.
  void hand_over();
  // When the graph runs after all. If that is not for a noted wait, the loop is forgotten.
  void note_flush();

 private:
  bool can_run_twice(const Value& awaited) const;
  bool agrees(const Value& awaited) const;
  void release_twins();

  Store& store_;
  Ledger& ledger_;
  const graph::Graph& recorded_;
  const std::vector<Value*>& recorded_values_;

  Forecast forecast_;
  size_t noted_ = 0;  // of the recorded calls
  int rest_ = 0;      // waits until it next tries to span turns
  int credit_ = 0;    // in waits

  Prospect prospect_;
  std::vector<Value*> twins_;  // snapshots, or null; an input is its own twin
};

}  // namespace freshet::runtime
