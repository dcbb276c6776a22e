#pragma once

#include <algorithm>
#include <cstdint>

namespace freshet::ir {

// These round down and up. The divisor is positive.
constexpr int64_t floor_quotient(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr int64_t ceiling_quotient(int64_t a, int64_t b) { return -floor_quotient(-a, b); }

// The integers from `low` to `high`, both included. Callers keep the arithmetic within 64 bits.
struct Interval {
  int64_t low = 0;
  int64_t high = 0;

  static constexpr Interval of(int64_t value) { return {value, value}; }
  // The indices of an axis.
  static constexpr Interval below(int64_t extent) { return {0, extent - 1}; }

  constexpr bool is_empty() const { return low > high; }
  constexpr bool is_single() const { return low == high; }
  constexpr int64_t count() const { return high - low + 1; }
  constexpr bool contains(int64_t value) const { return low <= value && value <= high; }
  constexpr bool contains(Interval other) const { return low <= other.low && other.high <= high; }

  constexpr Interval hull(Interval other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
  constexpr Interval intersection(Interval other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
  constexpr Interval operator+(Interval other) const {
    return {low + other.low, high + other.high};
  }
  constexpr Interval operator+(int64_t shift) const { return {low + shift, high + shift}; }
  constexpr Interval operator*(int64_t factor) const {
    return factor < 0 ? Interval{high * factor, low * factor}
                      : Interval{low * factor, high * factor};
  }
  // Rounds down. The divisor is positive.
  constexpr Interval operator/(int64_t divisor) const {
    return {floor_quotient(low, divisor), floor_quotient(high, divisor)};
  }
  constexpr bool operator==(const Interval&) const = default;
};

}  // namespace freshet::ir
