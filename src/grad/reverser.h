// Reverse mode within one instance: runs a block forwards, and then passes adjoints back through
// it.
//
// Nothing is taped. The way back into a branch or a trip of a loop runs that forwards again, from
// the local arrays as they were. So a loop may make any number of trips: see trips.h.
#pragma once

#include <map>
#include <span>

#include "grad/calculus.h"
#include "grad/variation.h"
#include "ir/rewriter.h"

namespace freshet::grad {

// A subclass says what becomes of the accesses to parameters, in both directions.
class Reverser : public ir::Rewriter {
 public:
  Reverser(const ir::Kernel& source, ir::Builder& builder, const Variation& variation);

 protected:
  void reverse_body();
  // On the way back, for each access to a parameter.
  virtual void pull_access(const ir::Instr& instr) = 0;

  // It has an adjoint as a value of the source has, which sums over branches and trips.
  ir::Value new_accumulator(ir::Type type) { return {next_accumulator_++, type}; }
  void give(ir::Value to, ir::Value adjoint);
  // None if it was given nothing.
  ir::Value take(ir::Value from);

  const Variation& variation() const { return variation_; }
  Calculus& calculus() { return calculus_; }

 private:
  using Instrs = std::span<const ir::Instr>;
  using Adjoints = std::map<uint32_t, ir::Value>;  // by id
  using Work = std::function<void()>;

  // What the way back needs to enter an If or a Loop again.
  struct Entry {
    std::map<uint32_t, uint32_t> saved_arrays;  // the copy of each that may change meanwhile
    ir::Value trips;                            // that came to their end
  };
  class Trips;

  // Of the first `count`. Between the two directions, `seed` gives the adjoints of what they yield.
  void reverse(Instrs instrs, const Work& seed, size_t count = SIZE_MAX);
  void run_forwards(Instrs instrs, Instrs with_later);
  void pull(const ir::Instr& instr);
  void pull_arithmetic(const ir::Instr& instr);
  void pull_array_access(const ir::Instr& instr);
  void pull_control(const ir::Instr& instr);
  void reverse_branch(ir::Value condition, const Work& then, const Work& otherwise);
  void reverse_last_trip(Instrs rest, const ir::Values& adjoints);
  // Takes the adjoints of the values that the last trip started with.
  void reverse_trips(const ir::Instr& loop, Trips& trips);
  ir::Values run_counting(const ir::Instr& loop, ir::Value& trips);

  // What `work` gives to values from outside it.
  Adjoints apart(const Work& work);
  void give_each(std::span<const ir::Value> to, const ir::Values& adjoints);
  void append(const ir::Instr& instr);
  void for_each_index(uint32_t length, const std::function<void(ir::Value)>& visit);
  void copy_array(uint32_t from, uint32_t to);

  const Variation& variation_;
  Calculus calculus_;
  Adjoints adjoints_;
  uint32_t next_accumulator_;
  std::map<uint32_t, uint32_t> adjoint_arrays_;
  std::map<const ir::Instr*, Entry> entries_;
};

}  // namespace freshet::grad
