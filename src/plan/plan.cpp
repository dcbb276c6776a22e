#include "plan/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "graph/print.h"
#include "plan/in_place.h"

namespace freshet::plan {
namespace {

constexpr size_t kMaxPrintedOfBatch = 4;

// "[blur sharpen]", or "[heat edge]x12".
std::string names_in(const Plan& plan, const graph::Graph& graph, const Task& task) {
  std::vector<std::string_view> names;
  for (const uint32_t member : plan.members_of(task))
    names.emplace_back(graph.nodes[member].routine->name);
  if (names.size() == 1) return std::string(names[0]);
  size_t period = 1;
  while (names.size() % period != 0 ||
         !std::equal(names.begin() + period, names.end(), names.begin())) {
    period++;
  }
  const std::string once = fmt::format("[{}]", fmt::join(std::span(names).first(period), " "));
  return period == names.size() ? once : fmt::format("{}x{}", once, names.size() / period);
}

std::string_view kind_of(const graph::Routine& routine) {
  if (routine.is_copy()) return "copy";
  if (routine.is_group) return "groups";
  if (routine.is_sweep) return "sweep";
  if (routine.folds_rows) return "rows";
  return routine.reduces ? "reduce" : "map";
}

std::string line_of_task(const Plan& plan, const graph::Graph& graph, const Task& task) {
  const graph::Node& node = graph.nodes[task.node];
  std::string text = fmt::format("{:7}{}", kind_of(*node.routine),
                                 graph::print(graph, node, names_in(plan, graph, task)));
  const auto [inlined, lifted, factored, restricted, recomputed] = task.rewrites;
  if (bytes_copied_for(graph, node) > 0) text += ", after a copy";
  if (inlined > 0) text += fmt::format(", {} inlined", inlined);
  if (lifted > 0) text += fmt::format(", {} lifted", lifted);
  if (restricted > 0) text += fmt::format(", {} restricted", restricted);
  if (recomputed > 0) text += fmt::format(", {} recomputed", recomputed);
  if (factored > 0) text += ", factored";
  if (task.prelude_count > 0)
    text += fmt::format(", after {} maps of its ends", task.prelude_count);
  return text + '\n';
}

}  // namespace

bool Plan::holds_for(const graph::Graph& recorded) const {
  for (const uint32_t word : deciding_words) {
    if (recorded.scalars[word] != graph.scalars[word]) return false;
  }
  for (const uint32_t number : measured_nodes) {
    const graph::Node& node = recorded.nodes[number];
    if (node.space != graph.nodes[number].space) return false;
    for (const graph::Use& use : recorded.uses_of(node)) {
      if (use.view != kNone && recorded.views[use.view] != graph.views[use.view]) return false;
    }
  }
  return true;
}

void Plan::take_arguments_of(const graph::Graph& recorded) {
  for (size_t i = 0; i < recorded.nodes.size(); i++) graph.nodes[i].space = recorded.nodes[i].space;
  std::ranges::copy(recorded.views, graph.views.begin());
  std::ranges::copy(recorded.scalars, graph.scalars.begin());
  for (const auto [from, to] : copied_words) graph.scalars[to] = graph.scalars[from];
  for (const auto [from, to] : copied_spaces) graph.nodes[to].space = graph.nodes[from].space;
}

void Plan::start_from(const graph::Graph& recorded) {
  graph = recorded;
  const auto clear = [](auto&... lists) { (lists.clear(), ...); };
  clear(rounds, tasks, members, moves, temporaries, readers, separations, expanded, copied_words,
        copied_spaces, measured_nodes, deciding_words);
}

std::string print(const Plan& plan, const graph::Graph& graph) {
  std::string text;
  for (const auto [from, to] : plan.moves)
    text += fmt::format("v{} takes the place of v{}\n", to, from);
  for (const Round& round : plan.rounds) {
    const std::span<const Task> tasks = plan.tasks_of(round);
    if (tasks.size() > 1)
      text += fmt::format("{} of {}\n", round.is_chain ? "chain" : "batch", tasks.size());
    for (const Task& task : tasks.first(std::min(tasks.size(), kMaxPrintedOfBatch))) {
      text += (tasks.size() > 1 ? "  " : "") + line_of_task(plan, graph, task);
    }
    if (tasks.size() > kMaxPrintedOfBatch) text += "  ...\n";
  }
  return text;
}

}  // namespace freshet::plan
