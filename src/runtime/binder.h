// Gives the calls of a window their memory: what each reads, where each writes, and what is free
// again afterwards.
#pragma once

#include <span>
#include <vector>

#include "plan/dependence.h"
#include "runtime/value.h"

namespace freshet::runtime {

class Binder {
 public:
  Binder(backend::Device& device, Timeline& timeline, Store& store, Ledger& ledger);

  void begin(const plan::Window& window, std::span<Value* const> values,
             const plan::Dependences& dependences);

  // The call's operands as far as they are known without memory: enough to choose its code.
  void describe(const plan::Call& call, plan::Operand* operands) const;
  // Without any, there is no need to count reads or to release.
  bool has_dead_values() const { return has_dead_values_; }
  // Notes that a recorded call is about to read its inputs.
  void count_reads(const plan::Call& call);
  // Completes described operands. Throws Error.
  void bind(const plan::Call& call, plan::Operand* operands);
  // Queues the uploads that the bound calls are waiting for.
  void send_uploads();
  // After the launch: frees the host's copies of the values that moved or changed.
  void drop_host_copies();
  // Frees what a recorded call used, if nobody else wants it.
  void release(const plan::Call& call);

  // Whether, since the last time of asking, it queued work or let memory change hands. Either
  // orders launches in a way that the planner cannot see.
  bool take_disturbance();

  // Gives a value that is all zeros its memory.
  void materialise(Value& value);

 private:
  bool is_spent(uint32_t number) const {
    return reads_left_[number] == 0 && values_[number]->references == 1;
  }
  Address source(const plan::Call& call, const plan::Port& port, const plan::Access& access);
  Address destination(const plan::Call& call, uint32_t port);
  Address find_memory(const plan::Call& call, uint32_t port);
  void bring_to_device(Value& value);
  bool can_take_over(const plan::Call& call, uint32_t output, uint32_t number) const;

  backend::Device& device_;
  Timeline& timeline_;
  Store& store_;
  Ledger& ledger_;
  bool can_map_;

  const plan::Window* window_ = nullptr;
  std::span<Value* const> values_;
  std::vector<uint32_t> reads_left_;
  std::vector<backend::Piece> uploads_;
  std::vector<Value*> outdated_;
  bool has_dead_values_ = false;
  bool is_disturbed_ = false;
};

}  // namespace freshet::runtime
