// That adjoints are swept, keep their bits, and stay within a budget.
#include <brook/Device.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "grad/checker.h"

namespace freshet::test {
namespace {

using Floats = brook::Stream<float>;

constexpr int kSide = 96;

const Module& wave_kernels() {
  static const Module module = module_of(R"(
    kernel void wave(float before<>, float now[][], float c<>, out float next<>) {
      int x = instance().x, y = instance().y;
      float bend = now[y][x - 1] + now[y][x + 1] + now[y - 1][x] + now[y + 1][x] - 4 * now[y][x];
      next = 2 * now[y][x] - before + c * c * bend;
    }
    kernel void inner(float a[][], float k, out float b<>) {
      int x = instance().x + 1, y = instance().y + 1;
      b = a[y][x] + k * (a[y][x - 1] + a[y][x + 1] + a[y - 1][x] + a[y + 1][x] - 4 * a[y][x]);
    }
    kernel void line(float a[], int n, out float b<>) {
      int i = instance().x, x = i % n, y = i / n;
      b = x > 0 && y > 0 && x < n - 1 && y < n - 1 ? 0.2f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]) : a[i];
    }
    kernel void filter(float a[][], float w[][], float k, out float b<>) {
      int x = instance().x, y = instance().y;
      b = 0;
      for (int j = 0; j < 3; j++)
        for (int i = 0; i < 3; i++) b += (k + j) * w[j][i] * a[y + j - 1][x + i - 1];
    }
    kernel void product(float a[][], float b[][], int n, out float c<>) {
      c = 0;
      for (int k = 0; k < n; k++) c += a[instance().y][k] * b[k][instance().x];
    }
    kernel void flat_product(float a[], float b[], int n, out float c<>) {
      c = 0;
      for (int k = 0; k < n; k++) c += a[instance().y * n + k] * b[k * n + instance().x];
    }
    kernel void line_product(float a[], float b[], int n, out float c<>) {
      int y = instance().x / n, x = instance().x % n;
      c = 0;
      for (int k = 0; k < n; k++) c += a[y * n + k] * b[k * n + x];
    }
    kernel void set(float value, out float b<>) { b = value; })");
  return module;
}

Floats field(int seed, int side = kSide) {
  return upload(tabulate<float>(side * side,
                                [&](int i) { return 0.5 * scramble(i + seed * 77777) / 0x1p32; }),
                side, side);
}

struct Waves {
  Waves(int steps, size_t budget, int side = kSide)
      : start(field(1, side)), c(field(2, side)), tape(budget) {
    Floats before = blank<float>(side, side);
    Floats next = blank<float>(side, side);
    now = blank<float>(side, side);
    before.assign(start);
    now.assign(start);
    for (int step = 0; step < steps; step++) {
      wave_kernels().kernel("wave")(before, now, c, next);
      streamSwap(before, now);
      streamSwap(now, next);
    }
    tape.stop();
    now.finish();
  }

  std::vector<float> gradients() {
    const Quantities found = tape.vjp({now}, {start, c}, {now});
    std::vector<float> all = download(Floats(found[0].stream()));
    std::ranges::copy(download(Floats(found[1].stream())), std::back_inserter(all));
    return all;
  }

  Floats start;
  Floats c;
  Floats now;
  Tape tape;
};

bool merges() { return std::string(backend_name()) != "check"; }

// The interpreter runs each call singly, and this arithmetic has the same bits on every device.
template <class Work>
auto on_check(const Work& work) {
  const unsigned own = brook::detail::current_device();
  std::vector<unsigned> all(brook::detail::find_devices("all", nullptr, 0));
  brook::detail::find_devices("all", all.data(), all.size());
  const auto is_check = [](unsigned number) {
    return std::string(brook::detail::device_info(number).backend) == "check";
  };
  brook::detail::use_device(*std::ranges::find_if(all, is_check));
  auto result = work();
  brook::detail::use_device(own);
  return result;
}

TEST(Plans, TheAdjointOfAStencilIsSweptAndKeepsItsBits) {
  Waves waves(24, 0);
  const Counters counters;
  const std::vector<float> gradients = waves.gradients();
  if (!merges()) return;
  // Each step is run again, and has an adjoint and its transposed gather.
  EXPECT_GE(counters.grown(&Stats::calls_swept), 3 * 22);
  EXPECT_LE(counters.grown(&Stats::launches), 14);
  EXPECT_EQ(gradients, on_check([] { return Waves(24, 0).gradients(); }));
}

TEST(Plans, SoIsThatOfAnInteriorWithASourceAndAScalar) {
  const auto gradients = [] {
    const Floats start = field(1);
    const Scalar<float> k = 0.2F;
    Floats a = blank<float>(kSide, kSide);
    Floats b = blank<float>(kSide, kSide);
    Tape tape;
    a.assign(start);
    for (int step = 0; step < 12; step++) {
      wave_kernels().kernel("inner")(a, k, b.domain(int2(1, 1), int2(kSide - 1, kSide - 1)));
      wave_kernels().kernel("set")(1.0F, b.domain(int2(9, 9), int2(10, 10)));
      streamSwap(a, b);
    }
    a.finish();
    const Counters counters;
    const Quantities found = tape.vjp({a}, {start, k}, {a});
    const std::vector<float> by_start = download(Floats(found[0].stream()));
    EXPECT_NE(found[1].like(k).value(), 0);
    return std::pair(by_start, counters.grown(&Stats::launches));
  };
  const auto [by_start, launches] = gradients();
  if (!merges()) return;
  EXPECT_LE(launches, 16);
  EXPECT_EQ(by_start, on_check(gradients).first);
}

TEST(Plans, AndThatOfAFlatStencil) {
  const Floats start = upload(download(field(1)));
  const Floats a = blank<float>(kSide * kSide);
  Tape tape;
  a.assign(start);
  for (int step = 0; step < 12; step++) wave_kernels().kernel("line")(a, kSide, a);
  a.finish();
  const Counters counters;
  EXPECT_TRUE(tape.vjp({a}, {start}, {a})[0].stream().finish());
  if (merges()) {
    EXPECT_GE(counters.grown(&Stats::calls_swept), 20);
  }
}

TEST(Plans, AFilterPassesOnOneFieldWhateverItsWeights) {
  const Floats a = field(1);
  const Floats w = field(2, 3);
  const Floats b = blank<float>(kSide, kSide);
  const Floats c = blank<float>(kSide, kSide);
  Tape tape;
  wave_kernels().kernel("filter")(a, w, 2.0F, b);
  wave_kernels().kernel("filter")(b, w, -0.5F, c);
  const Floats seed = field(3);
  c.finish();
  const Counters counters;
  const std::vector<float> back = download(Floats(tape.vjp({c}, {a}, {seed})[0].stream()));
  EXPECT_LE(counters.grown(&Stats::bytes_stored), 7 * sizeof(float) * kSide * kSide);
  const std::vector<float> forth = download(Floats(tape.jvp({c}, {a}, {a})[0].stream()));
  const double expected =
      std::inner_product(forth.begin(), forth.end(), download(seed).begin(), 0.0);
  EXPECT_NEAR(std::inner_product(back.begin(), back.end(), download(a).begin(), 0.0), expected,
              1e-5 * std::abs(expected));
}

TEST(Plans, AMatrixProductsGradientsAreSummedInOrder) {
  constexpr int kSize = 36;
  const Floats a = field(1, kSize);
  const Floats b = field(2, kSize);
  const Floats seed = field(3, kSize);
  const Floats c = blank<float>(kSize, kSize);
  Tape tape;
  wave_kernels().kernel("product")(a, b, kSize, c);
  const Counters counters;
  const std::vector<float> by_b = download(Floats(tape.vjp({c}, {a, b}, {seed})[1].stream()));
  EXPECT_GE(counters.grown(&Stats::calls), 3);  // the adjoint, and a sum for each operand
  const std::vector<float> left = download(a);
  const std::vector<float> right = download(seed);
  EXPECT_EQ(by_b, tabulate<float>(kSize * kSize, [&](int i) {
              float sum = 0;
              for (int y = 0; y < kSize; y++) {
                const volatile float term =
                    left[y * kSize + i / kSize] * right[y * kSize + i % kSize];
                sum += term;
              }
              return sum;
            }));
}

TEST(Plans, SoAreThoseOfFlatProducts) {
  constexpr int kSize = 36;
  const auto gradients = [&](const char* name, const Shape& of_factors, const Shape& of_product) {
    const auto shaped = [](int seed, const Shape& shape) {
      const Floats made(shape);
      made.read(download(field(seed, kSize)));
      return made;
    };
    const Floats a = shaped(1, of_factors);
    const Floats b = shaped(2, of_factors);
    const Floats seed = shaped(3, of_product);
    const Floats c(of_product);
    Tape tape;
    wave_kernels().kernel(name)(a, b, kSize, c);
    const Counters counters;
    const Quantities found = tape.vjp({c}, {a, b}, {seed});
    EXPECT_GE(counters.grown(&Stats::calls), 3) << name;
    return std::pair(download(found[0].like(a)), download(found[1].like(b)));
  };
  const Shape square{kSize, kSize};
  const Shape line{kSize * kSize};
  const auto expected = gradients("product", square, square);
  EXPECT_EQ(gradients("flat_product", line, square), expected);
  EXPECT_EQ(gradients("line_product", line, line), expected);
}

TEST(Checkpoints, AnyBudgetGivesTheSameBits) {
  constexpr size_t kBytes = 4 * 4 * sizeof(float);
  const std::vector<float> unbounded = Waves(130, 1000 * kBytes, 4).gradients();
  for (const size_t streams : {1, 5, 12, 40}) {
    Waves waves(130, streams * kBytes, 4);
    EXPECT_EQ(waves.gradients(), unbounded) << streams;
    EXPECT_EQ(waves.gradients(), unbounded) << streams;
  }
}

TEST(Checkpoints, ALongLoopTakesFewCallsForEachStep) {
  const auto calls_for_each_step = [](int steps) {
    const Counters counters;
    Waves(steps, 26 * 2 * 2 * sizeof(float), 2).gradients();
    return 1.0 * counters.grown(&Stats::calls) / steps;
  };
  EXPECT_LE(calls_for_each_step(240), 5);
  EXPECT_LE(calls_for_each_step(2000), 7);
}

TEST(Plans, TwoThousandStepsFitInFortyStates) {
  if (!merges()) GTEST_SKIP();
  constexpr int kLargeSide = 512;
  brook::finish();
  const uint64_t before = stats().peak_device_bytes;
  Waves(2000, 0, kLargeSide).gradients();
  EXPECT_LE(stats().peak_device_bytes - before, 40 * kLargeSide * kLargeSide * sizeof(float));
}

}  // namespace
}  // namespace freshet::test
