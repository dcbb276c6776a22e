#include "graph/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace freshet::graph {
namespace {

constexpr size_t kPeriodHorizon = 768;  // nodes

const char* fault_in(const Graph& graph, const Node& node, const Port& port, const Use& use) {
  const View view = graph.view_of(node, use);
  if (!ir::Box{.shape = view.whole_shape()}.covers(view.box)) return "a box is outside its value";
  if (use.writes == kNone) return nullptr;
  if (use.is_in_place() && graph.fates.at(use.writes) != Fate::Shared) return "a value changes";
  const bool is_partial = graph.is_partial(use) || port.role == ir::Role::Scatter;
  return is_partial && use.reads == kNone ? "a partial write has no old value" : nullptr;
}

}  // namespace

void append_key(const Graph& graph, Key& key) {
  size_t next = key.size();
  key.resize(next + 2 * graph.nodes.size() + 3 * graph.uses.size() + graph.fates.size());
  for (const Node& node : graph.nodes) {
    key[next++] = node.routine->id;
    key[next++] = node.space.rank;
  }
  for (const Use& use : graph.uses) {
    key[next++] = use.reads;
    key[next++] = use.writes;
    key[next++] = use.view == kNone ? 0 : graph.is_partial(use) ? 1 : 2;
  }
  for (const Fate fate : graph.fates) key[next++] = static_cast<uint32_t>(fate);
}

// By the longest border of each prefix, as in Knuth, Morris and Pratt's search.
size_t period_of(const Graph& graph, size_t last_nodes) {
  const auto last =
      std::span(graph.nodes).last(std::min({graph.nodes.size(), last_nodes, kPeriodHorizon}));
  std::array<uint16_t, kPeriodHorizon> borders{};
  size_t border = 0;
  for (size_t i = 1; i < last.size(); i++) {
    while (border > 0 && last[i].routine != last[border].routine) border = borders[border - 1];
    if (last[i].routine == last[border].routine) border++;
    borders[i] = border;
  }
  return 2 * border >= last.size() ? last.size() - border : 0;
}

void verify(const Graph& graph) {
  std::vector<uint32_t> first_user(graph.fates.size(), kNone);
  for (uint32_t number = 0; number < graph.nodes.size(); number++) {
    const Node& node = graph.nodes[number];
    const Port* port = node.routine->ports.data();
    for (const Use& use : graph.uses_of(node)) {
      const char* fault = fault_in(graph, node, *port++, use);
      if (use.makes_value() && first_user.at(use.writes) < number) fault = "a value is made late";
      if (fault != nullptr) {
        throw std::logic_error(
            fmt::format("in call {} of '{}', {}", number, node.routine->name, fault));
      }
      for (const uint32_t value : {use.reads, use.writes}) {
        if (value != kNone) first_user.at(value) = std::min(first_user.at(value), number);
      }
    }
  }
}

}  // namespace freshet::graph
