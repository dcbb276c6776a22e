// Generated code leaves the same bytes as the interpreter, and touches no others.
#include <cmath>
#include <numeric>

#include "gpu/devices.h"

namespace freshet::test {
namespace {

using backend::Place;
using plan::LaunchKind;

constexpr std::string_view kSum = "reduce void sum(float a<>, reduce float r<>) { r += a; }";
constexpr std::string_view kIntegerSum = "reduce void sum(int a<>, reduce int r<>) { r += a; }";
// Composes odd affine maps: associative, not commutative, and it forgets no operand.
constexpr std::string_view kCompose = R"(
  reduce void compose(uint3 a<>, reduce uint3 r<>) {
    r = uint3((r.x | 1u) * (a.x | 1u), r.y * (a.x | 1u) + a.y, a.z);
  })";
constexpr std::string_view kStencil = R"(
  kernel void blur(float2 a[][], int size, out float2 b<>) {
    int x = instance().x, y = instance().y;
    b = a[y][x] + a[y - 1][x + 1] + a[(y + 1) % size][x - 2];
  })";
constexpr std::string_view kScatter = R"(
  kernel void reverse(out ushort2 to[], ushort2 from[]) {
    int i = extents(to).x - 1 - instance().x;
    to[i] = from[instance().x];
    to[i].y += to[i].x;
  })";

TEST_P(OnGpu, MapsMixedElementsWithRaggedEnds) {
  const auto kernel = compile(R"(
    typedef struct { uchar tag; double weight; short level; } Item;
    kernel void mix(float3 a<>, char b<>, Item c<>, out float3 d<>, out short2 e<>) {
      d = a.zxy + (float)(c.weight * c.tag);
      e.y = b * c.level + instance().x;
    })");
  const auto small =
      compile("kernel void k(uchar3 a<>, short b<>, out uchar3 c<>) { c = a.zyx + (uchar)b; }");
  Problem problem;
  for (const uint32_t n : {1, 4096, 4099}) problem.add(kernel, shape({n}));
  for (const uint32_t n : {4096, 5001}) problem.add(small, shape({n}));
  problem.add(small, shape({5001}), {{shape({5001}), 0, 1}});
  expect_as_interpreted(problem);
}

TEST_P(OnGpu, MapsWideElementsThroughSharedMemory) {
  const auto kernel = compile(R"(
    struct Wide { int f[16]; };
    struct Mixed { int f[5]; short s; char c; int last; };
    kernel void k(Wide a<>, int3 b[][], out Mixed c<>, out int3 d<>) {
      for (int i = 0; i < 5; i++) c.f[i] += a.f[3 * i] + a.f[15 - i];
      d = b[instance().y - 1][instance().x + 1] * c.s;
    })");
  const auto flat = compile(R"(
    kernel void k(int3 a<>, out double3 b<>) { b = double3(a.z, a.x, a.y); })");
  Problem problem;
  for (const auto& space : {shape({72, 17}), shape({9, 130})}) problem.add(kernel, space);
  problem.add(kernel, shape({67, 19}), {{shape({67, 19}), 1}});
  problem.add(flat, shape({1061}));
  // Lines in which all, few and none change.
  problem.add(compile(R"(
    struct Nine { int f[9]; };
    kernel void k(int a<>, out Nine guarded<>, out Nine compared<>) {
      int part = instance().x / 48 % 3;
      bool changes = part == 0 || (part == 1 && a % 8 == 0);
      if (changes) for (int i = 1; i < 9; i++) guarded.f[i] = guarded.f[i] * 3 + guarded.f[i - 1];
      if (changes && compared.f[8] != 5) for (int i = 0; i < 5; i++) compared.f[i] *= 5;
    })"),
              shape({1100}));
  expect_as_interpreted(problem);
}

TEST_P(OnGpu, DividesExactlyWhereTheDeviceDoesNot) {
  if (GetParam().is_cramped) GTEST_SKIP() << "that makes no difference";
  const auto kernel = compile(R"(
    kernel void k(float a<>, float b<>, out float2 c<>) { c = float2(a / b, sqrt(a)); })");
  Problem problem;
  problem.add(kernel, shape({6}));
  problem.set(0, std::vector<float>{21, 49, 0, 1, -0.0F, INFINITY});
  problem.set(1, std::vector<float>{7, 49, -3, 0, 5, 2});
  const Bytes exact = problem.run(*device);
  for (const bool has_doubles : {false, true}) {
    const auto rough = open([&](backend::gpu::schedule::Limits& limits) {
      limits.has_exact_division = false;
      limits.has_doubles &= has_doubles;
    });
    EXPECT_EQ(problem.run(*rough), exact);
  }
}

TEST_P(OnGpu, TakesTheSineOfAKnownNan) {
  if (GetParam().is_cramped) GTEST_SKIP() << "that makes no difference";
  const auto kernel = compile(R"(
    kernel void k(double a<>, out int b<>) { b = isnan(sin(ceil(a * NAN))) ? 7 : 8; })");
  expect_as_interpreted(Problem().add(kernel, shape({5})));
}

TEST_P(OnGpu, MapsDomainsOfAnyRank) {
  const auto kernel = compile(R"(
    kernel void where(int a<>, out int b<>) {
      int4 at = instance();
      b = a + at.x + 100 * at.y + 10000 * at.z + 1000000 * at.w;
    })");
  Problem problem;
  for (const auto& space : {shape({70, 33}), shape({2, 901}), shape({1202, 2})})
    problem.add(kernel, space, {{space, 2}});
  for (const uint32_t margin : {0, 2})
    problem.add(kernel, shape({7, 5, 9, 6}), {{shape({7, 5, 9, 6}), margin}});
  expect_as_interpreted(problem);
}

TEST_P(OnGpu, GathersClampWhateverIsProved) {
  const auto stencil = compile(kStencil);
  const auto lookup =
      compile("kernel void k(int i<>, short t[], out short o<>) { o = t[i & 63] + t[i]; }");
  Problem problem;
  problem.add(stencil, shape({67, 35}), {}, {35});
  problem.add(stencil, shape({67, 35}), {{shape({20, 9}), 2}, {shape({67, 35})}}, {-4});
  for (const uint32_t length : {63, 64})
    problem.add(lookup, shape({2001}), {{shape({2001})}, {shape({length})}, {shape({2001})}});
  problem.add(compile(kScatter), shape({1500}));
  expect_as_interpreted(problem);
}

TEST_P(OnGpu, ConditionalOutputsKeepTheirOtherElements) {
  Problem problem;
  problem.add(compile(R"(
    kernel void k(short a<>, out int count<>, out float scaled<>) {
      if (a > 90) count += a; else if (a < -95) count -= 3;
      if (a == 7) scaled = scaled * 2.0f; else if (a == 8) scaled = 1.0f / a;
    })"),
              shape({5003}));
  problem.add(compile("kernel void k(out float2 x<>) { if (x.x > 12.0f) x.y = -x.x; }"),
              shape({5003}));
  expect_as_interpreted(problem);
}

TEST_P(OnGpu, DividesByUniformsExactly) {
  const auto kernel = compile(R"(
    kernel void k(int a<>, int d, out int4 o<>) {
      o = int4(a / d, a % (d + 1), (int)((uint)a / (uint)d), (int)((uint)a % (uint)d));
    })");
  Problem problem;
  for (const int32_t divisor : {0, 1, -1, -2, 3, 7, 64, 10000, INT32_MAX, INT32_MIN}) {
    problem.add(kernel, shape({40}), {}, {divisor})
        .set<int32_t>(0, {0, 1, -1, INT32_MAX, INT32_MIN, INT32_MIN + 1});
  }
  expect_as_interpreted(problem);
}

TEST_P(OnGpu, ArithmeticIsTotal) {
  Problem problem;
  problem
      .add(compile(R"(
    kernel void k(float a<>, float b<>, out long4 wide<>, out int4 narrow<>, out float4 real<>) {
      wide = long4((long)a, (long)(ulong)a, (long)((double)a * 3.0), (long)a / (long)b);
      narrow = int4((int)a, (int)(uint)a, (char)a + (ushort)a, ((int)a << (int)b) % (int)b);
      real = float4(min(a, b), max(a, b), a == a ? round(a) : 0.0f, b * b + 0.1f / (abs(b) + 3.0f));
    })"),
           shape({300}))
      .set<float>(0, {NAN, INFINITY, -INFINITY, 0x1p31F, -0x1p31F, 0x1p32F, 0x1p63F, -0x1p63F, 0.0F,
                      -0.0F, 2.5F, 1e-40F})
      .set<float>(1, {1, 0, -1, 33, -1, 64, 2, -1, -0.0F, 0.0F, -0.5F, 1e-41F});
  expect_as_interpreted(problem);
}

TEST_P(OnGpu, LoopsDivergeAndReadTables) {
  Problem problem;
  problem.add(compile(R"(
    kernel void k(int a<>, out int steps<>) {
      int n = abs(a) + instance().y, i = 0;
      while (i < 50) { if (n <= 1) break; n = (n & 1) ? 3 * n + 1 : n >> 1; i++; }
      steps = i;
    })"),
              shape({45, 37}));
  problem.add(compile(R"(
    kernel void k(int taps[], int a<>, out int o<>) {
      o = 0;
      for (int i = 0; i < extents(taps).x; i++) o = o * a + taps[i];
    })"),
              shape({2000}), {{shape({19}), 0, 3}, {shape({2000})}});
  expect_as_interpreted(problem);
}

void add_fold(Problem& problem, const KernelPointer& kernel, const plan::Shape& space,
              const plan::Shape& target, uint32_t margin = 0, uint32_t skew = 0) {
  problem.add(kernel, space, {{space, margin, skew}, {target, margin}});
}

TEST_P(OnGpu, FoldsBlocksOfEveryShape) {
  const auto kernel = compile(kIntegerSum);
  Problem problem;
  for (const uint32_t n : {1, 2, 67, 2049, 70001})
    add_fold(problem, kernel, shape({n}), shape({1}));
  add_fold(problem, kernel, shape({3003}), shape({1001}));
  add_fold(problem, kernel, shape({1001, 70}), shape({1, 70}));
  add_fold(problem, kernel, shape({37, 900}), shape({37, 1}));
  add_fold(problem, kernel, shape({6, 10, 9, 4}), shape({3, 2, 3, 2}), 1);
  expect_as_interpreted(problem);
}

TEST_P(OnGpu, FoldsInOrder) {
  const auto kernel = compile(kCompose);
  Problem problem;
  for (const uint32_t n : {2, 333, 40001}) add_fold(problem, kernel, shape({n}), shape({1}));
  add_fold(problem, kernel, shape({6, 3000}), shape({3, 1}));
  expect_as_interpreted(problem);
}

// Lanes hand these on in two rounds, so a load that is put off past a barrier sees the second.
TEST_P(OnGpu, FoldsWideStructs) {
  const auto kernel = compile(R"(
    typedef struct { ulong a; double b, c, d, e, f, g; } Wide;
    reduce void fold(Wide p<>, reduce Wide w<>) {
      w.a += p.a; w.b += p.b; w.c += p.c; w.d += p.d; w.e += p.e; w.f += p.f; w.g += p.g;
    })");
  Problem problem;
  add_fold(problem, kernel, shape({10}), shape({1}));
  std::vector<double> whole_numbers(70);
  std::iota(whole_numbers.begin(), whole_numbers.end(), 1);
  problem.set(0, whole_numbers);
  expect_as_interpreted(problem);
}

TEST_P(OnGpu, TheTreeIgnoresAlignmentAndStrides) {
  const auto kernel = compile(kSum);
  Problem problem;
  add_fold(problem, kernel, shape({300, 200}), shape({1, 1}));
  add_fold(problem, kernel, shape({300, 200}), shape({1, 1}), 3, 1);
  const Bytes arena = problem.run(*device);
  EXPECT_EQ(problem.operand(arena, 0, 1, sizeof(float)),
            problem.operand(arena, 1, 1, sizeof(float)));
}

TEST_P(OnGpu, ABatchGivesTheBitsOfItsSteps) {
  const auto sum = compile(kSum);
  const auto compose = compile(kCompose);
  const auto stencil = compile(kStencil);
  const auto scatter = compile(kScatter);
  Problem problem;
  for (uint32_t n = 1; n <= 2048; n += 1 + n / 2) {
    add_fold(problem, sum, shape({n}), shape({1}));
    add_fold(problem, compose, shape({n + 1}), shape({1}));
    problem.add(stencil, shape({n % 31 + 2, 9}), {}, {9}).add(scatter, shape({n}));
  }
  add_fold(problem, sum, shape({5, 400}), shape({5, 1}));
  add_fold(problem, sum, shape({2000}), shape({500}));
  EXPECT_TRUE(problem.run(*device, LaunchKind::Batch) == problem.run(*device));
}

TEST_P(OnGpu, CopiesPiecesTogether) {
  constexpr uint64_t kBytes = 1 << 16;
  const auto source = device->allocate(kBytes, Place::Host);
  const auto back = device->allocate(kBytes, Place::Host);
  const std::array stores = {device->allocate(kBytes, Place::Device),
                             device->allocate(kBytes, Place::Device)};
  for (uint64_t i = 0; i < kBytes; i++) source->host[i] = static_cast<std::byte>(i % 251 + 1);
  std::fill_n(back->host, kBytes, std::byte{0});

  std::vector<std::byte> want(kBytes);
  std::vector<backend::Piece> up;
  std::vector<backend::Piece> down;
  uint64_t offset = 0;
  for (const uint64_t bytes : {16, 48, 4, 9001, 3, 100, 1, 8192, 7}) {
    const plan::Address stored{stores[up.size() % 2].get(), offset + 4 * (up.size() % 3)};
    up.push_back({stored, {source.get(), offset}, bytes});
    down.push_back({{back.get(), offset}, stored, bytes});
    std::copy_n(source->host + offset, bytes, &want[offset]);
    offset += bytes + (bytes % 2 == 0 ? 0 : 21) + (bytes < 8 ? 16 : 0);
  }
  device->copy_together(up);
  device->copy_together(down);
  device->wait(device->submit());
  EXPECT_TRUE(std::equal(want.begin(), want.end(), back->host));
}

TEST_P(OnGpu, DescriptorsOutliveManyBatchesInFlight) {
  const plan::Launch launch{LaunchKind::Batch,
                            {compile("kernel void k(int by, out int o<>) { o += by; }")}};
  constexpr uint32_t kSteps = 1000;
  const int64_t rounds = GetParam().is_cramped ? 2 : 400;
  const auto memory = device->allocate(kSteps * sizeof(int32_t), Place::Device);
  device->zero({memory.get()}, kSteps * sizeof(int32_t));
  int64_t round = 0;
  std::vector<plan::Operand> operands(kSteps);
  std::vector<plan::Step> steps(kSteps);
  for (uint32_t i = 0; i < kSteps; i++) {
    operands[i] = {{memory.get(), i * sizeof(int32_t)}, {}, {1, 1, 1}};
    steps[i] = {0, {}, &operands[i], reinterpret_cast<const std::byte*>(&round)};
  }
  const auto program =
      device->build(launch, device->choose(launch, steps), backend::Effort::Compile);
  for (round = 1; round <= rounds; round++) program->run(steps, backend::Order::After);

  std::vector<int32_t> totals(kSteps);
  device->download(totals.data(), {memory.get()}, kSteps * sizeof(int32_t), device->submit());
  EXPECT_EQ(totals, std::vector<int32_t>(kSteps, rounds * (rounds + 1) / 2));
}

TEST_P(OnGpu, RefusesLocalArraysThatWouldOverrunAStack) {
  const auto cramped =
      open([](backend::gpu::schedule::Limits& limits) { limits.private_bytes = 2048; });
  Problem problem;
  problem.add(compile("kernel void k(int a<>, out int b<>) { int t[999]; t[a] = 1; b = t[b]; }"),
              shape({4}));
  try {
    problem.run(*cramped);
    FAIL() << "it ran";
  } catch (const backend::Error& error) {
    EXPECT_TRUE(
        std::string_view(error.what()).ends_with("local arrays, and this kernel needs 3996"));
  }
}

TEST_P(OnGpu, NamesAMissingFeature) {
  const auto lacking =
      open([](backend::gpu::schedule::Limits& limits) { limits.has_doubles = false; });
  Problem problem;
  problem.add(compile("kernel void k(double a<>, out double b<>) { b = a * a; }"), shape({4}));
  try {
    problem.run(*lacking);
    FAIL() << "it ran";
  } catch (const backend::Error& error) {
    const std::string_view complaint = error.what();
    EXPECT_NE(complaint.find(" has no double precision"), std::string_view::npos);
    EXPECT_TRUE(complaint.ends_with("FRESHET_BACKEND=cpu"));
  }
}

}  // namespace
}  // namespace freshet::test
