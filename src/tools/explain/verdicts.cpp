#include "tools/explain/verdicts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "backend/gpu/schedule/profile.h"
#include "backend/gpu/schedule/strategy.h"
#include "ir/analysis/coalescing.h"
#include "tools/explain/rehearsal.h"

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

std::string names_in_role(const Example& example, Role role) {
  return names_of(example, [&](const ir::Param& param) { return param.role == role; });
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
  const std::string inputs = names_in_role(example, Role::Input);
  const std::string outputs = names_in_role(example, Role::Output);
  const std::string scatters = names_in_role(example, Role::Scatter);
  const std::string far = far_gathers(example);
  std::vector<std::string> partners;
  if (!inputs.empty()) partners.push_back("make " + inputs);
  if (!outputs.empty()) partners.push_back("take " + outputs + " as an input");
  std::string text = partners.empty() ? "no: it has no stream that it reads or writes by position"
                                      : fmt::format("yes, with calls of its shape that {}",
                                                    fmt::join(partners, ", or "));
  if (!far.empty())
    text += fmt::format(
        "\nwith the maker of {} only if that is cheap to compute again where it is gathered", far);
  if (!scatters.empty())
    text += fmt::format("\nnot with other users of {}, which it scatters to", scatters);
  if (routine.reduces)
    text += "\nwith the users of its result only if it folds rows that fit on chip";
  return text;
}

std::string sweep_verdict(const Example& example, size_t length) {
  const graph::Routine& routine = example.routine();
  if (!what_isolates(routine).empty()) return fmt::format("no: {}", what_isolates(routine));
  if (!names_in_role(example, Role::Scatter).empty())
    return "no: a sweep runs some instances twice, which a scatter cannot bear";
  if (routine.reduces) return "only on a GPU, into one element, and after a few stencils";
  const std::string near =
      names_of(example, [&](const ir::Param& param) { return is_stencil(example, param); });
  if (near.empty()) {
    const std::string far = far_gathers(example);
    if (far.empty()) return "between stencils; it has no gather of its own";
    return fmt::format(
        "no: not every subscript of {} is the instance's own position plus an offset of at most "
        "{}, in a stream of the call's shape",
        far, ir::kMaxLookDistance);
  }
  const ir::Halo& halo = example.stencil().stage.halo;
  const uint32_t reach = std::max(std::ranges::max(halo.before), std::ranges::max(halo.after));
  const std::string stencil = fmt::format("a stencil over {} that looks {} away", near, reach);
  if (length < 2)
    return fmt::format("it is {}, but on an {} a sweep would not pay", stencil, kModelName);
  return fmt::format("yes, {}; on an {}, up to {} steps share a pass", stencil, kModelName, length);
}

}  // namespace freshet::tools
