// Gives the calls of a window their memory: what each reads, where each writes, and what is free
// again afterwards.
#pragma once

#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "plan/dependence.h"
#include "runtime/memory/value.h"

namespace freshet::runtime {

class Binder {
 public:
  Binder(backend::Device& device, Timeline& timeline, Store& store, Ledger& ledger);

  void begin(const plan::Window& window, std::span<Value* const> values,
             const plan::Dependences& dependences);

  // The call's operands as far as they are known without memory: enough to choose its code.
  void describe(const plan::Call& call, plan::Operand* operands) const;
  // Describes and binds in one go, if every operand is a whole value that is already where it
  // should be. Then it adds the size of the outputs to `stored`, and has changed nothing that
  // matters.
  bool bind_resident(const plan::Call& call, plan::Operand* operands, uint64_t& stored) const;
  // Without any, there is no need to count reads or to release.
  bool has_dead_values() const { return window_->has_dead_values; }
  // Notes that a recorded call is about to read its inputs.
  void count_reads(const plan::Call& call);
  void uncount_reads(const plan::Call& call);
  // Completes described operands. Throws Error.
  void bind(const plan::Call& call, plan::Operand* operands);
  // Queues the uploads that the bound calls are waiting for.
  void send_uploads();
  // After the launch: frees the host's copies of the values that moved or changed.
  void commit();
  // In place of the launch: the inputs of the bound calls have their contents as before.
  void roll_back();
  // Frees what a recorded call used, if nobody else wants it.
  void release(const plan::Call& call);

  // Whether, since the last time of asking, it queued work or let memory change hands. Either
  // orders launches in a way that the planner cannot see.
  bool take_disturbance();

  // Gives a value that is all zeros its memory.
  void materialise(Value& value);
  void bring_to_device(Value& value);

 private:
  bool is_spent(uint32_t number) const {
    return values_[number]->references == 1 && reads_left_[number] == 0;
  }
  Address source(const plan::Call& call, const plan::Port& port, const plan::Access& access);
  Address destination(const plan::Call& call, uint32_t port);
  Address find_memory(const plan::Call& call, uint32_t port);
  bool can_take_over(const plan::Call& call, uint32_t output, uint32_t number) const;
  void hand_over(Value& from, Value& to);

  backend::Device& device_;
  Timeline& timeline_;
  Store& store_;
  Ledger& ledger_;
  bool can_map_;

  const plan::Window* window_ = nullptr;
  std::span<Value* const> values_;
  std::vector<uint32_t> reads_left_;

  // Of the launch at hand.
  std::vector<backend::Piece> uploads_;
  std::vector<Value*> uploading_;
  std::vector<std::pair<Value*, Value*>> handovers_;
  std::vector<Value*> outdated_;

  bool is_disturbed_ = false;
};

inline bool Binder::bind_resident(const plan::Call& call, plan::Operand* operands,
                                  uint64_t& stored) const {
  const Epoch now = timeline_.now();
  uint64_t bytes = 0;
  for (const plan::Access& access : window_->accesses_of(call)) {
    const bool writes = access.writes != plan::kNone;
    if (access.box != plan::kNone) return false;
    Value& value = *values_[writes ? access.writes : access.reads];
    const plan::Shape& shape = access.is_congruent ? call.space : value.shape;
    if (value.device.buffer == nullptr || shape.rank != call.space.rank) return false;
    if (writes) {
      if (value.is_on_host) return false;
      value.written = now;
      bytes += value.bytes;
    }
    value.used = now;
    plan::Operand& operand = *operands++;
    operand.first = value.device;
    operand.shape = shape;
    std::memcpy(&operand.enclosing, &shape.extents, sizeof operand.enclosing);
  }
  stored += bytes;
  return true;
}

}  // namespace freshet::runtime
