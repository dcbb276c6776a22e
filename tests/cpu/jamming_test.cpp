// That gangs take several rows through a loop where that shares loads, and get the same bits.
#include "backend/cpu/blueprint.h"
#include "backend/cpu/packing.h"
#include "cpu/harness.h"
#include "ir/passes/jam.h"

namespace freshet::test {
namespace {

using namespace backend::cpu;
using Jamming = CpuTest;

uint32_t height_of(std::string_view source) {
  return Blueprint(*simplified(source), kAvx2.instruction_set()).height;
}

// Loops of 0 to 9 trips, over tables that are larger and smaller than they need.
void expect_jammed(std::string_view source, uint32_t height) {
  EXPECT_EQ(height_of(source), height);
  std::vector<Scene> scenes = boxes();
  for (const uint32_t rows : {3, 4, 5, 6, 7, 12, 13}) scenes.push_back({shape({32, rows})});
  for (size_t i = 0; i < scenes.size(); i++) {
    const plan::Extents& space = scenes[i].space.extents;
    scenes[i].shapes = {{"a", shape({8, space[1] + 1})}, {"b", shape({space[0], 8})}};
    scenes[i].contents["n"] = every(static_cast<double>((i + 3) % 10));
  }
  expect_agreement(source, scenes);
}

constexpr std::string_view kProduct = R"(
    kernel void k(float a[][], float b[][], int n, out float c<>) {
      c = 0.0f;
      for (int k = 0; k < n; k++) c += a[instance().y][k] * b[k][instance().x];
    })";

TEST_F(Jamming, MultipliesMatrices) { expect_jammed(kProduct, 4); }

TEST_F(Jamming, WalksDownCopiesOfColumns) {
  const Blueprint blueprint(*simplified(kProduct), kAvx2.instruction_set());
  std::vector<Scene> scenes;
  // The last table is too narrow for a panel, since its last column stands for those past it.
  for (const auto& [width, table_width] :
       {std::pair(192U, 192U), {131, 140}, {147, 147}, {140, 131}}) {
    scenes.push_back({.space = shape({width, 53, 2}),
                      .shapes = {{"a", shape({8, 53})}, {"b", shape({table_width, 3})}},
                      .contents = {{"n", every(4)}},
                      .margin = width % 2});
    EXPECT_EQ(gains_from_panels(blueprint, Call(simplified(kProduct), scenes.back()).step()),
              table_width >= width);
  }
  expect_agreement(kProduct, scenes);
}

TEST_F(Jamming, KnowsAColumnHoweverItIsSpelled) {
  constexpr std::string_view kUnsigned = R"(
    kernel void k(float a[][], float b[][], uint n, out float c<>) {
      uint x = instance().x + 1, y = instance().y;
      for (uint k = 0; k < n; k++) c += a[y][k] * b[k][x - 1];
    })";
  EXPECT_EQ(Blueprint(*simplified(kUnsigned), kAvx2.instruction_set()).column_tables.size(), 1U);
  expect_agreement(kUnsigned, {{.space = shape({147, 53}),
                                .shapes = {{"a", shape({8, 53})}, {"b", shape({147, 3})}},
                                .contents = {{"n", every(4)}}}});
}

TEST_F(Jamming, PacksWhatIsNoPlainColumn) {
  const std::pair<std::string_view, size_t> kernels[] = {
      {R"(kernel void k(float a[][], float b[][], int n, out float c<>) {
        for (int k = 0; k < n; k++) c += a[instance().y][k] * b[instance().x][k];
      })",
       1},
      {R"(kernel void k(float a[][], float b[][], int n, out float c<>) {
        float2 p = indexof(c).xy;
        for (float k = 0; k < n; k += 1) c += a[float2(k, p.y)] * b[float2(p.x + 0.5f, k)];
      })",
       1},
      {R"(kernel void k(float a[][], float b[][], float n, out float c<>) {
        float2 p = indexof(c).xy;
        for (float k = -3, half_k = 0; k < 2 * n; k += 2, half_k += 0.5f)
          c += a[p.y][(int)k] * b[float2(p.x + 0.5f, half_k)];
      })",
       1},
      {R"(kernel void k(int a[][], short2 b[][], int n, out int c<>) {
        int x = instance().x, y = instance().y;
        for (int k = n; k > 0; k -= 2) c += a[y][k] * b[k / 3][x * 7 % 11].x + b[k][x + k].y;
      })",
       2}};
  std::vector<Scene> scenes;
  for (const auto& [width, trips] : {std::pair(128U, 40), {67, 33}, {147, 50}, {80, 3}, {80, 0}}) {
    scenes.push_back({.space = shape({width, 29, 2}),
                      .shapes = {{"a", shape({45, 29})}, {"b", shape({70, 70})}},
                      .contents = {{"n", every(trips)}},
                      .margin = width % 2});
  }
  for (const auto& [source, panels] : kernels) {
    const std::optional<Packing> packing = packing_of(*simplified(source), kAvx2.instruction_set());
    EXPECT_EQ(packing.value_or(Packing()).panels.size(), panels) << source;
    expect_agreement(source, scenes);
  }
}

TEST_F(Jamming, LoadsWhatRowsShareOnce) {
  std::map<uint32_t, int> gathers;
  ir::walk(ir::jam_rows(*simplified(kProduct), 6), [&](const ir::Instr& instr) {
    if (instr.op == ir::Op::Gather) gathers[instr.slot]++;
  });
  EXPECT_EQ(gathers, (std::map<uint32_t, int>{{0, 6}, {1, 1}}));
}

TEST_F(Jamming, ConvolvesInNestedLoops) {
  expect_jammed(R"(kernel void k(double a[][], double b[][], int n, out double c<>) {
      c = 0.0;
      for (int i = 0; i < n; i++)
        for (int j = -1; j < n; j++) c += a[i][j] * b[instance().y + i][instance().x + j];
    })",
                4);
}

TEST_F(Jamming, KeepsEachRowsStreamsAndBranches) {
  expect_jammed(R"(
    kernel void k(int2 a[][], int2 b[][], int n, short s<>, out int2 c<>, out int kept<>) {
      int x = instance().x, y = instance().y, seen = 0;
      for (int k = 0; k < n; k++) {
        int2 mine = a[y][k];
        if (k % 3 != 0) c += b[k][x] * mine.x;
        if (b[k][x].x > 0) c.x ^= b[k + 1][x].y / mine.y;
        if (mine.x > s) c.y -= b[k][x + 1].y / (k + y);
        seen += b[k][x].y;
      }
      if (c.x > seen) kept = y + instance().z;
    })",
                4);
}

TEST(JammedRows, FollowTheRegisters) {
  EXPECT_EQ(height_of(R"(kernel void k(float a[][], float4 b[][], int n, out float4 c<>) {
      for (int k = 0; k < n; k++) c += a[instance().y][k] * b[k][instance().x];
    })"),
            2);
  EXPECT_EQ(Blueprint(*simplified(kProduct), kAvx512.instruction_set()).height, 6);
}

TEST(JammedRows, AreOneWhereRowsShareNothingOrPartWays) {
  const std::string head =
      "kernel void k(float a[][], int n, out float c<>, out float s[]) {"
      "int x = instance().x, y = instance().y;";
  for (const char* body : {"for (int k = 0; k < n; k++) c += a[y + k][x]; }",
                           "for (int k = 0; k < y; k++) c += a[y][k] * a[k][x]; }",
                           "for (int k = 0; k < n; k++) c += a[k][x]; }",
                           "for (int k = 0; k < n; k++) s[y] = a[y][k] * a[k][x]; }"}) {
    EXPECT_EQ(height_of(head + body), 1) << body;
  }
}

}  // namespace
}  // namespace freshet::test
