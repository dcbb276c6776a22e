// A stretch of calls, kept so that they can be run again.
//
// Values never change, so it is enough to hold on to those that the calls read and did not make:
// the checkpoint. All the rest can be computed from that, with the same bits.
#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/execute/queue.h"
#include "runtime/nan/anatomy.h"

namespace freshet::runtime::nan {

// Runs under the engine's lock.
class Journal {
 public:
  // Values go by their numbers here.
  struct Use {
    uint32_t reads = graph::kNone;
    uint32_t writes = graph::kNone;
    std::optional<graph::View> view;
  };
  struct Call {
    const graph::Routine* routine;
    const Anatomy* anatomy;
    plan::Shape space;
    uint64_t number;  // among all of its device's calls, from 1
    uint64_t turn;    // among its kernel's
    std::vector<Use> uses = {};
    std::vector<uint64_t> scalars = {};

    const std::byte* scalar_block() const {
      return reinterpret_cast<const std::byte*>(scalars.data());
    }
    graph::View view_of(const Use& use) const {
      return use.view.value_or(graph::View::of_all(space));
    }
  };
  struct Slot {
    plan::Shape shape;
    uint32_t element_bytes;
    size_t last_user;       // in `calls`
    Value* kept = nullptr;  // a snapshot, if it is in the checkpoint
  };

  Journal(Queue& queue, Store& store, Ledger& ledger)
      : queue_(queue), store_(store), ledger_(ledger) {}
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  // Around the recording of a call.
  void begin(Call call, std::span<const Binding> bindings);
  void end(std::span<const Binding> bindings, const std::byte* scalars);
  // There will be no more calls.
  void close();

  uint64_t checkpoint_bytes() const { return checkpoint_bytes_; }
  uint64_t largest_bytes() const { return largest_bytes_; }  // of its values

  std::vector<Call> calls;
  std::vector<Slot> slots;

 private:
  uint32_t add_slot(const Value& value);
  uint32_t keep(Value& value);
  uint32_t number_of_input(Value& value);
  void forget(Value* value);
  void forget_the_spent();

  Queue& queue_;
  Store& store_;
  Ledger& ledger_;
  // It has a snapshot of each, or they might change or come back as other values.
  std::unordered_map<Value*, uint32_t> numbers_;
  std::vector<Value*> large_results_;  // some of those
  uint64_t checkpoint_bytes_ = 0;
  uint64_t largest_bytes_ = 0;
};

// Makes a journal's calls again, on values of its own.
class Rerun {
 public:
  Rerun(const Journal& journal, Queue& queue, Store& store);
  Rerun(const Rerun&) = delete;
  Rerun& operator=(const Rerun&) = delete;
  ~Rerun();

  // Records the next call. Its values last until the one after it is recorded.
  void step();
  // Not a recipe, until the graph next runs.
  Value& operator[](uint32_t slot);

 private:
  Value& held(uint32_t slot);

  const Journal& journal_;
  Queue& queue_;
  Store& store_;
  std::vector<Value*> own_;  // by slot
  size_t next_ = 0;
};

}  // namespace freshet::runtime::nan
