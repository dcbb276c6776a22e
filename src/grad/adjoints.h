// The adjoints of a program's values on the way back. One that nothing has reached takes no memory
// and no work, and what can wait is put off so that it does not end a sweep.
#pragma once

#include <array>

#include "grad/activity.h"
#include "grad/pullback.h"

namespace freshet::grad {

class Adjoints {
 public:
  struct Entry {
    Held held;
    // Boxes that a later step overwrote, and so are to be zeros. Mostly nobody reads them again.
    std::vector<ir::Box> holes;

    void add_hole(const ir::Box& box);
  };
  // A stream that a call may write a box of.
  struct Receiver {
    Part part;
    bool accumulates;  // it has something already
  };

  Adjoints(const Activity& activity, Machine& machine, std::span<const End> sources);

  bool has(uint32_t value) const { return entries_.contains(value) || waiting_.contains(value); }
  void add(uint32_t value, const ir::Box& box, const Held& from, const ir::Box& from_box);
  // All of another value's, from which this one is made.
  void pass(uint32_t value, Entry entry);
  Receiver receiver(uint32_t value, const ir::Box& box);

  // For a temporary of a pullback. Where all of it is summed, as for a Scalar, the steps of a loop
  // add to one temporary, which is spread when the adjoint is wanted.
  struct Terms {
    std::shared_ptr<const Pullback::Temporary> temporary;
    ir::Box box;  // of the value
    Held held;
    // Of the call, for weights. Such terms never wait.
    std::vector<Part> operands = {};
    std::span<const uint64_t> scalars = {};
  };
  // Those that wait for this temporary, if any do.
  Held resume(uint32_t value, const Terms& terms);
  void add(uint32_t value, Terms terms);

  // Once it is complete. Its holes are filled where they overlap these operands of its step.
  Entry take(uint32_t value, std::span<const Operand> operands);
  // With none left.
  Entry take(uint32_t value) {
    return take(value, std::array{Operand{kNone, value, form_of(value).whole()}});
  }
  Held of_source(uint32_t value);
  // So that their sums may fuse with what has made them.
  void spread_all();
  // Ends the graph.
  void store();

 private:
  const Form& form_of(uint32_t value) const { return activity_.program().values[value].form; }
  void fill_holes(uint32_t value, Entry& entry, const ir::Box& box);
  void spread(uint32_t value, const Terms& terms);

  const Activity& activity_;
  Machine& machine_;
  std::unordered_map<uint32_t, Entry> entries_;
  std::unordered_map<uint32_t, std::vector<Terms>> waiting_;
  Kept sources_;  // null until it is taken
};

}  // namespace freshet::grad
