#include "generics.h"

#include <bit>

#include "support/streams.h"

namespace freshet::test {
namespace {

TEST(Generics, TakeTheirTypesFromTheStreams) {
  const auto bytes = blank<uchar>(3);
  scale_any(100, upload<uchar>({1, 2, 3}), bytes);
  EXPECT_TRUE(holds(bytes, {100, 200, 44}));
  const auto pairs = blank<double2>(1);
  scale_any(double2(2, 3), upload<double2>({{0.1, -1}}), pairs);
  EXPECT_TRUE(holds(pairs, {double2(0.2, -3)}));
}

TEST(Generics, TakeAnyPlainStructOfTheirFile) {
  const auto r = blank<Sample>(2);
  rotate(upload<Sample>({{0.5, 1}, {1.5, 2}}), r);
  const std::vector<Sample> got = download(r);
  EXPECT_EQ(std::pair(got[0].value, got[0].id), std::pair(1.5, short{2}));
  EXPECT_EQ(std::pair(got[1].value, got[1].id), std::pair(0.5, short{1}));
}

TEST(Generics, AnUnsuitableTypeIsAnErrorThatNamesTheLine) {
  const auto r = blank<Sample>(1);
  scale_any(Sample{}, blank<Sample>(1), r);
  EXPECT_EQ(r.error(), brook::BR_ERROR_KERNEL);
  const std::string log = r.errorLog();
  EXPECT_NE(log.find("generics.br:22"), std::string::npos) << log;
  EXPECT_NE(log.find("scale_any<Sample>"), std::string::npos) << log;
}

TEST(Overloads, AreChosenByElementAndByRank) {
  const auto whole = blank<int>(1);
  const auto real = blank<float>(1);
  mark(whole);
  mark(real);
  EXPECT_TRUE(holds(whole, {1}));
  EXPECT_TRUE(holds(real, {2}));
  const auto r = blank<int>(2, 3);
  rotate(upload(counting(6), 2, 3), r);
  EXPECT_TRUE(holds(r, {5, 4, 3, 2, 1, 0}));
}

TEST(Widening, LosesNothingAndStoresNoTemporary) {
  constexpr int kCount = 100'003;
  const auto reals = upload(tabulate<float>(kCount, [](int i) { return i == 0 ? 0x1p30 : 1; }));
  const auto bytes = upload(std::vector<uchar>(6 * kCount, 255), 6, kCount);
  auto rows = blank<ulong>(6, 1);
  double total = 0;
  const Counters counters;
  sum_any(reals, total);
  sum_any(bytes, rows);
  EXPECT_EQ(total, 0x1p30 + kCount - 1);
  EXPECT_TRUE(holds(rows, std::vector<ulong>(6, 255 * kCount)));
  EXPECT_LT(counters.grown(&Stats::peak_device_bytes), kCount);
}

TEST(Constants, MayBeTheFilesStructsAndEnums) {
  const auto r = blank<float3>(1);
  follow_recipe(Recipe{kCube, {1, 0}}, kCube, upload<float>({2}), r);
  EXPECT_TRUE(holds(r, {float3(9, 4.5F, 3)}));
}

TEST(Bits, AreCountedAndMultipliedInEitherWidth) {
  __extension__ using Wide = __int128;
  __extension__ using UnsignedWide = unsigned __int128;
  const auto values = tabulate<long>(200, [](int i) {
    return i == 0 ? 0 : (ulong{scramble(i)} << 32 | scramble(i + 200)) >> (i % 64);
  });
  const auto narrow = blank<long4>(values.size());
  const auto wide = blank<long4>(values.size());
  count_bits(upload(values), narrow, wide);
  EXPECT_TRUE(holds(narrow, [&](int i) {
    const auto a = static_cast<uint32_t>(values[i]);
    return long4(std::popcount(a), std::countl_zero(a), static_cast<int>(a) * -7777777L >> 32,
                 a * 0xdeadbeefUL >> 32);
  }));
  EXPECT_TRUE(holds(wide, [&](int i) {
    const ulong a = values[i];
    return long4(std::popcount(a), std::countl_zero(a), Wide{values[i]} * -7777777777777 >> 64,
                 UnsignedWide{a} * 0xdeadbeefdeadbeef >> 64);
  }));
}

TEST(Bits, AreRecastAndSaturated) {
  const auto words = blank<uint2>(3);
  const auto bytes = blank<uchar4>(3);
  recast(upload<double>({-2, 1.5, 256}), words, bytes);
  EXPECT_TRUE(holds(words, {uint2(0, 0xc0000000), uint2(0, 0x3ff80000), uint2(0, 0x40700000)}));
  EXPECT_TRUE(holds(
      bytes, {uchar4(0, 0, 0, 0xc0), uchar4(1, 1, 0xc0, 0x3f), uchar4(255, 255, 0x80, 0x43)}));
}

TEST(Functions, KeepTheirDigitsNearZero) {
  const std::vector<float> values = {1e-12F, -3e-5F, 0.3F, 2.7F};
  const auto single = blank<float4>(values.size());
  const auto full = blank<double4>(values.size());
  near_zero(upload(values), single, full);
  for (size_t i = 0; i < values.size(); i++) {
    const float a = values[i];
    const double b = a;
    const double3 want(std::erf(b), std::log1p(b), std::expm1(b));
    for (int k = 0; k < 3; k++) {
      EXPECT_NEAR(download(single)[i][k] / want[k], 1, 2e-6) << a << ' ' << k;
      EXPECT_NEAR(download(full)[i][k] / want[k], 1, 4e-15) << a << ' ' << k;
    }
    EXPECT_EQ(download(single)[i].w, std::fma(a, a, -(a * a)));
    EXPECT_EQ(download(full)[i].w, std::fma(b, 1 / b, -1));
  }
}

}  // namespace
}  // namespace freshet::test
