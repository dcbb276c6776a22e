// Streams of more than 2^31 elements, and offsets past 4 GiB. The tests named Basic... are quick.
#pragma once

#include "huge.h"
#include "support/streams.h"

namespace freshet::test {

inline constexpr uint64_t kTwoGiB = uint64_t{1} << 31;
inline constexpr uint64_t kFourGiB = uint64_t{1} << 32;

// A line that no int can index, and a plane that no uint can. Neither has aligned ends.
inline constexpr uint32_t kLength = kTwoGiB + (1 << 20) + 37;
inline constexpr uint32_t kHeight = 65600;
inline constexpr uint32_t kWidth = 65543;
inline constexpr uint32_t kAlignedWidth = 65552;

inline uchar pattern(uint32_t x, uint32_t y = 0) {
  return (x * 0x9e3779b1U ^ y * 0x85ebca6bU) >> 24;
}

// A stream that holds the pattern.
template <class... Extents>
Stream<uchar> numbered(Extents... extents) {
  const auto stream = blank<uchar>(extents...);
  number(stream);
  EXPECT_TRUE(stream.finish()) << stream.errorLog();
  return stream;
}

// Elements that are next to each other in a row.
struct Stretch {
  uint32_t x, y, z, w;
  uint32_t length;
};

// At both ends, wherever an element's number or offset passes a multiple of 2^31, and between.
std::vector<Stretch> samples_of(const brook::stream& stream, size_t element_bytes);

// `element` takes x and y, or all four coordinates.
template <class T, class Function>
testing::AssertionResult agrees(const Stream<T>& stream, Function element) {
  if (!stream.finish()) return testing::AssertionFailure() << stream.errorLog();
  for (const auto [x, y, z, w, length] : samples_of(stream, sizeof(T))) {
    const std::vector<T> got =
        download(stream.domain(uint4(x, y, z, w), uint4(x + length, y + 1, z + 1, w + 1)));
    for (uint32_t i = 0; i < length; i++) {
      T want;
      if constexpr (std::is_invocable_v<Function, uint32_t, uint32_t>) {
        want = element(x + i, y);
      } else {
        want = element(x + i, y, z, w);
      }
      if (got.at(i) == want) continue;
      return testing::AssertionFailure() << "at " << testing::PrintToString(uint4(x + i, y, z, w))
                                         << " it is " << +got[i] << ", not " << +want;
    }
  }
  return testing::AssertionSuccess();
}

// Whether the stream carries an error that says so.
testing::AssertionResult is_refused(const brook::stream& stream, const std::string& words);

bool runs_on_host();
// Whether the device can hold so many streams of 4.1 GiB, and the host `copies` more.
bool has_room(uint32_t streams, uint32_t copies = 0);

}  // namespace freshet::test

#define REQUIRE_ROOM(...) \
  if (!freshet::test::has_room(__VA_ARGS__)) GTEST_SKIP() << "there is not enough memory"
