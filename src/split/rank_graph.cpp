#include "split/rank_graph.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "graph/print.h"
#include "split/emitter.h"

namespace freshet::split {
namespace {

std::string print(const Span& span) {
  return fmt::format("v{}[{}:{}]", span.local, span.first, span.first + span.count);
}

std::string print(const Exchange& exchange, Step::Kind kind) {
  std::vector<std::string> items;
  if (kind == Step::Kind::Pack) {
    for (const auto& [peer, span] : exchange.sends)
      items.push_back(fmt::format("{} to {}", print(span), peer));
  } else {
    for (const auto& [peer, span] : exchange.receives)
      items.push_back(fmt::format("{} from {}", print(span), peer));
    for (const auto& [from, to] : exchange.moves)
      items.push_back(fmt::format("{} from {}", print(to), print(from)));
  }
  if (items.empty()) return {};
  return fmt::format("{} {}\n", kind == Step::Kind::Pack ? "send" : "fill", fmt::join(items, ", "));
}

}  // namespace

RankGraph Splitter::split(const graph::Graph& graph, std::span<Array> arrays,
                          Possessions possessions) {
  const Schedule schedule = scheduler_.schedule(graph, arrays);
  RankGraph result = Emitter(*this, graph, arrays, schedule, std::move(possessions)).run();
  for (size_t value = 0; value < arrays.size(); value++)
    arrays[value].holding = schedule.holdings[value];
  return result;
}

ir::Shape shape_of_part(const ir::Shape& whole, Range frame) {
  ir::Shape shape = whole;
  shape.extents[Grid::of(whole.extents).axis] = frame.count();
  return shape;
}

std::string print(const RankGraph& graph) {
  std::string text;
  for (const auto [kind, index] : graph.steps) {
    if (kind != Step::Kind::Call) {
      text += print(graph.exchanges[index], kind);
      continue;
    }
    const graph::Node& node = graph.calls.nodes[index];
    text += graph::print(graph.calls, node, node.routine->name) + '\n';
  }
  return text;
}

}  // namespace freshet::split
