// The host's side of table_kernel.h.
#pragma once

#include <limits>

#include "support/streams.h"

namespace freshet::test {

template <class In, class Out>
struct Case {
  const char* text;
  Out (*want)(In a, In b, In c);
};

template <class In, class Out>
using Table = std::vector<Case<In, Out>>;

// For use where In and Out name the table's types.
#define HOST_CASE(expression, want)                                                       \
  {#expression, []([[maybe_unused]] In a, [[maybe_unused]] In b, [[maybe_unused]] In c) { \
     return static_cast<Out>(want);                                                       \
   }},

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

template <class T>
bool agrees(T got, T want, Tolerance tolerance) {
  if constexpr (std::is_floating_point_v<T>) {
    if (tolerance.relative > 0 && std::isfinite(want)) {
      return std::abs(got - want) <= tolerance.absolute + tolerance.relative * std::abs(want);
    }
  }
  return identical(got, want);
}

template <class T>
  requires brook::detail::IsVector<T>::value
bool agrees(T got, T want, Tolerance tolerance) {
  for (unsigned i = 0; i < sizeof got / sizeof got.x; i++) {
    if (!agrees(got[i], want[i], tolerance)) return false;
  }
  return true;
}

// Runs every case on every pair from `as` and `bs`, and reports each case's first wrong value.
template <class In, class Out, class Kernel>
void check_table(const Kernel& kernel, const Table<In, Out>& table, const std::vector<In>& as,
                 const std::vector<In>& bs, Tolerance tolerance = {}) {
  const size_t rows = table.size();
  const size_t width = as.size() * bs.size();
  const auto a = tabulate<In>(rows * width, [&](int i) { return as[i % as.size()]; });
  const auto b = tabulate<In>(rows * width, [&](int i) { return bs[i % width / as.size()]; });
  const auto c = tabulate<In>(rows * width, [&](int i) { return as[scramble(i) % as.size()]; });
  const auto results = blank<Out>(rows, width);
  kernel(upload(a, rows, width), upload(b, rows, width), upload(c, rows, width), results);
  const std::vector<Out> got = download(results);
  for (size_t row = 0; row < rows; row++) {
    for (size_t i = row * width; i < (row + 1) * width; i++) {
      const Out want = table[row].want(a[i], b[i], c[i]);
      if (agrees(got[i], want, tolerance)) continue;
      using testing::PrintToString;
      ADD_FAILURE() << table[row].text << " is " << PrintToString(got[i]) << ", not "
                    << PrintToString(want) << ", for a = " << PrintToString(a[i])
                    << ", b = " << PrintToString(b[i]) << ", c = " << PrintToString(c[i]);
      break;
    }
  }
}

template <class In, class Out, class Kernel>
void check_uniform_table(const Kernel& kernel, const Table<In, Out>& table,
                         const std::vector<In>& values) {
  for (const In& b : values) {
    const auto with_b = [&](auto&& a, auto&& /*b*/, auto&& c, auto&& r) { kernel(a, b, c, r); };
    check_table(with_b, table, values, {b});
  }
}

// Values at which arithmetic goes wrong, and a few ordinary ones.
template <class T>
std::vector<T> edge_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {Limits::lowest(), Limits::max(), T(Limits::max() / 2)};
  for (const int small : {0, 1, 2, 3, 7, 8, 31, 32, 33, 64, 100, 300, -1, -2, -7, -100}) {
    values.push_back(static_cast<T>(small));
  }
  if constexpr (std::is_floating_point_v<T>) {
    values.insert(values.end(),
                  {T(-0.0), T(0.5), T(-0.5), T(2.5), T(-1.25), T(0.1), T(1) / 3, T(8388609),
                   std::nextafter(T(0.5), T(0)), Limits::min(), Limits::denorm_min() * 5,
                   Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()});
  } else {
    values.insert(values.end(), {T(Limits::lowest() + 1), T(Limits::max() - 1),
                                 T(0x123456789abcdef1), T(0xfedcba9876543217)});
  }
  return values;
}

}  // namespace freshet::test
