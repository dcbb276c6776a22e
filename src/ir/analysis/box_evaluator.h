// Runs a kernel's index arithmetic for a whole box of instances at once.
//
// It has a rule for each operation and no patterns, so it does not matter how a program spells a
// clamp, a wrap or a row's start. Where a value is no line, a caller splits the box as it is asked
// to, and tries each part.
#pragma once

#include <cstddef>
#include <span>
#include <unordered_map>

#include "ir/analysis/linear.h"
#include "ir/shape.h"

namespace freshet::ir {

// What is the same for every instance of one call.
struct CallFacts {
  Extents space;
  std::span<const Extents> operands;
  const std::byte* scalars = nullptr;
  // The kernel sees the space as one line, in row-major order.
  bool is_flat = false;
  bool factors_operands = true;  // of a flat call: those that are lines of the same length
};

// Bit n is the parameter in slot n, and the last bit is all the rest.
using ScalarSet = uint64_t;
constexpr ScalarSet scalar_bit(uint32_t slot) { return ScalarSet{1} << std::min(slot, 63U); }

class BoxEvaluator {
 public:
  struct Known {
    std::optional<Linear> linear;
    std::optional<uint64_t> bits;  // if it is the same throughout
    ScalarSet scalars = 0;         // that the answer rests on
  };

  // The counters are those of `loops`, and start at 0.
  BoxEvaluator(const Kernel& kernel, std::span<const Instr* const> definitions,
               const CallFacts& call, std::span<const Instr* const> loops, const VariableBox& box)
      : kernel_(kernel), definitions_(definitions), call_(call), loops_(loops), algebra_(box) {}

  Known evaluate(Value value);
  LinearAlgebra& algebra() { return algebra_; }

 private:
  using Result = LinearAlgebra::Result;

  Known compute(const Instr& instr, Value value);
  Known counter(Value param);
  Known position(uint32_t axis);
  Known choice(Value condition, Value if_true, Value if_false);
  Known table_entry(const Instr& load);
  Known arithmetic(const Instr& instr);
  Result apply(const Instr& instr, const Result& a, const Result& b, const Result& c);
  Result comparison(Op op, const Result& a, const Result& b);
  Result truncating(Op op, const Result& a, int64_t divisor);
  Result rounded(Op op, const Result& a);
  Result in_type(Type type, const Result& a);

  const Kernel& kernel_;
  std::span<const Instr* const> definitions_;
  const CallFacts& call_;
  std::span<const Instr* const> loops_;
  LinearAlgebra algebra_;
  std::unordered_map<uint32_t, Known> known_;
  uint32_t depth_ = 0;
};

}  // namespace freshet::ir
