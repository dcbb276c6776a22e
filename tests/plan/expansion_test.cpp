// A collective is one node of a graph, and several launches of its plan.
#include <gtest/gtest.h>

#include "graph/collective.h"
#include "graph/print.h"
#include "ir/lower/lower.h"
#include "plan/cache.h"
#include "plan/planner.h"

namespace freshet::test {
namespace {

using graph::Expansion;
using graph::Fate;
using graph::kNone;
using graph::Routine;

class Expanding : public testing::Test {
 protected:
  static Routine routine_of(std::string_view source) {
    return Routine::compiled(ir::lower_source(std::string(source)));
  }

  // A scan of what `twice` makes, by way of a total for each 100 items.
  graph::Graph graph_of(uint32_t items, Fate fate) const {
    const ir::Shape line{{items, 1, 1, 1}};
    return {.nodes = {{&twice_, line, 0, 0}, {&scan_, line, 2, 0}},
            .uses = {{0}, {kNone, 1}, {1}, {kNone, 2}},
            .views = {},
            .scalars = {},
            .fates = {Fate::Live, Fate::Demanded, fate}};
  }

  std::string plan_of(const graph::Graph& graph) {
    const auto known = cache_.find(graph);
    const plan::Plan& plan = *(known ? *known : cache_.make(graph)).plan;
    return '\n' + print(plan, plan.graph);
  }

  int expansions = 0;

 private:
  Expansion expand(std::span<const ir::Shape> shapes) {
    expansions++;
    const ir::Shape chunks{{shapes[0].extents[0] / 100, 1, 1, 1}};
    return {{{chunks.extents[0], 4, false}},
            {{&totals_, chunks, {{0}, {2}}, {}}, {&finish_, chunks, {{0}, {2}, {1}}, {}}}};
  }

  Routine twice_ = routine_of("kernel void twice(int a<>, out int b<>) { b = 2 * a; }");
  Routine totals_ = routine_of("kernel void totals(int a[], out int t[]) { t[0] = a[1]; }");
  Routine finish_ =
      routine_of("kernel void finish(int a[], int t[], out int b[]) { b[0] = a[1] + t[2]; }");
  Routine scan_ = Routine::of_collective(
      ir::lower_source("kernel void scan(int a[], out int b<>) {}"),
      std::make_shared<graph::Collective>(
          graph::Collective{graph::Collective::Kind::Scan, nullptr, false, "",
                            [this](std::span<const ir::Shape> shapes) { return expand(shapes); }}));
  plan::Cache cache_{{.max_operands = 32,
                      .max_scalar_bytes = 1024,
                      .estimate = [](const plan::Group&) { return 1.0; }}};
};

TEST_F(Expanding, ThePlanHasTheCallsAndTheirTemporaries) {
  EXPECT_EQ('\n' + print(graph_of(500'000, Fate::Demanded)), R"(
v1 = twice(v0) over <500000>
v2 = scan(v1) over <500000>, inclusive, by +
wanted: v1 v2
)");
  EXPECT_EQ(plan_of(graph_of(500'000, Fate::Demanded)), R"(
map    v1 = twice(v0) over <500000>
map    v3 = totals(v1) over <5000>
map    v2 = finish(v1, v3) over <5000>
)");
}

TEST_F(Expanding, IsDoneOnceForEachLengthAndNeverInVain) {
  EXPECT_EQ(plan_of(graph_of(500'000, Fate::Dead)), "\nmap    v1 = twice(v0) over <500000>\n");
  EXPECT_EQ(expansions, 0);
  for (const uint32_t items : {500'000, 600'000, 500'000}) plan_of(graph_of(items, Fate::Live));
  EXPECT_EQ(expansions, 2);
}

}  // namespace
}  // namespace freshet::test
