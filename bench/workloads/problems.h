// The size, the input and the host's check of each workload. The Brook programs and the CUDA
// baselines share them, so both solve the same problems.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "harness.h"

namespace bench {

struct Triad {
  Scale scale;
  unsigned n = pick(scale, 4099, 1 << 26, 1 << 28);
  std::vector<float> x = noise(n, 1);
  std::vector<float> y = noise(n, 2);

  bool check(const std::vector<float>& got) const {
    return all_of(n, [&](size_t i) { return near(got[i], x[i] + 3 * y[i], 1e-6); });
  }
};

struct Sum {
  Scale scale;
  unsigned n = pick(scale, 4099, 1 << 26, 1 << 28);
  std::vector<float> x = noise(n, 1);

  bool check(float got) const {
    double want = 0;
    for (const float value : x) want += value;
    return near(got, want, 1e-4);
  }
};

// Four rounds of two passes, and a sum.
struct Chain {
  static constexpr int kRounds = 4;

  Scale scale;
  unsigned n = pick(scale, 4099, 1 << 25, 1 << 28);
  std::vector<float> x = noise(n, 1);
  std::vector<float> y = noise(n, 2);

  bool check(float got) const {
    double want = 0;
    for (size_t i = 0; i < n; i++) {
      float value = x[i];
      for (int k = 0; k < kRounds; k++) value = std::max(value * 1.25F + y[i], y[i]) * 0.75F;
      want += value;
    }
    return near(got, want, 1e-4);
  }
};

struct Flow {
  static constexpr unsigned short kLetter = 4;
  static constexpr int kFirstScore = 7;

  Scale scale;
  unsigned n = pick(scale, 4099, 1 << 26, 1 << 28);
  std::vector<unsigned short> text =
      tabulate<unsigned short>(n, [](size_t i) { return mix(i) % 26; });

  std::vector<int> first_scores() const { return std::vector<int>(n, int{kFirstScore}); }

  bool check(const std::vector<int>& got, unsigned runs) const {
    return all_of(n, [&](size_t i) {
      return static_cast<unsigned>(got[i]) ==
             kFirstScore + (text[i] == kLetter ? 100000 * runs : 0);
    });
  }
};

struct Heat {
  Scale scale;
  unsigned n;
  unsigned steps;
  std::vector<float> start = noise(size_t{n} * n, 3);

  static Heat large(Scale scale) {
    return {scale, pick(scale, 131, 4096, 8192), pick(scale, 24, 32, 240)};
  }
  static Heat small(Scale scale) {
    return {scale, pick(scale, 64, 256, 256), pick(scale, 96, 9600, 9600)};
  }

  // Follows a corner large enough that its first 64 x 64 cells are exact.
  bool check(const std::vector<float>& got) const {
    constexpr size_t kExact = 64;
    const size_t side = std::min<size_t>(n, kExact + steps);
    auto now =
        tabulate<float>(side * side, [&](size_t i) { return start[i / side * n + i % side]; });
    std::vector<float> next(now.size());
    for (unsigned step = 0; step < steps; step++, now.swap(next)) {
      for (size_t y = 0; y < side; y++) {
        const float* row = &now[y * side];
        const float* above = y > 0 ? row - side : row;
        const float* below = y + 1 < side ? row + side : row;
        for (size_t x = 0; x < side; x++) {
          next[y * side + x] = 0.2F * (row[x] + above[x] + below[x] + row[x > 0 ? x - 1 : x] +
                                       row[x + 1 < side ? x + 1 : x]);
        }
      }
    }
    return all_of(kExact * kExact, [&](size_t i) {
      return got[i / kExact * n + i % kExact] == now[i / kExact * side + i % kExact];
    });
  }
};

// Four replicas a site.
struct Potts {
  Scale scale;
  unsigned n = pick(scale, 96, 2048, 4096);
  unsigned steps = pick(scale, 12, 24, 120);
  std::vector<unsigned> spins =
      tabulate<unsigned>(size_t{4} * n * n, [](size_t i) { return mix(i + 0x9e3779b9U) % 8; });
  std::vector<unsigned> seeds =
      tabulate<unsigned>(spins.size(), [](size_t i) { return mix(i + 0x3c6ef372U) | 1; });

  // Follows the last replica in a patch centred on the torus's seam.
  bool check(const std::vector<unsigned>& got) const {
    const size_t half = 32 + steps;
    const size_t side = 2 * half;
    const auto source = [&](size_t i) {
      return 4 * ((i / side + n - half) % n * n + (i % side + n - half) % n) + 3;
    };
    auto now = tabulate<unsigned>(side * side, [&](size_t i) { return spins[source(i)]; });
    auto random = tabulate<unsigned>(side * side, [&](size_t i) { return seeds[source(i)]; });
    std::vector<unsigned> next(now.size());
    for (unsigned step = 0; step < steps; step++, now.swap(next)) {
      for (size_t i = side; i < now.size() - side; i++) {
        unsigned& r = random[i];
        r ^= r << 13;
        r ^= r >> 17;
        r ^= r << 5;
        const auto agreeing = [&](unsigned spin) {
          return int{spin == now[i - side]} + int{spin == now[i + side]} + int{spin == now[i - 1]} +
                 int{spin == now[i + 1]};
        };
        const int cost = agreeing(now[i]) - agreeing(r & 7);
        const bool is_active = (i / side + i % side + step) % 2 != 0;
        next[i] = is_active && (cost <= 0 || r >> 8 < 0x1000000U >> 2 * cost) ? r & 7 : now[i];
      }
    }
    const size_t exact = side - size_t{2} * steps;
    return all_of(exact * exact, [&](size_t cell) {
      const size_t i = (steps + cell / exact) * side + steps + cell % exact;
      return got[source(i)] == now[i];
    });
  }
};

// Independent calls of two kernels on 10 to 100 doubles.
struct Small {
  static constexpr size_t kLongest = 100;

  Scale scale;
  bool times_transfers;
  unsigned calls = times_transfers ? pick(scale, 300, 3000, 3000) : pick(scale, 600, 30000, 30000);
  std::vector<double> in =
      tabulate<double>(calls + 2 * kLongest, [](size_t i) { return mix(i) * 1e-9; });

  static unsigned length(size_t call) { return 10 + mix(call) % 91; }
  static bool multiplies(size_t call) { return call % 3 == 1; }
  const double* left(size_t call) const { return &in[call]; }
  const double* right(size_t call) const { return &in[call + kLongest]; }

  // The results of a call start at `call * kLongest`.
  bool check(const std::vector<double>& got) const {
    return all_of(calls * kLongest, [&](size_t at) {
      const size_t call = at / kLongest;
      const size_t i = at % kLongest;
      const double a = left(call)[i];
      const double b = right(call)[i];
      return i >= length(call) || got[at] == (multiplies(call) ? a * b : a + b);
    });
  }
};

// Chunks of 1,000 to 10,000 bytes against a resident table, each answered before the next arrives.
struct Match {
  static constexpr size_t kLongest = 10000;
  static constexpr unsigned kTableBytes = 10000;

  Scale scale;
  unsigned chunks = pick(scale, 20, 10000, 10000);
  std::vector<unsigned char> text = tabulate<unsigned char>(chunks * kLongest, mix);
  std::vector<unsigned char> table =
      tabulate<unsigned char>(kTableBytes, [](size_t i) { return mix(i + 7); });

  static unsigned length(size_t chunk) { return 1000 + mix(chunk) % 9001; }

  // A chunk and its hits start at `chunk * kLongest`.
  bool check(const std::vector<unsigned char>& got) const {
    return all_of(text.size(), [&](size_t at) {
      const size_t last = at - at % kLongest + length(at / kLongest) - 1;
      unsigned state = 0;
      for (size_t j = 0; j < 4; j++) {
        state = table[(state * 256 + text[std::min(at + j, last)]) % kTableBytes];
      }
      return at > last || got[at] == (state & 1);
    });
  }
};

struct Transfer {
  Scale scale;
  unsigned n = pick(scale, 4099, 1 << 26, 1 << 28);
  std::vector<float> data = noise(n, 1);

  bool check(const std::vector<float>& got) const { return got == data; }
};

constexpr size_t kProbes = 4000;

struct Matmul {
  Scale scale;
  unsigned n = pick(scale, 67, 1024, 4096);
  std::vector<float> a = noise(size_t{n} * n, 1);
  std::vector<float> b = noise(size_t{n} * n, 2);

  bool check(const std::vector<float>& got) const {
    return all_of(kProbes, [&](size_t probe) {
      const size_t i = mix(probe) % a.size();
      double want = 0;
      for (size_t k = 0; k < n; k++) want += a[i / n * n + k] * b[k * n + i % n];
      return near(got[i], want, 1e-4);
    });
  }
};

struct Mandelbrot {
  Scale scale;
  unsigned n = pick(scale, 64, 2048, 8192);
  float pitch = 3.0F / static_cast<float>(n);

  bool check(const std::vector<int>& got) const {
    size_t wrong = 0;  // Rounding decides a few points on the set's border.
    for (size_t probe = 0; probe < kProbes; probe++) {
      const size_t at = mix(probe) % got.size();
      const size_t row = at / n;
      const float cx = static_cast<float>(at % n) * pitch - 2;
      const float cy = static_cast<float>(row) * pitch - 1.5F;
      float x = 0;
      float y = 0;
      int count = 0;
      for (; count < 256 && x * x + y * y <= 4; count++) {
        const float next_x = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next_x;
      }
      if (got[at] != count) wrong++;
    }
    return wrong < kProbes / 100;
  }
};

struct Options {
  Scale scale;
  unsigned n = pick(scale, 4099, 1 << 23, 1 << 26);
  std::vector<float> spot = noise(n, 1, 1);
  std::vector<float> strike = noise(n, 2, 1);
  std::vector<float> years = noise(n, 3, 0.25F);

  bool check(const std::vector<float>& got) const {
    constexpr size_t kStride = 97;
    const auto cdf = [](double d) { return 0.5 * std::erfc(-d / std::sqrt(2.0)); };
    return all_of((n + kStride - 1) / kStride, [&](size_t probe) {
      const size_t i = probe * kStride;
      const double spread = 0.3 * std::sqrt(years[i]);
      const double d = (std::log(spot[i] / strike[i]) + 0.065 * years[i]) / spread;
      const double want =
          spot[i] * cdf(d) - strike[i] * std::exp(-0.02 * years[i]) * cdf(d - spread);
      return near(got[i], want, 1e-5);
    });
  }
};

}  // namespace bench
