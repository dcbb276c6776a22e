// What a tape has recorded: steps over numbered values, as in a graph, but kept after they have
// run.
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "grad/machine.h"
#include "graph/graph.h"

namespace freshet::grad {

using graph::kNone;

struct Version {
  Form form;
  // Unless it is of numbers or vectors, only a kernel that uses it tells.
  const ir::Layout* layout = nullptr;
  uint32_t step = kNone;  // that makes it; none for one that the tape found
  // For data from the host: how many leaks came before it.
  uint32_t leaks = 0;
  bool is_layout_guessed = false;  // from a kernel that reads it, perhaps only in part
};

// A write to part of a value also reads it.
struct Operand {
  uint32_t reads = kNone;
  uint32_t writes = kNone;
  ir::Box box;
};

// A user's own derivative of some steps. Each function is given the derivatives on one side, which
// are never null, and returns those on the other, which may be.
struct Rule {
  using Function =
      std::function<std::vector<Held>(Machine& machine, std::span<const Held> inputs,
                                      std::span<const Held> outputs, std::span<const Held> given)>;

  size_t inputs;
  Function backward;
  Function forward;
  uint32_t first_step;  // of those that it stands for
};

struct Step {
  enum class Kind : uint8_t {
    Call,        // by port
    Copy,        // (from, to)
    Reshape,     // (from, to)
    Sum,         // (terms, sums): a call of `summing`
    RunningSum,  // (items, sums): a call of a collective
    Graft,       // (from, to[, other]): a copy with the derivative of another value, or with none
    Custom,      // (inputs..., outputs...): each output is a copy of the box that it reads
    Loan,        // (value, others...): the host may have changed it, knowing those
  };

  Kind kind;
  Code* code = nullptr;
  ir::Shape space;
  std::vector<Operand> operands;
  std::vector<uint64_t> scalars;
  // A step that repeats the kernel of an earlier one begins the next turn of the host's loop.
  uint32_t turn = 0;
  uint32_t leaks = 0;         // that came before it
  bool is_constant = false;   // it is there for its values, and others stand in for its derivative
  bool is_exclusive = false;  // of a running sum
  std::shared_ptr<const Rule> rule;
  // Where the host made a collective or a rule, which have no line of their own. The runtime gives
  // these numbers, and 0 is nowhere.
  uint32_t site = 0;

  bool can_be_replayed() const {
    return kind != Kind::Loan && (code == nullptr || code->is_repeatable());
  }
};

// A value has reached the host, and what that does with it is not on the tape.
struct Leak {
  uint32_t value;
  std::string how;  // "it was written to the host"
  bool is_sure;     // to cut the gradient, whether or not anything comes back
};

struct Program {
  std::vector<Version> values;
  std::vector<Step> steps;
  std::vector<Leak> leaks;

  uint32_t add_value(const Form& form, const ir::Layout* layout) {
    values.push_back({form, layout});
    return values.size() - 1;
  }
  bool is_whole(uint32_t value, const ir::Box& box) const {
    return box.shape.is_congruent(values[value].form.shape);
  }
  // Whether its contents must be kept, since no step can make them again.
  bool is_pinned(uint32_t value) const {
    return values[value].step == kNone || !steps[values[value].step].can_be_replayed();
  }
};

// The contents of those values that are at hand.
using Kept = std::unordered_map<uint32_t, Held>;

// A value, or a box of one, with a derivative if there is one.
struct End {
  uint32_t value;  // none stands for one that the tape knows nothing of
  ir::Box box;
  Held derivative;
};

}  // namespace freshet::grad
