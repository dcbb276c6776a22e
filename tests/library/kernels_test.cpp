// The library that kernels include: random numbers, complex numbers and sampling.
#include <algorithm>
#include <array>
#include <complex>
#include <set>

#include "library.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

uint4 philox_on_host(uint4 c, uint2 key) {
  for (int round = 0; round < 10; round++, key = {key.x + 0x9E3779B9, key.y + 0xBB67AE85}) {
    const uint64_t first = uint64_t{0xD2511F53} * c.x;
    const uint64_t second = uint64_t{0xCD9E8D57} * c.z;
    c = uint4((second >> 32) ^ c.y ^ key.x, second, (first >> 32) ^ c.w ^ key.y, first);
  }
  return c;
}

// The known-answer vectors that Random123 publishes for philox4x32 with 10 rounds.
TEST(RandomNumbers, MatchThePublishedVectors) {
  const auto words = blank<uint4>(3);
  encrypt(
      upload<uint4>({{}, {~0U, ~0U, ~0U, ~0U}, {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}}),
      upload<uint2>({{}, {~0U, ~0U}, {0xa4093822, 0x299f31d0}}), words);
  EXPECT_TRUE(holds(words, {{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
                            {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
                            {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}));
}

TEST(RandomNumbers, HaveTheSameBitsOnEveryDevice) {
  constexpr uint kSeed = 0xfedcba98, kStep = 77, kBound = 3'000'000'019;
  const auto stream = blank<Draws>(2, 3, 4, 5);
  draw(kSeed, kStep, kBound, 5, stream);
  std::set<uint> different;
  uint n = 0;
  for (const Draws& draws : download(stream)) {
    const uint4 counter(n % 5, n / 5 % 4, n / 20 % 3 + n / 60 * 0x9E3779B9, kStep);
    const auto word = [&](uint i) -> uint64_t {
      return philox_on_host(counter, {kSeed, i / 4})[i % 4];
    };
    EXPECT_EQ(draws.bits, word(0));
    EXPECT_EQ(draws.below, (word(1) * kBound + (word(2) * kBound >> 32)) >> 32);
    EXPECT_EQ(draws.uniform, std::ldexp(word(3) >> 8, -24));
    EXPECT_EQ(draws.uniform_double, std::ldexp((word(4) << 32 | word(5)) >> 11, -53));
    EXPECT_EQ(draws.after_loop, word(14 + 5));
    different.insert(draws.bits);
    n++;
  }
  EXPECT_EQ(different.size(), 120);
}

// Kolmogorov's statistic, which exceeds 1.95 once in a thousand samples of the right distribution.
template <class Value, class Cumulative>
double misfit(const std::vector<Draws>& all, Value value_of, Cumulative share_below) {
  std::vector<double> values =
      tabulate<double>(all.size(), [&](int i) { return value_of(all[i]); });
  std::ranges::sort(values);
  const auto n = static_cast<double>(values.size());
  double worst = 0;
  for (size_t i = 0; i < values.size(); i++) {
    if (!std::isfinite(values[i])) return INFINITY;
    worst = std::max(worst, std::abs(share_below(values[i]) - (i + 0.5) / n));
  }
  return worst * std::sqrt(n);
}

TEST(RandomNumbers, HaveTheirDistributions) {
  // Taking one word modulo this bound would make its first third twice as likely.
  constexpr uint kBound = 3U << 30;
  const auto stream = blank<Draws>(2, 2, 50, 100);
  draw(1, 2, kBound, 0, stream);
  const std::vector<Draws> all = download(stream);
  const auto even = [](double x) { return x; };
  const auto bell = [](double x) { return std::erfc(-x / std::sqrt(2)) / 2; };
  EXPECT_LT(misfit(all, [](auto& d) { return 1.0 * d.below / kBound; }, even), 1.95);
  EXPECT_LT(misfit(all, [](auto& d) { return d.uniform; }, even), 1.95);
  EXPECT_LT(misfit(all, [](auto& d) { return d.normal; }, bell), 1.95);
  EXPECT_LT(misfit(all, [](auto& d) { return d.normal_double; }, bell), 1.95);
  EXPECT_LT(
      misfit(all, [](auto& d) { return (d.normal2.x + d.normal2.y) * M_SQRT1_2; }, bell), 1.95);
}

template <class Pair, class Results, class Kernel>
void expect_as_std_complex(const Kernel& kernel, double huge, double tolerance) {
  using Complex = std::complex<long double>;
  const std::vector<Pair> a = {{3, 4},     {-2, 0.5},  {0.25, -7},       {-4, 0},
                               {-4, -0.0}, {-1, 1e-9}, Pair(huge, -huge)};
  const std::vector<Pair> b = {{1, -2}, {0, 3}, {-2, 0.5}, {0.5, 0}, {2, 1}, {1, 1}, {0, 0.01}};
  const auto stream = blank<Results>(a.size());
  kernel(upload(a), upload(b), stream);
  const std::vector<Results> results = download(stream);
  for (size_t i = 0; i < a.size(); i++) {
    const Complex x(a[i].x, a[i].y), y(b[i].x, b[i].y);
    const Complex wanted[] = {
        conj(x), x * y,  x / y,   {abs(x), arg(x)}, y.real() * std::polar(1.0L, y.imag()),
        exp(y),  log(x), sqrt(x), pow(x, y)};
    for (int f = 0; f < 9; f++) {
      const Complex got(results[i].of[f].x, results[i].of[f].y);
      EXPECT_LE(abs(got - wanted[f]), tolerance * abs(wanted[f]))
          << "function " << f << " of " << x;
    }
  }

  kernel(upload<Pair>({{0, 0}}), upload<Pair>({{2, 0}}), stream);
  for (const int f : {0, 1, 2, 3, 7, 8}) EXPECT_EQ(download(stream)[0].of[f], Pair(0, 0)) << f;
}

TEST(ComplexNumbers, AgreeWithTheStandardLibrary) {
  expect_as_std_complex<float2, FloatResults>(complex_floats, 1e30, 4e-6);
  expect_as_std_complex<double2, DoubleResults>(complex_doubles, 1e300, 1e-14);
}

TEST(ComplexNumbers, TakeARealOperandAsSuch) {
  const auto stream = blank<RealOperands>(1);
  with_real_operands(upload<float2>({{0, 2}}), stream);
  const RealOperands results = download(stream)[0];
  const std::vector<float2> expected = {{0, 4}, {0, 6}, {0, -0.5}, {-4, 0}, {5, 0}};
  for (size_t i = 0; i < expected.size(); i++) {
    EXPECT_NEAR(results.of[i].x, expected[i].x, 1e-5) << i;
    EXPECT_NEAR(results.of[i].y, expected[i].y, 1e-5) << i;
  }
  EXPECT_EQ(results.wide, double2(0, 0.5));
}

enum Edge { kClamp, kZero, kWrap, kMirror, kReflect };

// Negative for a zero.
int64_t inside(int64_t i, int64_t n, int border) {
  if (border == kClamp || (n == 1 && border != kZero)) return std::clamp<int64_t>(i, 0, n - 1);
  if (border == kZero) return i < n ? i : -1;
  const int64_t period = border == kWrap ? n : border == kMirror ? 2 * n - 2 : 2 * n;
  const int64_t phase = (i % period + period) % period;
  return phase < n ? phase : period - phase - (border == kReflect ? 1 : 0);
}

TEST(Borders, HoldAtAnyDistance) {
  std::vector<int> places = counting(41, -20);
  places.insert(places.end(), {INT_MIN, INT_MIN + 1, INT_MAX});
  const auto found = blank<Labelled>(places.size());
  for (const int n : {1, 2, 5}) {
    const auto line = upload(tabulate<Labelled>(
        n, [](int i) { return Labelled{static_cast<short>(i + 1), float2(0, i + 1)}; }));
    for (int border = kClamp; border <= kReflect; border++) {
      look_up(line, upload(places), border, found);
      const std::vector<Labelled> got = download(found);
      for (size_t i = 0; i < places.size(); i++) {
        const int64_t label = std::max<int64_t>(inside(places[i], n, border) + 1, 0);
        EXPECT_EQ(got[i].label, label) << places[i] << " in " << n << ", border " << border;
        EXPECT_EQ(got[i].value, float2(0, label));
      }
    }
  }
}

// A loop of stencils on the device and on the host.
class Stepping {
 public:
  static constexpr int kSteps = 12;

  explicit Stepping(int3 size)
      : size_(size), grid_(tabulate<int>(size.x * size.y * size.z, scramble)) {}

  unsigned at(int3 p, int3 offset, int border) const {
    int64_t index = 0;
    for (int axis = 2; axis >= 0; axis--) {
      const int64_t along = inside(p[axis] + offset[axis], size_[axis], border);
      if (along < 0) return 0;
      index = index * size_[axis] + along;
    }
    return grid_[index];
  }

  // Returns the launches.
  template <class Step, class Cell>
  uint64_t compare(Step step, Cell cell) {
    auto now =
        size_.z > 1 ? upload(grid_, size_.z, size_.y, size_.x) : upload(grid_, size_.y, size_.x);
    const Counters counters;
    for (int i = 0; i < kSteps; i++) step(now, now);
    const uint64_t launches = counters.grown(&Stats::launches);
    for (int i = 0; i < kSteps; i++) {
      grid_ = tabulate<int>(grid_.size(), [&](int n) {
        return cell(int3(n % size_.x, n / size_.x % size_.y, n / size_.x / size_.y));
      });
    }
    EXPECT_TRUE(holds(now, grid_));
    return launches;
  }

  template <class Step>
  uint64_t compare_with_spread(int border, Step step) {
    return compare(step, [&](int3 p) {
      return at(p, {-2, 0}, border) + 3 * at(p, {}, border) + 5 * at(p, {0, 2}, border) +
             7 * at(p, {1, -1}, border);
    });
  }

 private:
  int3 size_;
  std::vector<int> grid_;
};

// The interpreter runs every call singly.
void expect_swept(uint64_t launches) {
  EXPECT_LE(launches, Stepping::kSteps / (backend_name() == std::string("check") ? 1 : 2));
}

TEST(Borders, AreAllSwept) {
  for (int border = kZero; border <= kReflect; border++) {
    SCOPED_TRACE(border);
    expect_swept(Stepping({131, 70, 1}).compare_with_spread(border, [&](auto& now, auto& next) {
      spread(now, border, next);
    }));
  }
}

TEST(Borders, AreSweptWhenWrittenByHand) {
  expect_swept(Stepping({131, 70, 1}).compare_with_spread(kMirror, [](auto& now, auto& next) {
    spread_by_hand(now, int2(131, 70), next);
  }));
}

TEST(Borders, MayBeCloserThanTheStencilReaches) {
  for (const int3& size : {int3(3, 1500, 1), int3(2500, 2, 1)}) {
    Stepping(size).compare_with_spread(kMirror,
                                       [](auto& now, auto& next) { spread(now, kMirror, next); });
  }
}

TEST(Borders, MixInAVolume) {
  Stepping volume({33, 20, 9});
  volume.compare(spread_in_volume, [&](int3 p) {
    return volume.at(p, {1, 0, -1}, kMirror) + 3 * volume.at(p, {0, -1, 1}, kZero);
  });
}

TEST(Bilinear, BlendsFourElementsAcrossTheBorder) {
  const auto bytes = upload<uchar2>({{255, 0}, {1, 2}, {10, 20}, {30, 255}}, 2, 2);
  const auto reals = upload<float>({1, 2, 4, 8}, 2, 2);
  const auto blended = blank<float3>(5);
  blend(bytes, reals, upload<float2>({{1, 1}, {0.5, 0}, {0.25, 0.5}, {-0.25, 1}, {1.5, -2}}),
        blended);
  EXPECT_TRUE(holds(
      blended, {{30, 255, 8}, {128, 1, 1.5}, {103.25, 39.625, 3.125}, {7.5, 15, 5}, {0, 0, 1.5}}));
}

}  // namespace
}  // namespace freshet::test
