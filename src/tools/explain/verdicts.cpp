#include "tools/explain/verdicts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "backend/gpu/schedule/profile.h"
#include "backend/gpu/schedule/strategy.h"
#include "backend/survey.h"
#include "ir/analysis/coalescing.h"
#include "tools/explain/rehearsal.h"
#include "tools/explain/trials.h"

namespace freshet::tools {
namespace {

using ir::Role;

const graph::Port& port_of(const graph::Routine& routine, const ir::Param& param) {
  return routine.ports[param.binding];
}

bool is_stencil(const Example& example, const ir::Param& param) {
  return param.role == Role::Gather && port_of(*example.stencil().routine, param).is_positional();
}

// The names of the parameters in use that satisfy `test`, quoted and joined.
template <class Test>
std::string names_of(const Example& example, const Test& test) {
  std::vector<std::string> names;
  for (const ir::Param& param : example.kernel().params) {
    if (param.role == Role::Scalar || param.name.empty()) continue;
    const ir::Usage& usage = port_of(example.routine(), param).usage;
    if ((usage.reads || usage.writes) && test(param)) names.push_back("'" + param.name + "'");
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::string far_gathers(const Example& example) {
  return names_of(example, [&](const ir::Param& param) {
    return param.role == Role::Gather && !is_stencil(example, param);
  });
}

std::string spell(ir::Pattern pattern, uint64_t stride) {
  switch (pattern) {
    case ir::Pattern::Broadcast: return "neighbours share one element: broadcast";
    case ir::Pattern::Consecutive: return "neighbours take consecutive elements: coalesced";
    case ir::Pattern::Transposed: return "a transpose, which is turned in tiles: coalesced";
    case ir::Pattern::Irregular: return "irregular: coalesced only if the indices are close";
    case ir::Pattern::AcrossRows: return "neighbours take different rows: not coalesced";
    default:
      return stride == 0 ? "strided by a number of the call's: not coalesced unless that is 1"
                         : fmt::format("strided by {} elements: not coalesced", stride);
  }
}

std::vector<std::string> indexed_access_of(const ir::Kernel& kernel, uint32_t slot) {
  std::map<std::pair<ir::Pattern, uint64_t>, std::set<uint32_t>> lines;
  for (const auto& [instr, pattern, stride] : ir::indexed_accesses(kernel)) {
    if (instr->slot == slot) lines[{pattern, stride}].insert(instr->location.line);
  }
  std::vector<std::string> text;
  text.reserve(lines.size());
  for (const auto& [kind, numbers] : lines) {
    text.push_back(fmt::format("{} (line{} {})", spell(kind.first, kind.second),
                               numbers.size() == 1 ? "" : "s", fmt::join(numbers, ", ")));
  }
  return text;
}

// Empty if nothing does.
std::string_view what_isolates(const graph::Routine& routine) {
  if (routine.prints) return "it has printf or assert, so each call runs exactly once, alone";
  return routine.is_group ? "it has a group size, so each call runs alone" : "";
}

struct Judge {
  std::string name;
  const backend::Device& device;
};

std::vector<Judge> judges() {
  static const std::unique_ptr<backend::Device> host = [] {
    const backend::Survey survey = backend::survey_cpu();
    return survey.devices.empty() ? nullptr : survey.devices.front().open();
  }();
  std::vector<Judge> all = {{fmt::format("an {}", kModelName), model_device()}};
  if (host != nullptr) all.push_back({"this machine's cpu", *host});
  return all;
}

std::string_view why_no_sweep(const Example& example, const Outcome& outcome) {
  if (example.step().space.rank == ir::kMaxRank) return "a sweep has at most three axes";
  if (example.stencil().routine->has_loop) return "its loop is too long to unroll";
  const bool is_by_estimate = outcome.obstacle == plan::Obstacle::SweepDepth ||
                              outcome.obstacle == plan::Obstacle::Period ||
                              outcome.obstacle == plan::Obstacle::None;
  return is_by_estimate ? "it would not pay" : words_for(outcome.obstacle);
}

}  // namespace

std::vector<std::string> access_of(const Example& example, uint32_t slot) {
  const ir::Param& param = example.kernel().params[slot];
  if (param.role == Role::Scalar) return {"the same for every instance"};
  const ir::Usage& usage = port_of(example.routine(), param).usage;
  if (!usage.reads && !usage.writes) return {"no element is touched"};
  switch (param.role) {
    case Role::Input: return {"each instance reads its own element: coalesced"};
    case Role::Output:
      return {usage.overwrites ? "each instance overwrites its own element: coalesced"
                               : "each instance reads and updates its own element: coalesced"};
    case Role::Target:
      return {example.kernel().reduction->commutative
                  ? "folded in any order, since the body commutes"
                  : "folded in row-major order, since the body is not known to commute"};
    default: return indexed_access_of(example.kernel(), slot);
  }
}

std::string home_of(const Example& example, uint32_t slot) {
  const ir::Param& param = example.kernel().params[slot];
  if (param.role == Role::Scalar) return "a launch parameter";
  if (port_of(example.routine(), param).usage.writes) return "global memory";
  if (std::ranges::count(backend::gpu::schedule::profile_of(example.kernel()).tables, slot) == 0) {
    return "global memory, read-only";
  }
  return fmt::format("global memory, read-only; off NVIDIA, constant memory up to {} bytes",
                     backend::gpu::schedule::kMaxTableBytes);
}

std::string fusion_verdict(const Example& example) {
  const graph::Routine& routine = example.routine();
  if (!what_isolates(routine).empty()) return fmt::format("no: {}", what_isolates(routine));
  const Trials trials(example, model_device());
  std::map<plan::Obstacle, std::vector<std::string>> refused;
  std::vector<std::string> partners;
  const auto note = [&](const Outcome& outcome, std::string partner) {
    (outcome.calls > 1 ? partners : refused[outcome.obstacle]).push_back(std::move(partner));
  };
  for (const ir::Param& param : example.kernel().params) {
    if (param.role == Role::Scalar || param.name.empty()) continue;
    const ir::Usage& usage = port_of(routine, param).usage;
    if (usage.writes) {
      note(trials.before_taker_of(param.binding), "takes '" + param.name + "'");
    } else if (usage.reads) {
      note(trials.after_maker_of(param.binding), "makes '" + param.name + "'");
    }
  }
  std::string text = partners.empty()
                         ? "no"
                         : fmt::format("yes, with a map that {}", fmt::join(partners, ", or "));
  for (const auto& [obstacle, others] : refused)
    text +=
        fmt::format("\nnot with one that {}: {}", fmt::join(others, ", or "), words_for(obstacle));
  if (routine.reduces) text += "\nwith the users of a result for each row, if the rows fit on chip";
  return text;
}

std::string sweep_verdict(const Example& example) {
  const graph::Routine& routine = example.routine();
  if (!what_isolates(routine).empty()) return fmt::format("no: {}", what_isolates(routine));
  if (std::ranges::count(routine.ports, Role::Scatter, &graph::Port::role) > 0)
    return "no: a sweep runs some instances twice, which a scatter cannot bear";
  const std::string near =
      names_of(example, [&](const ir::Param& param) { return is_stencil(example, param); });
  const std::string far = far_gathers(example);
  const ir::Halo& halo = example.stencil().stage.halo;
  std::string text = "it has no gather of its own";
  if (!near.empty()) {
    text = fmt::format("it is a stencil over {} that looks {} away", near,
                       std::max(std::ranges::max(halo.before), std::ranges::max(halo.after)));
  } else if (!far.empty()) {
    return fmt::format(
        "no: not every subscript of {} is the instance's own position plus an offset of at most "
        "{}, in a stream of the call's shape",
        far, ir::kMaxLookDistance);
  }
  for (const auto& [name, device] : judges()) {
    const Trials trials(example, device);
    const std::optional<Outcome> repeated = trials.repeated();
    const Outcome outcome = repeated ? *repeated : trials.among_stencils();
    text += fmt::format("\non {}, {}: ", name, repeated ? "repeated" : "beside other stencils");
    if (!outcome.is_sweep) {
      text += fmt::format("no, since {}", why_no_sweep(example, outcome));
    } else {
      text += repeated ? fmt::format("yes, {} steps share a pass", outcome.calls) : "yes";
    }
  }
  return text;
}

}  // namespace freshet::tools
