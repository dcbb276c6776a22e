// Gives the nodes of a plan their memory: what each reads, where each writes, and what is free
// again afterwards.
#pragma once

#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "plan/plan.h"
#include "runtime/memory/value.h"

namespace freshet::runtime {

class Binder {
 public:
  Binder(backend::Device& device, Timeline& timeline, Store& store, Ledger& ledger);

  // `readers` is the plan's, and is empty if no value is dead or read after it is made.
  void begin(const graph::Graph& graph, std::span<Value* const> values,
             std::span<const uint32_t> readers);

  // The node's operands, as far as is enough to choose its code. Those that are where they should
  // be have their address, and if that is all of them it returns true. Adds the size of the outputs
  // to `stored`, and changes nothing that matters.
  bool describe(const graph::Node& node, plan::Operand* operands, uint64_t& stored) const;
  // Completes described operands. Throws Error.
  void bind(const graph::Node& node, plan::Operand* operands);

  // Without any, there is no need to count reads or to release.
  bool has_readers() const { return !reads_left_.empty(); }
  // Notes that a recorded call is about to read its inputs.
  void count_reads(const graph::Node& node);
  void uncount_reads(const graph::Node& node);
  // Queues the uploads that the bound nodes are waiting for.
  void send_uploads();
  // After the launch: frees the host's copies of the values that moved or changed.
  void commit();
  // In place of the launch: the inputs of the bound nodes have their contents as before.
  void roll_back();
  // Frees what a recorded call used, if nobody else wants it.
  void release(const graph::Node& node);
  void free_if_spent(uint32_t number);
  void free(Value& value);

  // Whether, since the last time of asking, it queued work or let memory change hands. Either
  // orders launches in a way that the planner cannot see.
  bool take_disturbance();

  // Gives a value that is all zeros its memory.
  void materialise(Value& value);
  void bring_to_device(Value& value);

 private:
  bool is_spent(uint32_t number) const {
    return values_[number]->references == 1 && has_readers() && reads_left_[number] == 0;
  }
  static void narrow(plan::Operand& operand, const graph::View& view, uint32_t element_bytes);
  Address source(const graph::Node& node, uint32_t port);
  Address destination(const graph::Node& node, uint32_t port);
  Address in_host_memory(Value& value, ir::Role role);
  bool can_take_over(const graph::Node& node, uint32_t output, uint32_t number) const;
  void hand_over(Value& from, Value& to);

  backend::Device& device_;
  Timeline& timeline_;
  Store& store_;
  Ledger& ledger_;
  bool can_map_;
  // Stands for a buffer until there is one. Blocks are aligned, so this changes no variant.
  mutable backend::Buffer placeholder_;

  const graph::Graph* graph_ = nullptr;
  std::span<Value* const> values_;
  std::vector<uint32_t> reads_left_;

  // Of the launch at hand.
  std::vector<backend::Piece> uploads_;
  std::vector<Value*> uploading_;
  std::vector<std::pair<Value*, Value*>> handovers_;
  std::vector<Value*> outdated_;

  bool is_disturbed_ = false;
};

inline bool Binder::describe(const graph::Node& node, plan::Operand* operands,
                             uint64_t& stored) const {
  // In locals, since any store to an operand might otherwise change them.
  const Epoch now = timeline_.now();
  const std::span<Value* const> values = values_;
  bool is_complete = true;
  for (const graph::Use& use : graph_->uses_of(node)) {
    plan::Operand& operand = *operands++;
    operand.shape = node.space;
    std::memcpy(&operand.enclosing, &node.space.extents, sizeof operand.enclosing);
    const bool writes = use.writes != graph::kNone;
    const uint32_t number = writes ? use.writes : use.reads;
    if (number == graph::kNone) [[unlikely]] {
      operand.first = {};
      if (use.view != graph::kNone) narrow(operand, graph_->views[use.view], 0);
      continue;
    }
    prefetch_ahead(values, number);
    Value& value = *values[number];
    if (value.device.buffer != nullptr && !(writes && value.is_on_host)) [[likely]] {
      operand.first = value.device;
      value.used = now;
      if (writes) value.written = now;
    } else {
      operand.first = {&placeholder_};
      is_complete = false;
    }
    if (use.view != graph::kNone) [[unlikely]] {
      narrow(operand, graph_->views[use.view], value.element_bytes);
      if (writes) stored += operand.shape.count() * value.element_bytes;
    } else if (writes) {
      stored += value.bytes;
    }
  }
  return is_complete;
}

}  // namespace freshet::runtime
