// Moving test data in and out of streams, and comparing it.
#pragma once

#include <brook/Stream.h>
#include <freshet/stats.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

namespace brook::detail {

template <class T>
  requires IsVector<T>::value
void PrintTo(const T& vector, std::ostream* out) {
  for (unsigned i = 0; i < sizeof vector / sizeof vector.x; i++)
    *out << (i ? ", " : "(") << +vector[i];
  *out << ')';
}

}  // namespace brook::detail

namespace freshet::test {

// A repeatable stand-in for a random number.
inline uint32_t scramble(uint64_t n) {
  n = (n + 1) * 0x9e3779b97f4a7c15;
  return ((n ^ (n >> 29)) * 0xbf58476d1ce4e5b9) >> 32;
}

template <class T, class Function>
std::vector<T> tabulate(size_t count, Function element) {
  std::vector<T> values(count);
  for (size_t i = 0; i < count; i++) values[i] = static_cast<T>(element(static_cast<int>(i)));
  return values;
}

template <class T = int>
std::vector<T> counting(size_t count, int first = 0) {
  return tabulate<T>(count, [&](int i) { return first + i; });
}

// Extents come slowest first.
template <class T, class... Extents>
brook::Stream<T> blank(Extents... extents) {
  return brook::stream::create<T>(extents...);
}

// Without extents, the stream has one axis.
template <class T, class... Extents>
brook::Stream<T> upload(const std::vector<T>& values, Extents... extents) {
  brook::Stream<T> stream;
  if constexpr (sizeof...(Extents) == 0) {
    stream = blank<T>(values.size());
  } else {
    stream = blank<T>(extents...);
  }
  EXPECT_EQ(stream.size(), values.size());
  if (stream.size() == values.size()) stream.read(values.data());
  return stream;
}

// Fails the test if the stream carries an error.
template <class T>
std::vector<T> download(const brook::Stream<T>& stream) {
  std::vector<T> values(stream.size());
  stream.write(values.data());
  EXPECT_EQ(stream.error(), brook::BR_NO_ERROR) << stream.errorLog();
  return values;
}

// Equality that tells the zeros apart and takes any NaN for any other.
template <class T>
bool identical(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  } else {
    return a == b;
  }
}

// Names the first difference, so that a failure over a million elements stays readable.
template <class T>
testing::AssertionResult holds(const brook::Stream<T>& stream, const std::vector<T>& want) {
  const std::vector<T> got = download(stream);
  if (got.size() != want.size()) {
    return testing::AssertionFailure() << got.size() << " elements, not " << want.size();
  }
  for (size_t i = 0; i < got.size(); i++) {
    if (identical(got[i], want[i])) continue;
    return testing::AssertionFailure()
           << "element " << i << " of " << got.size() << " is " << testing::PrintToString(got[i])
           << ", not " << testing::PrintToString(want[i]);
  }
  return testing::AssertionSuccess();
}

template <class T, class Function>
  requires std::is_invocable_v<Function, int>
testing::AssertionResult holds(const brook::Stream<T>& stream, Function element) {
  return holds(stream, tabulate<T>(stream.size(), element));
}

// How much a counter has grown since this was made. Both ends wait for all work.
class Counters {
 public:
  uint64_t grown(uint64_t Stats::* counter) const { return settled().*counter - start_.*counter; }

 private:
  static Stats settled() {
    brook::finish();
    return stats();
  }

  Stats start_ = settled();
};

}  // namespace freshet::test
