// Loops whose trips can be counted beforehand, and whose indices can be had for any trip.
#pragma once

#include <optional>
#include <span>
#include <unordered_set>

#include "backend/gpu/schedule/arguments.h"
#include "ir/builder.h"

namespace freshet::backend::gpu::schedule::reuse {

// A carried value that is exactly `first + trip * step`.
struct Induction {
  ir::Value param;
  ir::Value first;
  ir::Value step;
};

class CountedLoop {
 public:
  // Recognises an innermost loop whose one exit compares a counter with a fixed limit.
  static std::optional<CountedLoop> of(const ir::Instr& loop,
                                       std::span<const ir::Instr* const> definitions);

  const ir::Block& body() const { return loop_->blocks[0]; }
  bool defines(ir::Value value) const { return inner_.contains(value.id); }
  bool is_invariant(ir::Value value) const { return !changing_.contains(value.id); }
  const Induction* induction(ir::Value param) const;

  // Builds a U32 number of trips that are certain to pass the exit. A few more may follow.
  // `evaluate` builds an invariant value.
  ir::Value sure_trips(ir::Builder& builder,
                       const std::function<ir::Value(ir::Value)>& evaluate) const;

  // About as many, as an F64 that the host can work out, if it can.
  std::optional<Quantity> rough_trips(const ir::Kernel& kernel) const;

 private:
  CountedLoop(const ir::Instr& loop, std::span<const ir::Instr* const> definitions);

  void find_inductions();
  bool find_counter(ir::Value leaves);
  std::optional<double> constant(ir::Value value) const;

  const ir::Instr* loop_;
  std::span<const ir::Instr* const> definitions_;
  std::unordered_set<uint32_t> inner_;
  std::unordered_set<uint32_t> changing_;
  std::vector<Induction> inductions_;
  ir::Value first_;
  ir::Value limit_;
  double step_ = 0;
  bool reaches_limit_ = false;
};

}  // namespace freshet::backend::gpu::schedule::reuse
