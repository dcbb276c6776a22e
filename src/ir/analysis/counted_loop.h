// Loops whose trips can be counted beforehand, and whose indices can be had for any trip.
//
//   for (k = n; k > 0; k -= 4) at += m      n / 4 sure trips, and k and at are induction variables
#pragma once

#include <functional>
#include <optional>
#include <unordered_set>

#include "ir/analysis/operands.h"
#include "ir/builder.h"

namespace freshet::ir {

// A carried value that is exactly `first + trip * step`.
struct Induction {
  Value param;
  Value first;
  Value step;
};

class CountedLoop {
 public:
  // Recognises an innermost loop whose one exit compares a counter with a fixed limit.
  static std::optional<CountedLoop> of(const Instr& loop, Definitions definitions);

  const Block& body() const { return loop_->blocks[0]; }
  Definitions definitions() const { return definitions_; }
  bool defines(Value value) const { return inner_.contains(value.id); }
  bool is_invariant(Value value) const { return !changing_.contains(value.id); }
  const Induction* induction(Value param) const;

  // Builds a U32 number of trips that are certain to pass the exit. A few more may follow.
  // `evaluate` builds an invariant value.
  Value sure_trips(Builder& builder, const std::function<Value(Value)>& evaluate) const;

  // The counter goes from the first to about the limit, both of which are invariant.
  Value first() const { return first_; }
  Value limit() const { return limit_; }
  double step() const { return step_; }

 private:
  CountedLoop(const Instr& loop, Definitions definitions);

  void find_inductions();
  bool find_counter(Value leaves);
  std::optional<double> constant(Value value) const { return constant_of(value, definitions_); }

  const Instr* loop_;
  Definitions definitions_;
  std::unordered_set<uint32_t> inner_;
  std::unordered_set<uint32_t> changing_;
  std::vector<Induction> inductions_;
  Value first_;
  Value limit_;
  double step_ = 0;
  bool reaches_limit_ = false;
};

}  // namespace freshet::ir
