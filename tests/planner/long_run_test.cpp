// Long runs of small calls on stored streams, most of which are independent.
#include <algorithm>

#include "planner.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

using brook::Stream;

constexpr int kLength = 24;
constexpr int kLines = 9000;

// Streams, and what they should hold.
class Lines {
 public:
  Lines() : values_(kLines) {
    for (int k = 0; k < kLines; k++) streams_.push_back(upload(values_[k] = counting(kLength, k)));
    for (int round = 0; round < 2; round++) {
      for (int k = 0; k < kLines; k += 3) {
        call(k / 3 % kKernels, k, k + 1, k + 2);
      }
      for (int k = 0; k < kLines; k++) call(2, k, k, k);
      brook::finish();
    }
  }

  static constexpr int kKernels = 4;

  void call(int kernel, int a, int b, int c) {
    const std::vector<int> left = values_[a];
    const std::vector<int> right = values_[b];
    const std::vector<int> old = values_[c];
    const auto expect = [&](auto element) { values_[c] = tabulate<int>(kLength, element); };
    if (kernel == 0) {
      plus(streams_[a], streams_[b], streams_[c]);
      expect([&](int i) { return 0U + left[i] + right[i]; });
    } else if (kernel == 1) {
      times(streams_[a], b, streams_[c]);
      expect([&](int i) { return 1U * left[i] * b; });
    } else if (kernel == 2) {
      increment(streams_[c]);
      expect([&](int i) { return old[i] + 1U; });
    } else {
      reversed(streams_[a], streams_[c]);
      expect([&](int i) { return left[kLength - 1 - i]; });
    }
  }

  void refill(int k) { streams_[k].read((values_[k] = counting(kLength, -k)).data()); }
  void replace(int k) { streams_[k] = upload(values_[k] = counting(kLength, 7 * k)); }
  // Through a copy, since a stream that has been downloaded is expected back.
  testing::AssertionResult is_right(int k) const {
    const auto copy = blank<int>(kLength);
    copy.assign(streams_[k]);
    return holds(copy, values_[k]) << " in line " << k;
  }

 private:
  std::vector<Stream<int>> streams_;
  std::vector<std::vector<int>> values_;
};

TEST(Automatic, ALongRunOfIndependentCallsTakesFewLaunches) {
  Lines lines;
  int rounds = 0;
  for (uint64_t launches = kLines; launches > 30; rounds++) {
    ASSERT_LT(rounds, 2000);
    const Counters counters;
    for (int k = 0; k < kLines; k += 3) lines.call(k / 3 % Lines::kKernels, k, k + 1, k + 2);
    launches = counters.grown(&Stats::launches);
    EXPECT_EQ(counters.grown(&Stats::bytes_stored), kLines / 3 * kLength * sizeof(int));
  }
  for (int k = 0; k < kLines; k++) ASSERT_TRUE(lines.is_right(k));
}

TEST(Automatic, EveryKindOfDependenceInALongRunIsKept) {
  Lines lines;
  for (int trial = 0; trial < 40; trial++) {
    const int odd_one = 3 * (1 + static_cast<int>(scramble(trial) % 2900));
    const int earlier = odd_one - 3 * (1 + static_cast<int>(scramble(~trial) % (odd_one / 3) % 99));
    for (int k = 0; k < kLines; k += 3) {
      lines.call(k / 3 % Lines::kKernels, k, k + 1, k + 2);
      if (k != odd_one) continue;
      switch (trial % 8) {
        case 0: lines.call(0, earlier + 2, k, k + 1); break;  // reads what it wrote
        case 1: lines.call(1, k, 5, earlier); break;          // writes what it read
        case 2: lines.call(1, k, 5, earlier + 2); break;      // writes what it wrote
        case 3: lines.call(3, k + 3, 0, k + 3); break;        // gathers from its own output
        case 4: lines.call(0, k + 3, k + 3, k + 3); break;    // reads its own output
        case 5: lines.refill(earlier); break;
        case 6: lines.replace(earlier); break;
        default: ASSERT_TRUE(lines.is_right(earlier + 2));
      }
    }
    brook::finish();
    for (int k = earlier; k < odd_one + 6; k++) ASSERT_TRUE(lines.is_right(k)) << trial;
  }
  for (int k = 0; k < kLines; k++) ASSERT_TRUE(lines.is_right(k));
}

}  // namespace
}  // namespace freshet::test
