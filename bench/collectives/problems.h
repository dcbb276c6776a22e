// The data of the collectives' benchmarks, and what their results must be.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "../workloads/harness.h"

namespace bench {

inline unsigned many_items(Scale scale) { return pick(scale, 20'011, 1U << 25, 1U << 28); }

// Small whole numbers of either sign, so that a float's sums are exact in any grouping.
template <class T>
struct Scan {
  Scale scale;
  unsigned n = many_items(scale);
  std::vector<T> items = tabulate<T>(n, [](size_t i) { return static_cast<int>(mix(i) % 7) - 3; });

  bool check(const std::vector<T>& sums) const {
    return all_of(n, [&](size_t i) { return sums[i] == (i > 0 ? sums[i - 1] : 0) + items[i]; });
  }
};

// A byte is its own bin. A float is in the middle of one, between 0 and 1.
template <class T>
struct Histogram {
  static constexpr unsigned kBins = 256;
  static constexpr T kStep = sizeof(T) == 1 ? 1 : 1.0 / kBins;

  Scale scale;
  unsigned n = many_items(scale);
  std::vector<T> items =
      tabulate<T>(n, [](size_t i) { return static_cast<T>(mix(i) % kBins) * kStep + kStep / 2; });

  bool check(const std::vector<unsigned>& counts) const {
    std::vector<unsigned> want(kBins);
    for (size_t i = 0; i < n; i++) want[mix(i) % kBins]++;
    return counts == want;
  }
};

// Half of the items are kept, at random.
struct Compaction {
  Scale scale;
  unsigned n = many_items(scale);
  std::vector<unsigned> items = tabulate<unsigned>(n, [](size_t i) { return i; });
  std::vector<uint8_t> keep = tabulate<uint8_t>(n, [](size_t i) { return mix(i) & 1; });

  bool check(const std::vector<unsigned>& kept, size_t count) const {
    return count == std::accumulate(keep.begin(), keep.end(), size_t{0}) &&
           all_of(count, [&](size_t i) {
             return kept[i] < n && keep[kept[i]] != 0 && (i == 0 || kept[i - 1] < kept[i]);
           });
  }
};

// Uniformly random keys with so many bits. Each value is its key's first place.
template <class Key, unsigned kBits>
struct Sort {
  Scale scale;
  unsigned n = pick(scale, 20'011, 1U << 22, 1U << 26);
  std::vector<Key> keys = tabulate<Key>(n, [](size_t i) {
    return (uint64_t{mix(mix(i) % 0xfffffff)} << 32 | mix(~i)) >> (64 - kBits);
  });
  std::vector<unsigned> values = tabulate<unsigned>(n, [](size_t i) { return i; });

  bool check(const std::vector<Key>& sorted) const {
    const auto fingerprint = [](const std::vector<Key>& all) {
      uint64_t sum = 0;
      for (const uint64_t key : all) sum += mix(key ^ mix(key >> 32));
      return sum;
    };
    return std::is_sorted(sorted.begin(), sorted.end()) && fingerprint(sorted) == fingerprint(keys);
  }

  bool check(const std::vector<Key>& sorted, const std::vector<unsigned>& moved) const {
    return check(sorted) && all_of(n, [&](size_t i) {
             const bool is_stable = i == 0 || sorted[i - 1] < sorted[i] || moved[i - 1] < moved[i];
             return moved[i] < n && keys[moved[i]] == sorted[i] && is_stable;
           });
  }
};

}  // namespace bench
