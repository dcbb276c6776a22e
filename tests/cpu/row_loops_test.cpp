// That loops along rows, and transposes, take their own ways and get the interpreter's bits.
#include "backend/cpu/blueprint.h"
#include "backend/cpu/emit/module.h"
#include "cpu/harness.h"
#include "support/random_loops.h"

namespace freshet::test {
namespace {

using backend::cpu::Blueprint;
using backend::cpu::WalkedRows;
using RowLoops = CpuTest;

Blueprint blueprint_for_avx2(std::string_view source) {
  return {*simplified(source), kAvx2.instruction_set()};
}

// Only a stretch is copied 16 bytes at a time.
bool loads_stretches(std::string_view source) {
  const std::string code =
      backend::cpu::emit_module(*simplified(source), blueprint_for_avx2(source),
                                {kAvx2.instruction_set(), [](const std::string&) { return true; }});
  return code.find("store <4 x i32>") != std::string::npos;
}

// The loops start before their rows and run past them.
TEST_F(RowLoops, ReadStretchesOfEvenRows) {
  constexpr std::string_view kSource = R"(
    kernel void k(uchar a[][], float2 b[][], int n, out float r<>) {
      int y = instance().x;
      for (int k = -3; k < n; k++) r = r * 0.5f + a[y][k] * b[y + 1][k + 2].y;
    })";
  EXPECT_EQ(blueprint_for_avx2(kSource).rows, WalkedRows::Even);
  EXPECT_TRUE(loads_stretches(kSource));
  std::vector<Scene> scenes;
  for (const uint32_t width : {1, 15, 16, 53, 80}) {
    scenes.push_back({.space = shape({37}),
                      .shapes = {{"a", shape({width, 37})}, {"b", shape({width, 37})}},
                      .contents = {{"n", every(55)}},
                      .margin = width % 2});
  }
  expect_agreement(kSource, scenes);
}

TEST_F(RowLoops, RunSinglyAlongRaggedRows) {
  constexpr std::string_view kSource = R"(
    kernel void k(int starts[], int columns[], float2 me<>, out float2 r<>, out int seen[]) {
      int x = instance().x, last[2] = {0, 0};
      for (int e = starts[x]; e < starts[x + 1]; e++) {
        if (columns[e] > 2) atomicAdd(seen[columns[e] & 3], e);
        last[e & 1] = columns[e];
        r = r * 0.5f + me;
      }
      r.x += last[x & 1];
    })";
  EXPECT_EQ(blueprint_for_avx2(kSource).lanes, 1U);
  expect_agreement(kSource, {{.space = shape({67})}, {.space = shape({300}), .margin = 1}});
}

TEST_F(RowLoops, TransposeInBlocks) {
  constexpr std::string_view kSource = R"(
    kernel void k(short a[][], out float b<>) { b += a[instance().x][instance().y - 1]; })";
  EXPECT_EQ(blueprint_for_avx2(kSource).height, 16U);
  EXPECT_TRUE(loads_stretches(kSource));
  expect_agreement(kSource, {{.space = shape({201, 37, 2}), .shapes = {{"a", shape({37, 201})}}},
                             {.space = shape({19, 50}), .shapes = {{"a", shape({20, 9})}}},
                             {.space = shape({128, 2070}), .shapes = {{"a", shape({2070, 128})}}}});
}

TEST_F(RowLoops, RunRandomLoops) {
  for (int seed = 0; seed < loop_trials(4); seed++) {
    std::mt19937 dice(seed);
    const std::string source = random_loop(dice);
    const uint32_t rows = 3 + dice() % 70;
    const uint32_t mean = 1 + dice() % 60;
    SCOPED_TRACE(fmt::format("seed {}, {} rows of {}: {}", seed, rows, mean, source));
    const Filler starts = [=](ir::Type, uint64_t row, uint32_t) {
      return row * mean + row * row % 7;
    };
    expect_agreement(source, {{.space = shape({rows}),
                               .shapes = {{"starts", shape({rows + 1})},
                                          {"a", shape({rows * mean})},
                                          {"b", shape({rows * mean})}},
                               .contents = {{"starts", starts}, {"n", every(mean)}}}});
  }
}

}  // namespace
}  // namespace freshet::test
