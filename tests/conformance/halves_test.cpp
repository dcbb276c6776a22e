// `half`: stored in 16 bits, and computed in float.
#include "halves.h"

#include <unistd.h>

#include <cmath>
#include <cstdio>

#include "freshet/files.h"
#include "freshet/measure.h"
#include "freshet/module.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

constexpr int kHalfInfinity = 0x7c00;

half half_with(int bits) {
  half made;
  made.bits = bits;
  return made;
}

// By the definition of the format. Infinity stands for the next power of two.
float size_of_half(int bits) {
  return bits < 1024 ? std::ldexp(static_cast<float>(bits), -24)
                     : std::ldexp(static_cast<float>(1024 + bits % 1024), bits / 1024 - 25);
}

std::vector<int> bits_in(const brook::Stream<half>& stream) {
  std::vector<int> bits;
  for (const half each : download(stream)) bits.push_back(each.bits);
  return bits;
}

TEST(Halves, WidenExactly) {
  const auto floats = blank<float>(65536);
  from_halves(upload(tabulate<half>(65536, half_with)), floats);
  EXPECT_TRUE(holds(floats, [](int bits) {
    const int rest = bits % 32768;
    const float size = rest < kHalfInfinity    ? size_of_half(rest)
                       : rest == kHalfInfinity ? INFINITY
                                               : NAN;
    return bits < 32768 ? size : -size;
  }));
}

TEST(Halves, RoundToNearestAndTiesToEven) {
  std::vector<float> floats = {1e30f, -INFINITY, 1e-30f, -0.0f};
  std::vector<int> want = {kHalfInfinity, 0xfc00, 0, 0x8000};
  for (int bits = 0; bits < kHalfInfinity; bits++) {
    const float tie = (size_of_half(bits) + size_of_half(bits + 1)) / 2;
    floats.insert(floats.end(), {std::nextafter(tie, 0.0f), -tie, std::nextafter(tie, INFINITY)});
    want.insert(want.end(), {bits, 0x8000 + bits + bits % 2, bits + 1});
  }
  const auto halves = blank<half>(floats.size());
  to_halves(upload(floats), halves);
  EXPECT_EQ(bits_in(halves), want);
}

TEST(Halves, AreRoundedWhenStoredAndOnlyThen) {
  const auto halves = blank<half>(5000);
  const auto floats = blank<float>(5000);
  to_halves(upload(std::vector(5000, 0.1f)), halves);
  cancel_in_float(halves, 64.0f, halves);
  twice_any(halves, halves);
  from_halves(halves, floats);
  EXPECT_TRUE(holds(floats, [](int) { return 2 * size_of_half(0x2e66); }));
}

TEST(Halves, ServeInVectorsStructsGathersAndScatters) {
  const auto reversed = blank<half4>(2);
  reverse_halves(upload<half4>({{1, 2, 3, 4}, {5, 6, 7, 0.5f}}), 1, reversed);
  EXPECT_TRUE(download(reversed)[0] == half4(0.5f, 7, 6, 5));
  const auto samples = upload<Weighed>({{1.5f, -4, {1, 0.25f}}});
  weigh(samples, samples);
  EXPECT_TRUE(download(samples)[0].range == half2(-3, -0.75f));
}

TEST(Halves, RoundAtEachStepOfAStencil) {
  constexpr int kSide = 96;
  auto want = tabulate<half>(size_t{kSide} * kSide, [](int i) { return scramble(i) % 999 / 7.0f; });
  const auto field = upload(want, kSide, kSide);
  for (int step = 0; step < 4; step++) {
    smooth_halves(field, field);
    want = tabulate<half>(want.size(), [&](int i) {
      const int x = i % kSide;
      return (want[i - (x > 0)] + want[i + (x < kSide - 1)] + want[i < kSide ? i : i - kSide]) / 3;
    });
  }
  EXPECT_TRUE(download(field) == want);
}

TEST(Halves, AreReducedAndMeasured) {
  const auto items = upload(tabulate<half>(30000, [](int i) { return i % 100 * 0.25f; }));
  float total = 0;
  half most;
  sum_halves(items, total);
  most_half(items, most);
  EXPECT_EQ(total, 371250);
  EXPECT_EQ(most, 24.75f);
  EXPECT_EQ(freshet::sum(items), 371250);
  EXPECT_EQ(argmax(items).index, 99U);
}

TEST(Halves, AreSavedAndLoaded) {
  const std::string path = testing::TempDir() + "halves-" + std::to_string(getpid()) + ".npy";
  // The second is just past a tie, onto which a float would round it.
  save_npy(path, upload<double>({-2, 1 + 0x1p-11 + 0x1p-40}));
  const brook::Stream<half> halves = load_npy<half>(path);
  EXPECT_EQ(bits_in(halves), (std::vector{0xc000, 0x3c01}));
  save_npy(path, halves);
  EXPECT_TRUE(holds(load_npy<float>(path), {-2, 1 + 0x1p-10f}));
  save_npy(path, upload<int>({65520}));
  EXPECT_THROW(load_npy<half>(path), FileError);
  std::remove(path.c_str());
}

TEST(Halves, AreNotTakenForShortsByAModule) {
  const Kernel fill = Module("kernel void fill(half x, out half y<>) { y = x; }").kernel("fill");
  const auto halves = blank<half>(1);
  const auto shorts = blank<short>(1);
  EXPECT_TRUE(fill(3, halves));
  EXPECT_EQ(download(halves)[0], 3);
  EXPECT_FALSE(fill(3, shorts));
  EXPECT_STREQ(shorts.errorLog(),
               "kernel 'fill': argument 'y' holds short, but the kernel wants half\n");
}

TEST(Halves, AreNotSummedWhereInstancesMayMeet) {
  const Module module("kernel void add(int key<>, out half sums[]) { sums[key] += 0.5; }");
  const auto sums = blank<half>(10);
  module.kernel("add")(blank<int>(100), sums);
  EXPECT_NE(std::string(sums.errorLog()).find("the update of 'sums' at"), std::string::npos);
}

}  // namespace
}  // namespace freshet::test
