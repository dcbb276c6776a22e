// The state with which each trip of a loop started, from the last trip to the first.
//
// An instance has a small stack of earlier states in local arrays, and runs forwards from its top.
// While the trips that are left fit, it pushes each, and until then it pushes the one halfway. So a
// short loop runs once more, and one of n trips about log(n) / 2 times. Counters are computed
// instead. Where the way back needs nothing else, as in a sum, simplifying drops all the rest.
#pragma once

#include <set>

#include "grad/reverser.h"

namespace freshet::grad {

// The local arrays that an instruction stores to, or also loads.
std::set<uint32_t> arrays_within(const ir::Instr& instr, bool counts_loads);

class Reverser::Trips {
 public:
  // The local arrays must be as the loop found them.
  Trips(Reverser& reverser, const ir::Instr& loop, ir::Value count);

  ir::Value count() const { return count_; }
  // These bind the loop's params and set the arrays. The first trip that does not come to its end
  // is entered first. For the others `depth`, which starts as 0, is that of the stack's top.
  void enter_last();
  ir::Value enter(ir::Value trip, ir::Value depth);

 private:
  struct Stack {
    uint32_t of;  // the index of a param, or an array
    uint32_t array;
  };

  ir::Values advanced(ir::Values state, ir::Value trips);
  void start(ir::Values state, ir::Value trip);
  void push(const ir::Values& state, ir::Value trip, ir::Value depth);
  ir::Values top(ir::Value depth);
  void move_arrays(ir::Value depth, bool is_pushed);
  ir::Value number(int64_t value) { return b_.integer(ir::Type::I32, value); }

  Reverser& reverser_;
  ir::Builder& b_;
  const ir::Block& body_;
  ir::Values first_;
  ir::Values steps_;  // of the params that are counters
  ir::Value count_;
  uint32_t slots_;
  uint32_t trips_;  // the array that has the number of each trip on the stack
  std::vector<Stack> params_;
  std::vector<Stack> arrays_;
};

}  // namespace freshet::grad
