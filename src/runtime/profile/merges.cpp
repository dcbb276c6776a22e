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

struct Wording {
  Obstacle obstacle;
  std::string_view text;
  bool is_avoidable = true;
};
constexpr bool kByChoice = false;

constexpr std::array kWordings = {
    Wording{Obstacle::InPlace,
            "a stream that they share is changed through a scatter or a small domain"},
    Wording{Obstacle::Domain, "one of them uses only a domain of the stream between them"},
    Wording{Obstacle::ElementType, "they give the stream between them different types"},
    Wording{Obstacle::Reduction, "a reduction's result is not ready until all of it has run"},
    Wording{Obstacle::FarGather,
            "the stream between them is gathered or resized, and neither as a stencil nor so that "
            "recomputing it would pay"},
    Wording{Obstacle::Group, "a kernel with a group size always runs alone"},
    Wording{Obstacle::Prints, "a kernel with printf or assert always runs alone"},
    Wording{Obstacle::Shape, "their shapes differ"},
    Wording{Obstacle::FastMath, "only one of them was built with --fast-math"},
    Wording{Obstacle::Batched, "they are small, and were batched with other calls instead",
            kByChoice},
    Wording{Obstacle::Order, "a call that could not join them had to run between them"},
    Wording{Obstacle::Period, "the chain is cut there, so that a few merged kernels recur",
            kByChoice},
    Wording{Obstacle::Size, "one kernel would have had too much code or too many streams"},
    Wording{Obstacle::AfterReduction, "a reduction came between them, and it ends a launch"},
    Wording{Obstacle::Sharing,
            "a reduction, a scatter or a local array would undo the tiling of a gathering loop"},
    Wording{Obstacle::Unrepeatable,
            "a sweep runs some instances twice, which this reduction or partial write cannot bear"},
    Wording{Obstacle::SweepDepth, "on this device a deeper sweep would not pay", kByChoice},
};

// In the order of Absence.
constexpr std::array<std::string_view, 3> kAbsences = {
    "their merged kernel would not yet have saved enough to be worth compiling",
    "their merged kernel was still compiling; the next run will find it in the cache",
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
         {.text = kAbsences[static_cast<size_t>(absence)], .is_avoidable = kByChoice});
}

Merges::Reason Merges::ending_of(bool was_full) {
  Visit* const visit = Visit::current();
  if (visit == nullptr && is_timing())
    return {"a freshet::Timer or a busy host had started the first"};
  if (visit == nullptr) return {"the host was busy between the calls, so the first had started"};
  switch (visit->request()) {
    case Request::Read:
      return {"a large read", visit->site(), " had started the first, to overlap it"};
    case Request::Write: return {"write", visit->site(), " had already run the first"};
    case Request::Finish: return {"finish or isSync", visit->site(), " had already run the first"};
    default:
      if (was_full) return {"the queue was full, so the first had started"};
      return {"the call", visit->site(), " needed a result, which had already run the first"};
  }
}

void Merges::note_run(const plan::Plan& plan, const graph::Graph& graph,
                      std::span<Value* const> values, bool was_full) {
  for (const auto [earlier, later, obstacle] : plan.separations) {
    const Wording& wording = *std::ranges::find(kWordings, obstacle, &Wording::obstacle);
    advise(*graph.nodes[earlier].routine, graph, later,
           {.text = wording.text, .is_avoidable = wording.is_avoidable});
  }
  size_t dropped = sites_.size() - plan.expanded.size();
  std::optional<Reason> ending;
  for (const plan::Round& round : plan.rounds) {
    for (const plan::Task& task : plan.tasks_of(round)) {
      for (const uint32_t number : plan.members_of(task)) {
        dropped -= number < sites_.size() ? 1 : 0;
        const graph::Node& call = graph.nodes[number];
        if (!record_.merges || call.routine->is_copy()) continue;
        explain_inputs(graph, values, number);
        for (const graph::Use& use : graph.uses_of(call)) {
          if (!use.makes_value() || call.routine->reduces) continue;
          if (!ending) ending = ending_of(was_full);
          results_[values[use.writes]] = {call.routine, values[use.writes]->written, *ending};
        }
      }
    }
  }
  count_dropped(dropped);
  sites_.clear();
}

void Merges::note_abandoned() { count_dropped(sites_.size()); }

void Merges::count_dropped(size_t calls) {
  const std::lock_guard lock(record_.mutex);
  record_.dropped_calls += calls;
}

// A value's node is used again, so its epoch says whether it is still that result.
void Merges::explain_inputs(const graph::Graph& graph, std::span<Value* const> values,
                            uint32_t call) {
  for (const graph::Use& use : graph.uses_of(graph.nodes[call])) {
    if (use.reads == graph::kNone) continue;
    const Value& value = *values[use.reads];
    const auto result = results_.extract(&value);
    if (result.empty() || value.is_pending || value.written == 0) continue;
    const auto& [producer, written, ending] = result.mapped();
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
  record_.advise(text, reason.is_avoidable ? bytes_at_stake(earlier, call.space) : 0, [&] {
    return Advice{sites_[later], line_of(*call.routine->code()), text, reason.site,
                  std::string(reason.rest)};
  });
}

}  // namespace freshet::runtime::profile
