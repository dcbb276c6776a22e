// The calls of a program that runs on ranks, as it made them, until they are split (runtime/ranks).
#pragma once

#include <span>
#include <vector>

#include "runtime/memory/spread.h"
#include "runtime/memory/value.h"

namespace freshet::runtime {

class Window {
 public:
  // As Queue::record.
  std::byte* record(const graph::Routine& routine, const plan::Shape& space,
                    std::span<const Binding> bindings);

  // Neither depends on anything but the calls.
  bool is_full() const { return is_urgent_ || graph.nodes.size() >= end_; }
  bool owes(const Value& value) const {
    return value.window_number != graph::kNone && is_made_[value.window_number];
  }

  // Hands over the graph, and its values with a reference each.
  graph::Graph close(std::vector<Value*>& its_values);

  graph::Graph graph;  // without fates
  std::vector<Value*> values;

 private:
  static constexpr size_t kUsualCalls = 960;

  uint32_t number(Value& value);

  std::vector<bool> is_made_;  // by value
  size_t end_ = kUsualCalls;
  bool is_urgent_ = false;
};

}  // namespace freshet::runtime
