#include "runtime/profile/merges.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "runtime/process/timers.h"

namespace freshet::runtime::profile {
namespace {

using plan::Obstacle;

// Finding a call's site takes far longer than recording it, and a loop has shown its sites by then.
constexpr uint32_t kMaxSitesOfAKernel = 2000;

// Whether some scatter of it goes to the instance's own position.
bool scatters_to_own_place(const graph::Routine& routine) {
  const ir::Kernel& code = *routine.code();
  const std::vector<const ir::Instr*> defined = ir::definitions(code);
  bool is_found = false;
  ir::walk(code, [&](const ir::Instr& instr) {
    bool is_own = instr.op == ir::Op::Scatter;
    for (uint32_t axis = 0; is_own && axis + 1 < instr.args.size(); axis++) {
      const ir::Instr* index = defined[instr.args[axis + 1].id];
      is_own = index != nullptr && index->op == ir::Op::Position && index->field == axis;
    }
    is_found |= is_own;
  });
  return is_found;
}

bool is_plain_map(const graph::Routine& routine) {
  return routine.can_be_spliced() &&
         std::ranges::all_of(routine.ports, &graph::Port::is_positional);
}

// Most obstacles lie in what the program computes, or are the planner's own choice.
std::string_view cure_for(Obstacle obstacle, const graph::Node& first, const graph::Node& second) {
  const graph::Routine& earlier = *first.routine;
  const graph::Routine& later = *second.routine;
  switch (obstacle) {
    case Obstacle::InPlace:
      if (!earlier.can_fail || !scatters_to_own_place(earlier)) return {};
      return "Each instance scatters to its own element, so make that an `out <>` stream.";
    case Obstacle::Domain:
      return "Give both calls whole streams, and test instance() in the one that needs a part.";
    case Obstacle::ElementType: return "Declare it with one type in both kernels.";
    case Obstacle::Group:
      if (!is_plain_map(earlier) && !is_plain_map(later)) return {};
      return "Call the plain kernel from the one with the group size.";
    case Obstacle::Prints: return "Take the printf or assert out once the kernel works.";
    case Obstacle::AfterReduction:
    case Obstacle::Unrepeatable:
      // Steps of one kernel, which would otherwise follow each other.
      if (&earlier != &later || earlier.reduces || earlier.has_own_memory || earlier.has_loop)
        return {};
      return "Reduce only every few turns, so that the steps in between can share a launch.";
    case Obstacle::FastMath: return "Build both with it, or neither.";
    default: return {};
  }
}

// Whether the later call might have joined the earlier, had they been in one graph.
bool might_merge(const graph::Routine& earlier, const plan::Shape& space, const graph::Node& later,
                 const graph::Port& port) {
  return earlier.can_be_spliced() && later.routine->can_be_spliced() && !earlier.can_fail &&
         space.is_congruent(later.space) && (port.is_positional() || !later.routine->has_loop);
}

// In the order of Absence.
constexpr std::array<std::string_view, 3> kAbsences = {
    "their merged kernel would not yet have saved enough to be worth compiling",
    "their merged kernel was still compiling",
    "their merged kernel could not be built",
};

// Of storing the first call's result and loading it again, roughly.
uint64_t bytes_at_stake(const graph::Routine& earlier, const plan::Shape& space) {
  const auto written = std::ranges::find_if(
      earlier.ports, [](const graph::Port& port) { return port.usage.writes; });
  if (earlier.reduces || written == earlier.ports.end()) return 0;
  return space.count() * written->element_bytes;
}

}  // namespace

void Merges::note_recorded(const graph::Routine& routine) {
  Visit* const visit = Visit::current();
  const bool is_sought =
      record_.merges && visit != nullptr && calls_seen_[&routine]++ < kMaxSitesOfAKernel;
  sites_.push_back(is_sought ? visit->site() : Site());
}

void Merges::note_passed_over(const graph::Graph& graph, std::span<const uint32_t> calls,
                              Absence absence) {
  const auto is_copy = [&](uint32_t call) { return graph.nodes[call].routine->is_copy(); };
  if (calls.size() < 2 || is_copy(calls[0]) || is_copy(calls[1])) return;
  advise(*graph.nodes[calls[0]].routine, graph, calls[1],
         {.text = kAbsences[static_cast<size_t>(absence)],
          .cure = absence == Absence::Compiling ? "Run it again, and it will be found in the cache."
                                                : ""});
}

Merges::Reason Merges::ending_of(bool was_full) {
  Visit* const visit = Visit::current();
  if (visit == nullptr && is_timing())
    return {"a freshet::Timer or a busy host had started the first"};
  if (visit == nullptr) return {"the host was busy between the calls, so the first had started"};
  switch (visit->request()) {
    case Request::Read:
      return {"a large read", visit->site(), " had started the first, to overlap it"};
    case Request::Write:
      return {"write", visit->site(), " had already run the first",
              "Write after the second call, or less often."};
    case Request::Finish:
      return {"finish or isSync", visit->site(), " had already run the first",
              "Leave it out: write and reductions wait by themselves."};
    default:
      if (was_full) return {"the queue was full, so the first had started"};
      return {"the call", visit->site(), " needed a result, which had already run the first",
              "Ask for that result only every few turns."};
  }
}

void Merges::note_separations(const plan::Plan& plan, const graph::Graph& graph) {
  for (const auto [earlier, later, obstacle] : plan.separations) {
    const graph::Node& first = graph.nodes[earlier];
    advise(*first.routine, graph, later,
           {.text = words_for(obstacle), .cure = cure_for(obstacle, first, graph.nodes[later])});
  }
}

void Merges::note_run(const plan::Plan& plan, const graph::Graph& graph,
                      std::span<Value* const> values, bool was_full) {
  note_separations(plan, graph);
  size_t dropped = sites_.size() - plan.expanded.size();
  std::optional<Reason> ending;
  for (const plan::Round& round : plan.rounds) {
    for (const plan::Task& task : plan.tasks_of(round)) {
      for (const uint32_t number : plan.members_of(task)) {
        dropped -= number < sites_.size() ? 1 : 0;
        if (!record_.merges || graph.nodes[number].routine->is_copy()) continue;
        explain_inputs(graph, values, number);
        if (!ending) ending = ending_of(was_full);
        note_results(graph, values, number, *ending);
      }
    }
  }
  count_dropped(dropped);
  sites_.clear();
}

// Its own results are no longer pending, so they must not be known until its inputs are explained.
void Merges::note_run_ahead(const graph::Graph& graph, std::span<Value* const> values) {
  const auto is_call = [&](uint32_t number) { return !graph.nodes[number].routine->is_copy(); };
  for (uint32_t number = 0; number < graph.nodes.size(); number++) {
    if (is_call(number)) explain_inputs(graph, values, number);
  }
  const Reason ending = ending_of(false);
  for (uint32_t number = 0; number < graph.nodes.size(); number++) {
    if (is_call(number)) note_results(graph, values, number, ending);
  }
  sites_.clear();
}

void Merges::note_results(const graph::Graph& graph, std::span<Value* const> values, uint32_t call,
                          const Reason& ending) {
  const graph::Node& node = graph.nodes[call];
  for (const graph::Use& use : graph.uses_of(node)) {
    if (!use.makes_value() || node.routine->reduces) continue;
    results_[values[use.writes]] = {node.routine, node.space, values[use.writes]->written, ending};
  }
}

void Merges::note_abandoned() { count_dropped(sites_.size()); }

void Merges::count_dropped(size_t calls) {
  const std::lock_guard lock(record_.mutex);
  record_.dropped_calls += calls;
}

// A value's node is used again, so its epoch says whether it is still that result.
void Merges::explain_inputs(const graph::Graph& graph, std::span<Value* const> values,
                            uint32_t call) {
  const graph::Node& node = graph.nodes[call];
  for (size_t port = 0; port < node.routine->ports.size(); port++) {
    const graph::Use& use = graph.uses_of(node)[port];
    if (use.reads == graph::kNone) continue;
    const Value& value = *values[use.reads];
    if (value.is_pending) continue;  // this graph makes it, and a later one may yet read it
    auto result = results_.extract(&value);
    if (result.empty() || value.written == 0) continue;
    auto& [producer, space, written, ending] = result.mapped();
    if (!might_merge(*producer, space, node, node.routine->ports[port])) ending.cure = {};
    if (written == value.written) advise(*producer, graph, call, ending);
  }
}

void Merges::advise(const graph::Routine& earlier, const graph::Graph& graph, uint32_t later,
                    const Reason& reason) {
  const graph::Node& call = graph.nodes[later];
  if (is_own_kernel(earlier.name) || is_own_kernel(call.routine->name)) return;
  const std::string text = fmt::format(
      "'{}' did not merge with {} before it: {}", call.routine->name,
      earlier.name == call.routine->name ? "its call" : "'" + earlier.name + "'", reason.text);
  const std::lock_guard lock(record_.mutex);
  record_.advise(fmt::format("{} {}", text, reason.site.number),
                 bytes_at_stake(earlier, call.space), [&] {
                   // A call that runs ahead has not been made yet.
                   return Advice{.site = later < sites_.size() ? sites_[later] : Site(),
                                 .fallback = line_of(*call.routine->code()),
                                 .text = text,
                                 .other = reason.site,
                                 .rest = std::string(reason.rest),
                                 .cure = std::string(reason.cure),
                                 .kernels = {title_of(earlier.name), title_of(call.routine->name)}};
                 });
}

}  // namespace freshet::runtime::profile
