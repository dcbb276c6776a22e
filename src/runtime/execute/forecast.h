// Predicts the calls of a loop that waits for small results, from its last two turns. A call is
// predictable if its scalars have stayed the same, and each value that it reads either has too, or
// was made just as many calls earlier. Nothing but speed depends on a prediction coming true.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "runtime/memory/value.h"

namespace freshet::runtime {

// A graph, and the calls that are expected to follow it.
struct Prospect {
  struct Slot {
    Value* value;  // null if a call in the prospect makes it
    plan::Shape shape;
    uint32_t element_bytes;
    bool is_awaited = false;
    bool is_read_later = false;
    Epoch written = 0;  // of `value`, once the prospect has run; the end of a loan changes it
  };

  graph::Graph graph;
  std::vector<Slot> slots;  // by value
  uint32_t waits = 0;
  bool spans_turns = false;
};

class Forecast {
 public:
  static constexpr size_t kMaxPeriod = 32;

  // The graph's calls from `first` on, the last of which makes the value that is waited for.
  void note(const graph::Graph& graph, std::span<Value* const> values, size_t first,
            uint32_t awaited);
  void forget() { known_ = 0; }

  // Continues the graph that was last noted, whole, up to a later wait. False if it sees none.
  bool extend(const graph::Graph& graph, std::span<Value* const> values, bool may_span_turns,
              Prospect& prospect);

 private:
  // A value's `origin` is its call's number times this, plus its port.
  static constexpr uint64_t kPorts = 256;

  struct Seen {
    Value* value = nullptr;
    uint64_t origin = 0;
  };
  struct Operand {
    Seen read;
    Seen written;
    std::optional<graph::View> view;
    plan::Shape shape;
    uint32_t element_bytes = 0;
    bool is_awaited = false;
  };
  struct Call {
    const graph::Routine* routine = nullptr;
    plan::Shape space;
    std::vector<Operand> operands;
    std::vector<uint64_t> scalars;
    bool is_awaited = false;

    bool is_like(const Call& other) const;
  };

  const Call& call(uint64_t number) const { return calls_[number % calls_.size()]; }
  // The latest noted call at the same place in the loop as this coming one.
  uint64_t model_for(uint64_t number) const { return next_ - period_ + (number - next_) % period_; }
  size_t find_period() const;
  std::optional<uint64_t> origin_read(uint64_t number, size_t port) const;
  bool builds_on_last_turn() const;
  size_t predictable_calls(size_t most) const;
  uint32_t slot_read(uint64_t number, size_t port, Prospect& prospect);
  bool add_call(uint64_t number, Prospect& prospect);

  std::array<Call, 4 * kMaxPeriod> calls_;
  uint64_t next_ = calls_.size();  // the number of the next call
  size_t known_ = 0;               // how many before it
  uint64_t strangers_ = 0;         // values that no noted call made
  size_t period_ = 0;
  std::vector<uint64_t> origins_;  // of the prospect's values
};

}  // namespace freshet::runtime
