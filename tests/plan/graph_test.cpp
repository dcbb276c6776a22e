#include "graph/graph.h"

#include <gtest/gtest.h>

#include "ir/lower/lower.h"

namespace freshet::graph {
namespace {

Routine some_routine() {
  return Routine::compiled(ir::lower_source("kernel void k(float a<>, out float b<>) { b = a; }"));
}

TEST(Graph, HasThePeriodOfItsLastNodes) {
  const std::array routines = {some_routine(), some_routine(), some_routine()};
  const auto period = [&](const std::string& start, const std::string& body, int trips) {
    Graph graph;
    for (int trip = -1; trip < trips; trip++) {
      for (const char letter : trip < 0 ? start : body)
        graph.nodes.push_back({&routines.at(letter - 'a')});
    }
    return period_of(graph);
  };
  EXPECT_EQ(period("", "a", 900), 1);
  EXPECT_EQ(period("ccbc", "aabab", 200), 5);
  EXPECT_EQ(period("", std::string(99, 'a') + "b", 10), 100);
  EXPECT_EQ(period("", std::string(500, 'a') + std::string(460, 'b'), 1), 0);
}

TEST(Graph, IsRefusedIfAValueChangesOrComesLate) {
  const Routine routine = some_routine();
  Graph graph{.nodes = {{&routine, {}, 0}, {&routine, {}, 2}},
              .uses = {{.reads = 0}, {.writes = 1}, {.reads = 1}, {.writes = 2}},
              .fates = std::vector(3, Fate::Live)};
  verify(graph);
  graph.uses[3] = {.reads = 1, .writes = 1};
  EXPECT_THROW(verify(graph), std::logic_error);
  graph.fates[1] = Fate::Shared;
  verify(graph);
  graph.uses[3] = {.writes = 0};
  EXPECT_THROW(verify(graph), std::logic_error);
}

}  // namespace
}  // namespace freshet::graph
