#include "ir/analysis/linear.h"

#include <cmath>
#include <numeric>
#include <ranges>

namespace freshet::ir {
namespace {

constexpr double kMaxMagnitude = 0x1p52;
constexpr int64_t kMaxSplitPeriods = 3;  // of a remainder; more are a pattern, not a border

// How many values of one variable may be left on both sides of a split's line.
constexpr int64_t kMaxUndecidedByVariables = 4;
constexpr int64_t kMaxUndecidedByOffsets = 32;

Linear numerator_times(Linear a, int64_t factor) {
  for (int64_t& slope : a.slopes) slope *= factor;
  a.offsets = a.offsets * factor;
  return a;
}

// The numerator, less the terms that the divisor divides.
Linear residue_of(const Linear& a) {
  Linear residue{.offsets = a.offsets};
  for (uint32_t i = 0; i < kLinearVariables; i++) {
    if (a.slopes[i] % a.divisor != 0) residue.slopes[i] = a.slopes[i];
  }
  return residue;
}

// Those terms, divided, plus what the residue adds.
Linear whole_part_of(const Linear& a, Interval periods) {
  Linear whole{.offsets = periods};
  for (uint32_t i = 0; i < kLinearVariables; i++) {
    if (a.slopes[i] % a.divisor == 0) whole.slopes[i] = a.slopes[i] / a.divisor;
  }
  return whole;
}

}  // namespace

Interval Linear::numerators(const VariableBox& box) const {
  Interval total = offsets;
  for (uint32_t i = 0; i < kLinearVariables; i++) total = total + box[i] * slopes[i];
  return total;
}

Interval Linear::bounds(const VariableBox& box) const {
  const Interval total = numerators(box);
  return {floor_quotient(total.low, divisor), is_fraction ? ceiling_quotient(total.high, divisor)
                                                          : floor_quotient(total.high, divisor)};
}

Linear LinearAlgebra::variable(uint32_t number) const {
  if (box_[number].is_single()) return Linear::of(box_[number]);
  Linear result;
  result.slopes[number] = 1;
  return result;
}

double LinearAlgebra::magnitude(const Linear& a) const {
  double total = std::max(std::abs(a.offsets.low), std::abs(a.offsets.high)) + a.divisor;
  for (uint32_t i = 0; i < kLinearVariables; i++) {
    total += std::abs(static_cast<double>(a.slopes[i])) * box_[i].high;
  }
  return total;
}

// The new divisor is a multiple of the old.
LinearAlgebra::Result LinearAlgebra::with_divisor(const Linear& a, int64_t divisor) const {
  const int64_t factor = divisor / a.divisor;
  if (magnitude(a) * factor > kMaxMagnitude) return std::nullopt;
  Linear result = numerator_times(a, factor);
  result.divisor = divisor;
  return result;
}

Linear LinearAlgebra::reduced(Linear a) const {
  if (a.is_rounded()) {
    const Linear residue = residue_of(a);
    const Interval periods = residue.numerators(box_) / a.divisor;
    if (periods.is_single() || residue.is_level()) return whole_part_of(a, periods);
  }
  int64_t common = a.divisor;
  for (const int64_t slope : a.slopes) common = std::gcd(common, slope);
  if (a.is_fraction) common = std::gcd(common, std::gcd(a.offsets.low, a.offsets.high));
  // Between the ends of a fraction's offsets lie some that the ends' factor does not divide.
  if (a.is_fraction && !a.offsets.is_single()) common = 1;
  for (int64_t& slope : a.slopes) slope /= common;
  a.offsets = a.offsets / common;
  a.divisor /= common;
  a.is_fraction &= a.divisor > 1;
  return a;
}

Linear LinearAlgebra::unrounded(const Linear& a) {
  if (!a.is_rounded()) return a;
  Linear residue = residue_of(a);
  const Interval periods = residue.numerators(box_) / a.divisor;
  if (!periods.is_single() && periods.count() <= kMaxSplitPeriods) {
    residue.offsets = residue.offsets + -(periods.low + 1) * a.divisor;
    ask_for_split(residue);
  }
  return whole_part_of(a, periods);
}

LinearAlgebra::Result LinearAlgebra::sum(const Result& a, const Result& b) {
  if (!a || !b) return std::nullopt;
  // An integer can join a rounded numerator, and nothing else can.
  const Linear first = b->divisor == 1 ? *a : unrounded(*a);
  const Linear second = first.divisor == 1 ? *b : unrounded(*b);
  const int64_t divisor = std::max(first.divisor, second.divisor);  // fractions are in halves
  Result result = with_divisor(first, divisor);
  const Result other = with_divisor(second, divisor);
  if (!result || !other) return std::nullopt;
  for (uint32_t i = 0; i < kLinearVariables; i++) result->slopes[i] += other->slopes[i];
  result->offsets = result->offsets + other->offsets;
  result->is_fraction |= other->is_fraction;
  return reduced(*result);
}

LinearAlgebra::Result LinearAlgebra::negated(const Result& a) {
  if (!a) return std::nullopt;
  Linear result = numerator_times(*a, -1);
  if (a->is_rounded()) result.offsets = result.offsets + (a->divisor - 1);
  return result;
}

LinearAlgebra::Result LinearAlgebra::product(const Result& a, const Result& b) {
  if (!a || !b) return std::nullopt;
  const auto is_factor = [](const Linear& c) { return c.is_level() && c.offsets.is_single(); };
  if (!is_factor(*b)) return is_factor(*a) ? product(b, a) : std::nullopt;
  if (b->constant() == 1) return a;
  const Linear plain = unrounded(*a);
  if (magnitude(plain) * magnitude(*b) > kMaxMagnitude) return std::nullopt;
  Linear result = numerator_times(plain, b->offsets.low);
  result.divisor *= b->divisor;
  result.is_fraction = result.divisor > 1;
  return reduced(result);
}

LinearAlgebra::Result LinearAlgebra::quotient(const Result& a, int64_t divisor) {
  if (!a || static_cast<double>(a->divisor) * divisor > kMaxMagnitude) return std::nullopt;
  Linear result = *a;
  result.divisor *= divisor;
  result.is_fraction = false;
  return reduced(result);
}

LinearAlgebra::Result LinearAlgebra::remainder(const Result& a, int64_t divisor) {
  const Result whole = quotient(a, divisor);
  if (!whole) return std::nullopt;
  if (const Linear periods = unrounded(*whole); periods.offsets.is_single()) {
    return difference(a, product(periods, Linear::of(divisor)));
  }
  return a->is_fraction ? Result() : Linear::of(Interval::below(divisor));
}

LinearAlgebra::Result LinearAlgebra::least(const Result& a, const Result& b) {
  if (!a || !b) return std::nullopt;
  if (a->is_parallel_to(*b)) {
    Linear result = *a;
    result.offsets = {std::min(a->offsets.low, b->offsets.low),
                      std::min(a->offsets.high, b->offsets.high)};
    return result;
  }
  if (const std::optional<bool> is_first = is_less(a, b)) return *is_first ? a : b;
  if (a->is_fraction || b->is_fraction) return std::nullopt;
  return least(Linear::of(a->bounds(box_)), Linear::of(b->bounds(box_)));
}

LinearAlgebra::Result LinearAlgebra::greatest(const Result& a, const Result& b) {
  return negated(least(negated(a), negated(b)));
}

LinearAlgebra::Result LinearAlgebra::either(const Result& a, const Result& b) const {
  if (!a || !b) return std::nullopt;
  if (!a->is_parallel_to(*b)) {
    if (a->is_fraction || b->is_fraction) return std::nullopt;
    return Linear::of(a->bounds(box_).hull(b->bounds(box_)));
  }
  Linear result = *a;
  result.offsets = a->offsets.hull(b->offsets);
  return result;
}

std::optional<bool> LinearAlgebra::is_negative(const Result& a) {
  if (!a) return std::nullopt;
  const Interval numerators = a->numerators(box_);
  if (numerators.high < 0 || numerators.low >= 0) return numerators.high < 0;
  ask_for_split(*a);
  return std::nullopt;
}

// Along the variable that moves the numerator most, where its sign first changes.
void LinearAlgebra::ask_for_split(const Linear& a) {
  if (split_ || a.is_level()) return;
  const auto rise = [&](uint32_t i) { return std::abs(a.slopes[i]) * (box_[i].count() - 1); };
  const uint32_t variable = std::ranges::max(std::views::iota(0U, kLinearVariables), {}, rise);
  const int64_t slope = a.slopes[variable];
  Linear others = a;
  others.slopes[variable] = 0;
  const Interval rest = others.numerators(box_);
  const int64_t most = others.is_level() ? kMaxUndecidedByOffsets : kMaxUndecidedByVariables;
  if (rest.count() / std::abs(slope) > most) return;

  const auto sign_at = [&](int64_t value) {
    const Interval there = rest + slope * value;
    return there.high < 0 ? -1 : there.low >= 0 ? 1 : 0;
  };
  Interval alike = box_[variable];
  const int first = sign_at(alike.low);
  while (first != 0 && alike.count() > 2) {
    const int64_t middle = std::midpoint(alike.low, alike.high);
    (sign_at(middle) == first ? alike.low : alike.high) = middle;
  }
  split_ = {variable, alike.low + 1};
}

}  // namespace freshet::ir
