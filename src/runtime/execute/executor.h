// Replays a plan: finds each round's code, binds its memory and launches it.
#pragma once

#include <algorithm>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "runtime/execute/binder.h"
#include "runtime/execute/buffer_sorter.h"
#include "runtime/execute/programs.h"
#include "runtime/execute/room.h"
#include "runtime/execute/tape.h"

namespace freshet::runtime {

class Executor {
 public:
  Executor(backend::Device& device, Binder& binder, Programs& programs, Room& room, Store& store,
           Ledger& ledger);

  struct Options {
    std::span<const uint32_t> revived = {};  // the nodes that were recipes
    Tape* tape = nullptr;                    // receives the batches of unmerged calls
    bool is_tentative = false;               // the first failure ends it, and leaves no mark
  };

  // A call that fails marks its outputs and all that is computed from them; the rest goes on. One
  // of the revived becomes a recipe again instead. False if any failed.
  bool run(const plan::Plan& plan, const graph::Graph& graph, std::span<Value* const> values,
           const Options& options);
  // False if a launch failed. They can all be made again.
  bool run(const Tape& tape);
  // Why a call last became a recipe again.
  const std::string& why_put_back() const { return why_put_back_; }
  // The same, or why one was last marked.
  const std::string& last_failure() const {
    return why_marked_.empty() ? why_put_back_ : why_marked_;
  }

 private:
  using Tasks = std::span<const plan::Task>;

  struct Unbound {
    const plan::Task* task;
    plan::Operand* operands;
  };

  void run_together(Tasks tasks);
  void run_batch(Tasks tasks);
  void run_chain(Tasks tasks);
  void run_alone(const plan::Task& task);
  void run_merged(const plan::Task& task);
  void run_singly(const plan::Task& task);
  bool ends_turn(const plan::Task& task) const;
  bool run_prelude(const plan::Task& task);

  void describe(Tasks tasks);
  Merger merger_for(Tasks tasks);
  bool is_cached(const graph::Routine& routine, Tasks tasks);
  plan::Step step_of(const graph::Node& node, std::vector<plan::Operand>& operands) const;

  template <class Start>
  void launch(Tasks tasks, Start&& start);
  void count_reads(Tasks tasks);
  void bind();
  void bind_in_order(Tasks tasks);
  void keep_recipes(const plan::Task& task);
  backend::Order start(backend::Program& program, plan::Steps steps);
  void start_batch(backend::Program& program, Tasks tasks);
  void copy(const graph::Node& node);
  void count_merges();

  void retire(Tasks tasks);

  // In rehearsal.cpp.
  void begin_rehearsal(const plan::Task& task);
  void end_rehearsal(const plan::Task& task);
  // False if there was none.
  bool drop_rehearsal();

  // In recovery.cpp.
  void unbind(Tasks tasks);
  void recover(Tasks tasks, const std::exception& error);
  bool put_back(const plan::Task& task, const char* reason);
  bool reads_put_back_value(Tasks tasks) const;
  bool move_instead_of_copying(const graph::Node& node, const char* reason);
  bool give_up_recipes_in_the_way(const graph::Node& node, const char* reason);
  bool is_only_reader(const graph::Node& node, uint32_t value) const;
  void fail(Tasks tasks, const char* reason);
  void pass_on_marks(const graph::Node& node);

  const graph::Node& node_of(const plan::Task& task) const { return graph_->nodes[task.node]; }
  template <class Visit>
  void for_each_member(Tasks tasks, Visit&& visit) const {
    for (const plan::Task& task : tasks) {
      for (uint32_t member : plan_->members_of(task)) visit(graph_->nodes[member]);
    }
  }
  // Each value that the merged node does not store and that someone still holds, with its call.
  // Going backwards, a recipe holds its own inputs in time for them to get recipes too.
  template <class Visit>
  void for_each_unstored(const plan::Task& task, Visit&& visit) const {
    const std::span<const graph::Use> merged = graph_->uses_of(node_of(task));
    for (const uint32_t member : std::views::reverse(plan_->members_of(task))) {
      const graph::Node& node = graph_->nodes[member];
      for (const graph::Use& use : graph_->uses_of(node)) {
        if (use.makes_value() && values_[use.writes]->references > 1 &&
            std::ranges::count(merged, use.writes, &graph::Use::writes) == 0) {
          visit(*values_[use.writes], node);
        }
      }
    }
  }

  backend::Device& device_;
  backend::Traits traits_;
  double seconds_per_launch_;
  Binder& binder_;
  Programs& programs_;
  Room& room_;
  Store& store_;
  Ledger& ledger_;

  const plan::Plan* plan_ = nullptr;
  const graph::Graph* graph_ = nullptr;
  std::span<Value* const> values_;
  Options options_;
  std::string why_put_back_;
  std::string why_marked_;
  bool may_overlap_ = false;
  bool is_chain_ = false;  // the round
  bool has_failures_ = false;
  bool is_second_try_ = false;
  std::vector<Value*> rehearsed_;  // snapshots

  // Of the launch at hand.
  std::vector<plan::Step> steps_;
  std::vector<plan::Operand> operands_;
  std::vector<plan::Operand> spare_operands_;
  std::vector<const graph::Routine*> routines_;
  std::vector<const graph::Routine*> parts_;
  std::vector<Unbound> unbound_;  // the merged, and those with an operand that needs memory
  uint64_t stored_bytes_ = 0;
  Tasks described_;
  BufferSorter sorter_;
};

}  // namespace freshet::runtime
