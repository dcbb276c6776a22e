// Carries out the exchanges of a rank's graph.
//
// What is sent or received is staged in memory that the device copies quickly, which on a GPU is
// pinned. So packing only queues copies, and the device can go on with other calls meanwhile.
#pragma once

#include <span>
#include <vector>

#include "runtime/execute/queue.h"
#include "runtime/ranks/world.h"
#include "split/rank_graph.h"

namespace freshet::runtime {

// All of it throws backend::Error.
class Exchanger {
 public:
  Exchanger(World& world, backend::Device& device, Timeline& timeline, Store& store, Queue& queue,
            Ledger& ledger);

  // The values are the graph's, by number. Others may be packed and delivered in between, if they
  // send nothing.
  void pack(const split::Exchange& exchange, std::span<Value* const> values);
  void deliver(const split::Exchange& exchange, std::span<Value* const> values);

  // Runs whatever it takes for the value to be in the device's memory.
  void bring_to_device(Value& value);

 private:
  template <class Work>
  void with_room(Work&& work);
  void bring_to_device(std::span<const split::Span> spans, std::span<Value* const> values);
  Value* new_staging(uint64_t bytes);
  std::byte* pointer_to(const Value& staging) const;
  backend::Address address_of(const Value& staging) const;
  void note_filled(Value& value);
  void communicate(const split::Exchange& exchange, std::span<Value* const> values);

  World& world_;
  backend::Device& device_;
  Timeline& timeline_;
  Store& store_;
  Queue& queue_;
  Ledger& ledger_;
  backend::Place staging_place_;

  Value* outbox_ = nullptr;
  std::vector<uint64_t> offsets_;  // in that, by send
};

}  // namespace freshet::runtime
