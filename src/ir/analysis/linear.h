// Exact arithmetic on linear functions of positions and loop counters, over a box of their values.
//
// An operation whose result is linear on each side of some line through the box, as max(x - 1, 0)
// is on each side of x = 1, gives a coarser answer and asks for the box to be split there.
#pragma once

#include <array>
#include <optional>

#include "ir/analysis/interval.h"
#include "ir/kernel.h"

namespace freshet::ir {

// The axes of the space, and then the counters of the enclosing loops, outermost first.
inline constexpr uint32_t kMaxCounters = 3;
inline constexpr uint32_t kLinearVariables = kMaxRank + kMaxCounters;
using VariableBox = std::array<Interval, kLinearVariables>;

// (slopes . variables + offset) / divisor, for some one of the offsets.
struct Linear {
  std::array<int64_t, kLinearVariables> slopes = {};
  Interval offsets;
  int64_t divisor = 1;
  bool is_fraction = false;  // or else it is rounded down

  static Linear of(Interval values) { return {.offsets = values}; }
  static Linear of(int64_t value) { return of(Interval::of(value)); }

  bool is_level() const { return slopes == decltype(slopes){}; }
  bool is_rounded() const { return divisor > 1 && !is_fraction; }
  bool is_parallel_to(const Linear& other) const {
    return slopes == other.slopes && divisor == other.divisor && is_fraction == other.is_fraction;
  }
  std::optional<int64_t> constant() const {
    return is_level() && divisor == 1 && offsets.is_single() ? std::optional(offsets.low)
                                                             : std::nullopt;
  }
  Interval numerators(const VariableBox& box) const;
  Interval bounds(const VariableBox& box) const;
};

// Operands may be unknown, and so is any result that is too large to be exact.
class LinearAlgebra {
 public:
  using Result = std::optional<Linear>;

  // The second part starts at `at`.
  struct Split {
    uint32_t variable;
    int64_t at;
  };

  explicit LinearAlgebra(const VariableBox& box) : box_(box) {}

  const VariableBox& box() const { return box_; }
  // The first that was asked for.
  const std::optional<Split>& split() const { return split_; }

  Linear variable(uint32_t number) const;
  Result sum(const Result& a, const Result& b);
  Result negated(const Result& a);
  Result difference(const Result& a, const Result& b) { return sum(a, negated(b)); }
  Result product(const Result& a, const Result& b);
  // These round down, and take a positive divisor.
  Result quotient(const Result& a, int64_t divisor);
  Result remainder(const Result& a, int64_t divisor);
  Result least(const Result& a, const Result& b);
  Result greatest(const Result& a, const Result& b);
  // One or the other.
  Result either(const Result& a, const Result& b) const;

  std::optional<bool> is_negative(const Result& a);
  std::optional<bool> is_less(const Result& a, const Result& b) {
    return is_negative(difference(a, b));
  }

 private:
  double magnitude(const Linear& a) const;
  Result with_divisor(const Linear& a, int64_t divisor) const;
  Linear reduced(Linear a) const;
  Linear unrounded(const Linear& a);
  void ask_for_split(const Linear& a);

  VariableBox box_;
  std::optional<Split> split_;
};

}  // namespace freshet::ir
