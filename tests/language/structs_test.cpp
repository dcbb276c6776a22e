// `auto`, operators, large structs, and programs that have their own uses for the newer names.
#include <array>
#include <numeric>

#include "language/kernels.h"

namespace freshet::test {
namespace {

// What the statements leave in `o`, for `a` = 3.
std::vector<double> outputs_of(const std::string& definitions, const std::string& statements,
                               size_t count) {
  auto outputs = blank<double>(count);
  kernel_in(definitions + "\nkernel void k(float a<>, out double o[]) {" + statements + "}")(
      upload(std::vector<float>{3}), outputs);
  return download(outputs);
}

using Numbers = std::vector<double>;

TEST(Auto, TakesTheTypeOfItsValue) {
  EXPECT_EQ(outputs_of(R"(
    struct Pair { int i; half h; };
    constexpr auto kSide = 2 + 1;
    template <class T> kernel T twice(T x) { auto sum = x + x; return sum; })",
                       R"(
    auto whole = 7, tenth = 0.1;
    const auto precise = 0.1l;
    auto v = int3(1, 2, 3) * a;
    auto pair = Pair{5, 0.1};
    auto const stored = pair.h;
    auto truth = a > 2;
    float table[kSide];
    for (auto i = 0u; i < kSide; i++) table[i] = i - 1;
    o[0] = whole / 2, o[1] = tenth, o[2] = precise, o[3] = v.z + sizeof v, o[4] = stored;
    o[5] = sizeof truth, o[6] = table[0] > 0, o[7] = twice(pair.i) / 4;)",
                       8),
            (Numbers{3, 0.1F, 0.1, 21, 0.1F, 1, 1, 2}));
}

TEST(Auto, GivesAConstantOfTheFileTheHostsType) {
  EXPECT_EQ(outputs_of("const auto kStep = 0.1; constexpr auto kTwice = 2 * kStep, kSmall = 0.5;"
                       "const auto kRough = 0.1f;",
                       "o[0] = kStep, o[1] = kTwice, o[2] = sizeof kSmall, o[3] = kRough;", 4),
            (Numbers{0.1, 0.2, 8, 0.1F}));
}

constexpr const char* kDual = R"(
  struct Dual { float v, d; };
  kernel Dual operator+(Dual a, Dual b) { return {a.v + b.v, a.d + b.d}; }
  kernel Dual operator+(Dual a, float b) { return a + Dual{b}; }
  kernel Dual operator-(Dual a) { return {-a.v, -a.d}; }
  kernel Dual operator-(Dual a, Dual b) { return a + -b; }
  kernel Dual operator*(Dual a, Dual b) { Dual r = {a.v * b.v, a.v * b.d + a.d * b.v}; return r; }
  template <class T> kernel Dual operator*(T s, Dual a) { return {s * a.v, s * a.d}; }
  kernel bool operator==(Dual a, Dual b) { return a.v == b.v; }
  kernel bool operator < (Dual a, Dual b) { return a.v < b.v; }
  kernel bool operator!(Dual a) { return a.v == 0; }
  kernel Dual sqrt(Dual a) { return {sqrt(a.v), a.d / (2 * sqrt(a.v))}; }
  template <class T> kernel T cube(T x) { return x * x * x; }
)";

TEST(Operators, HaveCsPrecedenceAndImplyTheirAssignments) {
  EXPECT_EQ(outputs_of(kDual, R"(
    Dual x = {a, 1};
    Dual y = cube(x) - 2 * x * x + 1;
    o[0] = y.v, o[1] = y.d;
    Dual all[2] = {x, x};
    int i = 0;
    all[i++] *= x;
    o[2] = all[0].d + 10 * i;
    o[3] = (x++).v;
    o[4] = sqrt(x).d;
    o[5] = (x == x) + 2 * (x != y) + 4 * (y < x) + 8 * !x + 16 * (x < y);)",
                       6),
            (Numbers{10, 15, 16, 3, 0.25, 19}));
}

TEST(Braces, AreEvaluatedBeforeTheyAreAssigned) {
  EXPECT_EQ(outputs_of(kDual, R"(
    Dual x = {a, 1};
    float3 v = 9;
    x = {x.d, x.v};
    v = {x.d, 2};
    o[0] = x.v, o[1] = x.d, o[2] = v.x, o[3] = v.z;)",
                       4),
            (Numbers{1, 3, 3, 0}));
}

TEST(Operators, FoldAndCollideMemberByMember) {
  struct Dual {
    float v, d;
  };
  const Module module(kDual + std::string(R"(
    reduce void squares(Dual x<>, reduce Dual t<>) { t += x * x; }
    kernel void tally(Dual x<>, out Dual bins[]) { bins[(int)x.v] += x; })"));
  const auto items = upload(tabulate<Dual>(30'000, [](int i) { return Dual{float(i % 2), 1}; }));
  Dual total{};
  auto bins = blank<Dual>(2);
  ASSERT_TRUE(module.kernel("squares")(items, total)) << module.log();
  ASSERT_TRUE(module.kernel("tally")(items, bins));
  EXPECT_EQ(total.v, 15'000);
  EXPECT_EQ(total.d, 30'000);
  EXPECT_EQ(download(bins)[1].v, 15'000);
  EXPECT_EQ(download(bins)[0].d, 15'000);
}

TEST(Operators, CollideWithoutLossIfTheyLoopOverMembers) {
  struct Moments {
    int sums[5], peak, label;
  };
  auto bins = blank<Moments>(2);
  kernel_in(R"(
    struct Moments { int sums[5], peak, label; };
    kernel Moments operator+(Moments a, int x) {
      for (int i = 0; i < 5; i++) a.sums[i] += i * x;
      a.peak = max(a.peak, x);
      return a;
    }
    kernel void k(int x<>, out Moments bins[]) { if (x > 0) bins[x % 2] += x; })")(
      upload(tabulate<int>(400'000, [](int i) { return i % 4; })), bins);
  EXPECT_EQ(download(bins)[0].sums[1], 200'000);
  EXPECT_EQ(download(bins)[1].sums[4], 1'600'000);
  EXPECT_EQ(download(bins)[1].peak, 3);
}

TEST(NewNames, GiveWayToAProgramsOwnInEveryDialect) {
  for (const char* dialect : {"freshet", "brook+", "brookgpu"}) {
    EXPECT_EQ(outputs_of(std::string("#pragma freshet dialect ") + dialect + R"(
      #include <freshet/std/complex.br>
      typedef struct { float m[9]; } float3x3;
      const float M_LOG2E = 4, tgamma = 5;
      enum { FP_ZERO = 6 };
      kernel float erfc(float x) { return x + 1; }
      kernel void cbrt(float x, out float y<>) { y = 2 * x; }
      kernel int copysign(int a, int b) { return a * b; }
      kernel float hypot(float x, float y, float z) { return hypot(hypot(x, y), z); }
      kernel float transpose(float3x3 a) { return a.m[1]; }
      kernel float operator(float x) { return -x; })",
                         R"(
      float remainder = 1, ctz = 2, auto = 7, lgamma;
      float3x3 m = {{0, 8}};
      cbrt(a, lgamma);
      auto *= 2;
      o[0] = erfc(3), o[1] = lgamma, o[2] = copysign(a, -2.5), o[3] = transpose(m);
      o[4] = (remainder < ctz) + auto + operator(1), o[5] = M_LOG2E + tgamma + FP_ZERO;
      o[6] = round(hypot(a, 4, 12));)",
                         7),
              (Numbers{4, 6, -6, 8, 14, 15, 13}))
        << dialect;
  }
}

TEST(LargeStructs, AreTargetsOfReductions) {
  using Big = std::array<int, 70>;
  const auto items = upload(tabulate<Big>(100, [](int i) {
    Big big;
    std::iota(big.begin(), big.end(), i);
    return big;
  }));
  Big total{};
  kernel_in(R"(struct S { int v[70]; };
    reduce void k(S s<>, reduce S t<>) { for (int i = 0; i < 70; i++) t.v[i] += s.v[i]; })")(items,
                                                                                             total);
  for (int j = 0; j < 70; j++) EXPECT_EQ(total[j], 4950 + 100 * j);
}

TEST(LargeStructs, AreReducedInOrderWholeAndInPart) {
  struct Big {
    int last;
    float v[300];
  };
  constexpr int kCount = 4500;
  const auto items = upload(tabulate<Big>(kCount, [](int i) {
    Big big{.last = i};
    for (int j = 0; j < 300; j++) big.v[j] = static_cast<float>(i % 3 + j);
    return big;
  }));
  const auto fold = kernel_in(R"(struct S { int last; float v[300]; };
    reduce void k(S s<>, reduce S t<>) {
      t.last = s.last;
      for (int i = 0; i < 300; i++) t.v[i] += s.v[i];
    })");
  for (const int targets : {1, 50}) {
    const auto totals = upload(std::vector<Big>(targets));
    fold(items, totals);
    const std::vector<Big> got = download(totals);
    const int length = kCount / targets;
    for (int i = 0; i < targets; i++) {
      ASSERT_EQ(got[i].last, (i + 1) * length - 1);
      for (int j = 0; j < 300; j++) ASSERT_EQ(got[i].v[j], length * (1 + j));
    }
  }
}

TEST(LargeStructs, AreReadAndWrittenWhole) {
  struct Big {
    int tag;
    float v[300];
    short3 p[300];
    double d[300];
  };
  const auto items = upload(tabulate<Big>(37, [](int i) {
    Big big{};
    big.tag = 36 - i;
    for (int j = 0; j < 300; j++) {
      big.d[j] = big.v[j] = static_cast<float>(1000 * i + j);
      big.p[j] = short3(i, j, -j);
    }
    return big;
  }));
  kernel_in(R"(struct S { int tag; float v[300]; short3 p[300]; double d[300]; };
    kernel void k(S s<>, out S y<>) {
      for (int i = 0; i < 300; i++) {
        y.v[i] = s.d[299 - i] + s.tag;
        y.p[i] = s.p[299 - i].zyx;
        y.d[i] += s.v[299 - i];
      }
    })")(items, items);
  const std::vector<Big> got = download(items);
  for (int i = 0; i < 37; i++) {
    ASSERT_EQ(got[i].tag, 36 - i);
    for (int j = 0; j < 300; j++) {
      ASSERT_EQ(got[i].v[j], 999 * i + 335 - j);
      ASSERT_EQ(got[i].p[j], short3(j - 299, 299 - j, i));
      ASSERT_EQ(got[i].d[j], 2000 * i + 299);
    }
  }
}

}  // namespace
}  // namespace freshet::test
