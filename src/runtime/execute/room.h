// Finds memory on a device that has run out, mostly at the cost of what only recipes hold.
#pragma once

#include <memory>

#include "runtime/memory/value.h"

namespace freshet::runtime {

class Queue;

// A graph may be running, but none of its calls may be bound.
class Room {
 public:
  Room(backend::Device& device, Timeline& timeline, Store& store, Ledger& ledger);
  ~Room();

  // Frees all that it can without losing anything. False if that was nothing.
  bool make();
  // If only recipes and the graph hold the value: fails those recipes, and returns true.
  bool give_up_recipes_of(Value& value, const char* reason);

 private:
  void move_inputs_to_host();
  void move_to_host(Value& value);
  void store_recipes();

  backend::Device& device_;
  Timeline& timeline_;
  Store& store_;
  Ledger& ledger_;
  std::unique_ptr<Queue> side_queue_;  // for work in the middle of a graph
};

}  // namespace freshet::runtime
