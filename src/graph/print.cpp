#include "graph/print.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "graph/collective.h"

namespace freshet::graph {
namespace {

std::string operand_text(const Graph& graph, const Use& use) {
  std::string text = fmt::format("v{}", use.reads);
  if (!graph.is_partial(use)) return text;
  const ir::Box& box = graph.views[use.view].box;
  for (uint32_t axis = box.shape.rank; axis-- > 0;) {
    text += fmt::format("{}{}:{}", axis + 1 == box.shape.rank ? "[" : ", ", box.origin[axis],
                        box.end(axis));
  }
  return text + "]";
}

std::string line_of_values(const Graph& graph, std::string_view label, Fate least, Fate most) {
  std::string names;
  for (const Use& use : graph.uses) {
    if (use.writes == kNone) continue;
    const Fate fate = graph.fates[use.writes];
    const std::string name = fmt::format(" v{}", use.writes);
    if (least <= fate && fate <= most && !names.ends_with(name)) names += name;
  }
  return names.empty() ? "" : fmt::format("{}:{}\n", label, names);
}

std::string manner_of(const Routine& routine) {
  const Collective* collective = routine.collective.get();
  if (collective == nullptr || collective->kind != Collective::Kind::Scan) return "";
  return fmt::format(", {}clusive, by {}", collective->is_exclusive ? "ex" : "in",
                     collective->fold != nullptr ? collective->fold->name : "+");
}

}  // namespace

std::string print(const ir::Shape& shape) {
  return fmt::format("<{}>",
                     fmt::join(shape.extents.rend() - shape.rank, shape.extents.rend(), ", "));
}

std::string print(const Graph& graph, const Node& node, std::string_view name) {
  std::vector<std::string> results;
  std::vector<std::string> operands;
  for (const Use& use : graph.uses_of(node)) {
    if (use.reads != kNone) operands.push_back(operand_text(graph, use));
    if (use.writes != kNone) results.push_back(fmt::format("v{}", use.writes));
  }
  return fmt::format("{}{}{}({}) over {}", fmt::join(results, ", "), results.empty() ? "" : " = ",
                     name, fmt::join(operands, ", "), print(node.space));
}

std::string print(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes) {
    text += print(graph, node, node.routine->name) + manner_of(*node.routine) + '\n';
  }
  return text + line_of_values(graph, "kept", Fate::Live, Fate::Live) +
         line_of_values(graph, "wanted", Fate::Demanded, Fate::Shared);
}

}  // namespace freshet::graph
