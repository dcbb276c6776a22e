// The pass from a graph to one rank's graph, with no device and no MPI.
#include <gtest/gtest.h>

#include "ir/lower/lower.h"
#include "split/rank_graph.h"

namespace freshet::test {
namespace {

using graph::kNone;
using graph::Routine;

Routine stencil(const std::string& rows) {
  return Routine::compiled(
      ir::lower_source("kernel void step(float a[][], out float b<>) { int x = instance().x, y = "
                       "instance().y; b = " +
                       rows + "; }"));
}

// So many steps from a grid of this height and a width of 10, of which each rank has its own rows.
split::RankGraph split_steps(split::Splitter& splitter, uint32_t rank, const Routine& routine,
                             uint32_t steps, uint32_t height,
                             graph::Fate fate = graph::Fate::Live) {
  const ir::Shape shape{{10, height, 1, 1}, 2};
  graph::Graph graph;
  for (uint32_t step = 0; step < steps; step++) {
    graph.nodes.push_back({&routine, shape, 2 * step, 0});
    graph.uses.insert(graph.uses.end(), {{step, kNone}, {kNone, step + 1}});
  }
  graph.fates.assign(steps + 1, fate);
  std::vector<split::Array> arrays(steps + 1, {shape, 4});
  arrays[0].holding.is_whole = false;
  split::Possessions own{std::vector<split::Local>(steps + 1, {shape, 4}),
                         std::vector<split::Part>(steps + 1), std::vector<bool>(steps + 1)};
  own.parts[0] = {steps + 1, split::own_rows(height, rank, splitter.team().ranks)};
  own.locals.push_back({split::shape_of_part(shape, own.parts[0].frame), 4});
  return splitter.split(graph, arrays, own);
}

std::string printed(uint32_t rank, uint32_t ranks, const Routine& routine, uint32_t steps,
                    uint32_t height, graph::Fate fate = graph::Fate::Live) {
  split::Splitter splitter({ranks, true}, rank);
  return print(split_steps(splitter, rank, routine, steps, height, fate));
}

TEST(Split, ExchangesOnceForSeveralSteps) {
  const Routine heat = stencil("a[y - 1][x] + a[y + 1][x]");
  EXPECT_EQ(printed(1, 3, heat, 2, 30),
            "fill v4[20:120] from v3[0:100]\n"
            "send v4[100:120] to 2, v4[20:40] to 0\n"
            "fill v4[0:20] from 0, v4[120:140] from 2\n"
            "v5 = step(v4) over <14, 10>\n"
            "v6 = step(v5) over <14, 10>\n");
  EXPECT_EQ(printed(1, 3, heat, 2, 30), printed(1, 3, heat, 2, 30, graph::Fate::Dead));
}

TEST(Split, TakesAHaloAroundTheRingAndFromSeveralRanks) {
  EXPECT_EQ(printed(0, 5, stencil("a[(y + 7) % 10][x]"), 1, 10),
            "fill v3[30:50] from v2[0:20]\n"
            "send v3[30:50] to 1, v3[40:50] to 2\n"
            "fill v3[0:10] from 3, v3[10:30] from 4\n"
            "v4 = step(v3) over <5, 10>\n");
}

TEST(Split, SendsTheNextHaloBeforeItComputesTheRest) {
  const Routine heat = stencil("a[y - 1][x] + a[y + 1][x]");
  const std::string text = printed(0, 2, heat, 32, 2000);
  const size_t second_send = text.find("send", text.find("send") + 1);
  ASSERT_NE(second_send, std::string::npos);
  EXPECT_LT(text.rfind("over <48, 10>"), second_send);
  EXPECT_GT(text.find("over <1016, 10>"), second_send);
  EXPECT_GT(text.find("from 1", second_send), text.find("over <1016, 10>"));
}

// The calls and what is sent are all that must scale.
TEST(Split, TalksOnlyToNeighboursAmongManyRanks) {
  const Routine heat = stencil("a[y - 1][x] + a[y + 1][x]");
  split::Splitter splitter({64, true}, 40);
  size_t rounds = 0;
  for (const split::Exchange& exchange : split_steps(splitter, 40, heat, 32, 8192).exchanges) {
    rounds += exchange.is_collective ? 1 : 0;
    for (const auto& [peer, span] : exchange.sends) {
      EXPECT_TRUE(peer == 39 || peer == 41);
      EXPECT_EQ(span.count, 80U);
    }
  }
  EXPECT_EQ(rounds, 4U);
}

}  // namespace
}  // namespace freshet::test
