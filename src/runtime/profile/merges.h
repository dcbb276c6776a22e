// Says why calls that feed each other did not share a launch.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "plan/plan.h"
#include "runtime/memory/value.h"
#include "runtime/profile/absence.h"
#include "runtime/profile/record.h"

namespace freshet::runtime::profile {

// Runs under the engine's lock.
class Merges {
 public:
  explicit Merges(Record& record) : record_(record) {}

  // For every call that joins the graph.
  void note_recorded(const graph::Routine& routine);
  // The calls of a merged task will run singly.
  void note_passed_over(const graph::Graph& graph, std::span<const uint32_t> calls,
                        Absence absence);
  // The graph has run, and still holds its values.
  void note_run(const plan::Plan& plan, const graph::Graph& graph, std::span<Value* const> values,
                bool was_full);
  // In place of that, where calls run ahead: for the plan that runs, and once the recorded graph
  // has taken over its results.
  void note_separations(const plan::Plan& plan, const graph::Graph& graph);
  void note_run_ahead(const graph::Graph& graph, std::span<Value* const> values);
  // The program ends, and the graph will never run.
  void note_abandoned();

 private:
  struct Reason {
    std::string_view text;
    Site site;  // of what the text ends with
    std::string_view rest;
    std::string_view cure;  // if there is one
  };
  // A result that no later graph has read yet.
  struct Result {
    const graph::Routine* producer;
    plan::Shape space;
    Epoch written;
    Reason ending;  // of its graph
  };

  static Reason ending_of(bool was_full);
  void note_results(const graph::Graph& graph, std::span<Value* const> values, uint32_t call,
                    const Reason& ending);
  void count_dropped(size_t calls);
  void explain_inputs(const graph::Graph& graph, std::span<Value* const> values, uint32_t call);
  void advise(const graph::Routine& earlier, const graph::Graph& graph, uint32_t later,
              const Reason& reason);

  Record& record_;
  std::vector<Site> sites_;  // by call
  std::unordered_map<const graph::Routine*, uint32_t> calls_seen_;
  std::unordered_map<const Value*, Result> results_;
};

}  // namespace freshet::runtime::profile
