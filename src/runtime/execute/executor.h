// Carries out a plan: finds each round's code, binds its memory and launches it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "plan/planner.h"
#include "runtime/execute/binder.h"
#include "runtime/execute/buffer_sorter.h"
#include "runtime/execute/programs.h"
#include "runtime/execute/room.h"

namespace freshet::runtime {

class Executor {
 public:
  Executor(backend::Device& device, Binder& binder, Programs& programs, Room& room, Store& store,
           Ledger& ledger);

  // A call that fails marks its outputs and all that is computed from them; the rest goes on. One
  // of the `revived`, which were recipes, becomes a recipe again instead.
  void run(const plan::Window& window, std::span<Value* const> values, const plan::Plan& plan,
           std::span<const uint32_t> revived);
  // Why that last happened.
  const std::string& why_put_back() const { return why_put_back_; }

 private:
  using Tasks = std::span<const plan::Task>;

  struct Unbound {
    const plan::Task* task;
    plan::Operand* operands;
  };

  void run_together(Tasks tasks);
  void run_batch(Tasks tasks);
  void run_alone(const plan::Task& task);
  void run_singly(const plan::Task& task);

  void describe(Tasks tasks);
  Merger merger_for(Tasks tasks);
  bool spares_wide_temporary(const plan::Task& task) const;
  bool is_cached(const plan::Routine& routine, Tasks tasks);

  template <class Start>
  void launch(Tasks tasks, Start&& start);
  void count_reads(Tasks tasks);
  void bind();
  void keep_recipes(const plan::Task& task);
  void start(backend::Program& program, plan::Steps steps);
  void start_batch(backend::Program& program, Tasks tasks);
  void copy(const plan::Call& call);

  void retire(Tasks tasks);

  // In recovery.cpp.
  void unbind(Tasks tasks);
  void recover(Tasks tasks, const std::exception& error);
  bool put_back(const plan::Task& task, const char* reason);
  bool reads_put_back_value(Tasks tasks) const;
  bool move_instead_of_copying(const plan::Call& call, const char* reason);
  void fail(Tasks tasks, const char* reason);
  void pass_on_marks(const plan::Call& call);

  const plan::Call& call_of(const plan::Task& task) const { return window_->calls[task.call]; }
  bool is_merged(const plan::Task& task) const {
    return task.call != plan_->members[task.first_member];
  }
  template <class Visit>
  void for_each_member(Tasks tasks, Visit&& visit) const {
    for (const plan::Task& task : tasks) {
      for (uint32_t member : plan_->members_of(task)) visit(window_->calls[member]);
    }
  }

  backend::Device& device_;
  backend::Traits traits_;
  Binder& binder_;
  Programs& programs_;
  Room& room_;
  Store& store_;
  Ledger& ledger_;

  const plan::Window* window_ = nullptr;
  std::span<Value* const> values_;
  const plan::Plan* plan_ = nullptr;
  std::span<const uint32_t> revived_;
  std::string why_put_back_;
  bool may_overlap_ = false;
  bool has_failures_ = false;
  bool is_second_try_ = false;

  // Of the launch at hand.
  std::vector<plan::Step> steps_;
  std::vector<plan::Operand> operands_;
  std::vector<const plan::Routine*> routines_;
  std::vector<const plan::Routine*> parts_;
  std::vector<Unbound> unbound_;
  uint64_t resident_bytes_ = 0;
  Tasks described_;
  BufferSorter sorter_;
};

}  // namespace freshet::runtime
