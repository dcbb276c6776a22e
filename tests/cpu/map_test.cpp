// Streams, tables, arrays and control flow on the cpu back end, against the interpreter.
#include <fmt/format.h>

#include "backend/cache.h"
#include "backend/cpu/blueprint.h"
#include "backend/cpu/device.h"
#include "backend/cpu/plugin.h"
#include "cpu/harness.h"

namespace freshet::test {
namespace {

using Map = CpuTest;

constexpr std::string_view kStructs = R"(
  typedef struct { char a; double b; short c; float d; } Mixed;
  typedef struct { float4 a; float4 b; float4 c; float4 d; float4 e; uchar f; } Large;
)";

std::string with_structs(std::string_view source) { return fmt::format("{}{}", kStructs, source); }

std::vector<Scene> with(std::vector<Scene> scenes, const std::string& name, const Filler& filler) {
  for (Scene& scene : scenes) scene.contents[name] = filler;
  return scenes;
}

TEST_F(Map, SeesPositionsInEveryRank) {
  expect_agreement("kernel void k(int a<>, out int4 p<>) { p = instance() + a; }", boxes());
  expect_agreement("kernel void k(float a<>, float s, out float b<>) { b = a * s + b; }", boxes());
}

TEST_F(Map, MovesVectorsOfEveryWidth) {
  for (const char* element : {"uchar", "short", "float", "double"}) {
    expect_agreement(fmt::format(R"(kernel void k({0}2 a<>, {0}3 b<>, {0}4 c<>,
                                                  out {0}2 x<>, out {0}3 y<>, out {0}4 z<>) {{
        x = c.wy + a; y = b.zxy; z = {0}4(a.y, b.x, c.x, c.z);
      }})",
                                 element),
                     lines());
  }
}

TEST_F(Map, MovesStructs) {
  expect_agreement(
      with_structs(R"(kernel void k(Mixed m<>, Large l<>, out Mixed n<>, out Large o<>) {
      n = m; n.d = l.e.w; n.a = (char)l.f;
      o = l; o.c.y = m.d + (float)m.b;
    })"),
      lines());
}

TEST_F(Map, KeepsWhatIsNotAssigned) {
  expect_agreement(
      with_structs(R"(kernel void k(int a<>, out int4 v<>, out Mixed m<>, out Large l<>,
                                                 out float f<>) {
      v.y = a; m.c = (short)a; l.b.z = 1.0f;
      if (a == 7) { f += 1.0f; m.b = -m.b; }
    })"),
      boxes());
}

TEST_F(Map, StoresAChangeInTheSignOfZero) {
  expect_agreement("kernel void k(int a<>, out float f<>) { if (a > 15) f = -f; }",
                   with(lines(), "f", every(0)));
}

TEST_F(Map, UpdatesInPlace) {
  const KernelPtr kernel = simplified("kernel void k(int2 a<>, out int2 b<>) { b = a.yx * 3; }");
  for (const Scene& scene : boxes()) {
    Call expected(kernel, scene);
    Call call(kernel, scene);
    expected.alias("b", "a");
    call.alias("b", "a");
    expected.run(check_device());
    call.run(cpu_device());
    EXPECT_TRUE(call.agrees_with(expected));
  }
}

TEST_F(Map, ClampsGathers) {
  expect_agreement(R"(kernel void k(float a[][], int d, out float b<>) {
      int x = instance().x, y = instance().y;
      b = a[y][x] + a[y - 1][x + 1] + a[y + d][x - d] + a[x][y] + a[3][d] + a[y][d - x] +
          a[x][x] + a[y][2 * x] + a[y][x + 2147483640] + a[y][(uint)x - (uint)2] +
          a[y][(long)x - (long)1] + a[y][(long)x + ((long)1 << 32)];
    })",
                   boxes());
  expect_agreement(R"(kernel void k(float a[][], out float b<>) {
      float2 p = indexof(b).xy;
      b = a[p + float2(1.0f, 0.0f)] - a[p - float2(0.5f, 1.0f)];
    })",
                   boxes());
  expect_agreement(R"(kernel void k(short t[][][][], int4 i<>, out short b<>) {
      b = t[i] + t[instance()];
    })",
                   boxes());
}

// The table ends with the last element that the last instance reads, or a little sooner.
TEST_F(Map, GathersEveryFewElements) {
  for (const int step : {2, 3, 4}) {
    std::vector<Scene> scenes;
    for (const uint32_t length : {128U * step - 1, 127U * step + 1, 100U * step}) {
      scenes.push_back(
          {.space = shape({128}),
           .shapes = {{"f", shape({length})}, {"d", shape({length})}, {"b", shape({length})}}});
    }
    expect_agreement(
        fmt::format(R"(kernel void k(float f[], double d[], uchar b[], out double r<>) {{
        int x = {} * instance().x;
        r = f[x] + f[x - 1] + d[x + 1] + b[x] + b[(uint)x % 301u];
      }})",
                    step),
        scenes);
  }
}

TEST_F(Map, WrapsGathers) {
  std::vector<Scene> scenes;
  for (const int size : {70, 64, 33, 5, 1, 0, -1, -40, 200}) {
    scenes.push_back({.space = shape({70}), .contents = {{"size", every(size)}}});
  }
  expect_agreement(R"(kernel void k(uint4 a[], int size, out uint4 b<>) {
      int x = instance().x;
      b = a[(x + size - 1) % size] + 3 * a[(x + 1) % size] + 5 * a[(x - 40) % size + 30] +
          7 * a[x == 0 ? size - 1 : x - 1] + 11 * a[(uint)(x - 8) % (uint)size] +
          13 * a[(x + 2147483630) % size];
    })",
                   scenes);
}

// Each index gets a kernel of its own, so that no other can leave the row without an interior.
TEST_F(Map, FindsTheInteriorOfEachRow) {
  std::vector<Scene> scenes;
  for (const int n : {150, 149, 64, 17, 0, -20, 400}) {
    scenes.push_back({.space = shape({150, 2}), .contents = {{"n", every(n)}}});
  }
  for (const char* index : {"x - n", "(x + n - 1) % n", "min(x + 2, n)", "max(x - 20, n)",
                            "clamp((x + 5) % 70, 3, n) + 1", "max((uint)x - 3u, (uint)n)",
                            "min((uint)x - 3u, (uint)n)"}) {
    expect_agreement(fmt::format(R"(kernel void k(int2 a[][], int n, out int2 b<>) {{
        int x = instance().x, y = instance().y;
        b = a[y - 1][{}] - a[y][x];
      }})",
                                 index),
                     scenes);
  }
}

TEST_F(Map, AnswersTestsOfTheColumnOnceForARun) {
  std::vector<Scene> scenes;
  for (const int n : {150, 64, 17, 0, -20, INT32_MAX - 70})
    scenes.push_back({.space = shape({150, 2}), .contents = {{"n", every(n)}}});
  for (const char* test : {"x > y && x < n - 1", "x == n || n <= x - 40", "(uint)x - 50u < (uint)n",
                           "x + n < 100", "min(x + n, x - 9) != 60"}) {
    expect_agreement(fmt::format(R"(kernel void k(float a<>, int n, out float b<>) {{
        int x = instance().x, y = instance().y;
        for (int i = 0; i < a; i++) {{
          if ({}) break;
          b = sqrt(b * b + i);
        }}
      }})",
                                 test),
                     scenes);
  }
}

TEST_F(Map, GathersElementsOfEverySize) {
  expect_agreement(
      with_structs(R"(kernel void k(int i<>, uchar b[], uchar3 c[], double2 d[], Mixed m[],
                                                 Large l[], out double r<>) {
      int x = instance().x;
      r = b[i] + b[x + 1] + c[i].z + c[x - 1].y + d[i].y + d[x].x + m[i].b + m[x + 2].c +
          l[i].d.x + l[x].f + extents(m).x;
    })"),
      lines());
}

TEST_F(Map, Scatters) {
  expect_agreement(R"(kernel void k(int a<>, out int s[], out float2 t[], out int2 u[]) {
      int x = instance().x;
      s[x] = a;
      if (a > 0) s[x] += s[x];
      t[extents(t).x - 1 - x] = float2(a, x);
      u[x].y = a;
    })",
                   lines());
  expect_agreement(R"(kernel void k(int a<>, out int s[][], out int t[][]) {
      s[instance().y][instance().x + 5] = 1;
      if (a == 3) t[-7][1000] = 9;
    })",
                   boxes());
}

TEST_F(Map, BranchesAndLoopsWhereLanesDisagree) {
  expect_agreement(R"(kernel void k(int a<>, int n, int t[], out int b<>, out int c<>) {
      int sum = 0, i;
      for (i = 0; i < n; i++) {
        if (i == a) break;
        if ((i + a) % 3 == 0) continue;
        int j = a;
        while (j > 0) { sum += t[j + i]; j /= 2; if (sum > 60) { c = j; return; } }
        switch (sum & 3) { case 0: sum++; case 1: sum += t[i]; break; default: sum -= i; }
      }
      b = sum * 100 + i;
    })",
                   with(lines(), "n", every(12)));
}

TEST_F(Map, SwapsCarriedValues) {
  expect_agreement(R"(kernel void k(int n<>, out int2 r<>) {
      int a = 1, b = 2;
      bool odd = false;
      for (int i = 0; i < n; i++) { int t = a; a = b; b = t; odd = !odd; }
      r = int2(a, odd ? b : -b);
    })",
                   lines());
}

TEST_F(Map, RunsNoLoopForALaneThatIsNotThere) {
  // Either loop would never end for a position past the space, or for a lane that skips it.
  expect_agreement(R"(kernel void k(int a<>, int t[], int two, out int b<>) {
      int x = instance().x < extents(t).x ? 0 : 1;
      while (x != 8) x += two;
      if (a > 100) { int j = 1; while (j != 8) { j += two; x += t[j]; } }
      b = x;
    })",
                   with(lines(), "two", every(2)));
}

TEST_F(Map, GivesEachLaneItsOwnArrays) {
  for (const int length : {9, 3000}) {
    expect_agreement(fmt::format(R"(const int kWeights[4] = {{3, 1, 4, 1}};
      kernel void k(int a<>, int n, out int b<>) {{
        int cells[{0}];
        bool seen[9];
        for (int i = 0; i < n; i++) {{ cells[i] = a * i; seen[i] = i > a; }}
        if (a > 0) {{ cells[a % n] = kWeights[a]; cells[2] = kWeights[n - 7]; }}
        b = cells[2] + cells[abs(a) % n] + (seen[abs(a) % n] ? 100 : 0);
      }})",
                                 length),
                     with(lines(), "n", every(9)));
  }
}

TEST_F(Map, RunsTheWidestGangsOnAnyHost) {
  // The emitter sees AVX-512, and LLVM, which heeds the last word, splits the vectors again.
  backend::cpu::Target target = backend::cpu::host_target();
  if (!target.triple.starts_with("x86_64")) GTEST_SKIP() << "the host is not x86";
  target.features += ",+avx512bw,-avx512f";
  const auto device = backend::cpu::open_device(target, 0, 0);
  const KernelPtr kernel = simplified(R"(
    kernel void k(int4 a<>, int t[][], int n, out int2 b<>, out int s[][]) {
      int x = instance().x, y = instance().y, sum = 0;
      for (int i = 0; i < n; i++) sum += t[y][x + i];
      if (a.x > 0) s[y][x] = t[a.y][a.z] + t[y][a.w];
      b = int2(sum, x);
    })");
  ASSERT_EQ(backend::cpu::Blueprint(*kernel, target.instruction_set()).lanes, 32);
  for (const Scene& scene : with(boxes(), "n", every(3))) {
    if (scene.space.rank > 2) continue;
    const Call expected(kernel, scene);
    const Call call(kernel, scene);
    expected.run(check_device());
    call.run(*device);
    EXPECT_TRUE(call.agrees_with(expected));
  }
}

TEST_F(Map, GivesTheSameWithManyThreadsAndStreamedStores) {
  const KernelPtr kernel = simplified(R"(kernel void k(float a[][], uchar c<>, out float3 b<>,
                                                       out uchar d<>) {
      int x = instance().x, y = instance().y;
      b = float3(a[y][x - 1], a[y + 1][x], x); d = c + (uchar)y;
    })");
  const auto device = open_cpu(3, 0);
  for (const plan::Shape& space : {shape({70001}), shape({256, 200}), shape({9001, 7})}) {
    const Scene scene{.space = space, .guards_start = true};
    const Call expected(kernel, scene);
    const Call call(kernel, scene);
    expected.run(check_device());
    call.run(*device);
    EXPECT_TRUE(call.agrees_with(expected));
  }
}

TEST_F(Map, QueuesLongBatchesOfLines) {
  const plan::Launch batch{
      plan::LaunchKind::Batch,
      {simplified("kernel void k(double a<>, double s, out double b<>) { b = a * s; }"),
       simplified("kernel void k(int n, uchar a<>, out int b<>) { b += a * n + instance().x; }")}};
  const auto device = open_cpu(2);
  const auto program = device->build(batch, {}, backend::Effort::Compile);
  std::vector<Call> expected;
  std::vector<Call> calls;
  for (uint32_t round = 0; round < 3; round++) {
    std::vector<plan::Step> steps;
    for (uint32_t i = 0; i < 512; i++) {
      const Scene scene{.space = shape({1 + (i * 7 + round) % 41}),
                        .contents = {{"s", every(i)}, {"n", every(i + round)}}};
      expected.emplace_back(batch.kernels[i % 2], scene).run(check_device());
      steps.push_back(calls.emplace_back(batch.kernels[i % 2], scene).step(i % 2));
    }
    program->run(steps, backend::Order::After);
  }
  EXPECT_EQ(device->submit(), 3);
  device->wait(3);
  for (size_t i = 0; i < calls.size(); i++) ASSERT_TRUE(calls[i].agrees_with(expected[i])) << i;
}

TEST_F(Map, BatchesStepsOfSeveralKernelsWithoutCompiling) {
  const plan::Launch batch{
      plan::LaunchKind::Batch,
      {simplified("kernel void k(double a<>, double s, out double b<>) { b = a * s; }"),
       simplified("kernel void k(int t[], out int b<>) { b = t[instance().x / 2]; }"),
       simplified("reduce void k(float a<>, reduce float r<>) { r += a; }")}};
  const auto device = open_cpu(3);
  std::vector<std::unique_ptr<backend::Program>> singles;
  for (const KernelPtr& kernel : batch.kernels) singles.push_back(build(*device, kernel));
  const uint64_t compiles = backend::cache::misses();

  std::vector<Call> alone;
  std::vector<Call> together;
  std::vector<plan::Step> steps;
  for (uint32_t i = 0; i < 900; i++) {
    const Scene scene{shape({10 + i * 7 % 91})};
    alone.emplace_back(batch.kernels[i % 3], scene).run(*device, *singles[i % 3]);
    steps.push_back(together.emplace_back(batch.kernels[i % 3], scene).step(i % 3));
  }
  const auto program =
      device->build(batch, device->choose(batch, steps), backend::Effort::CacheOnly);
  ASSERT_NE(program, nullptr);
  program->run(steps, backend::Order::After);
  device->wait(device->submit());
  for (size_t i = 0; i < steps.size(); i++) ASSERT_TRUE(together[i].agrees_with(alone[i])) << i;
  EXPECT_EQ(backend::cache::misses(), compiles);
}

}  // namespace
}  // namespace freshet::test
