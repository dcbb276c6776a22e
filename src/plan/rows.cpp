#include "plan/rows.h"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "ir/passes/rows.h"

namespace freshet::plan {
namespace {

// How the space's instances find their row's element in an input of a small map.
ir::Resize resize_to_rows(uint32_t slot, const Shape& input, const RowGroup& group) {
  ir::Resize resize{.slot = slot, .rank = input.rank, .axes = {}};
  const Shape rows{group.rows.extents, group.space.rank};
  const ir::Resize of_rows = graph::resize_between(slot, rows, group.space);
  for (uint32_t axis = 0; axis < input.rank; axis++) {
    if (const auto own = group.axis_for(input.extents, axis))
      resize.axes[axis] = of_rows.axes[*own];
  }
  return resize;
}

bool is_made_in(const RowGroup& group, const Dependences& dependences, uint32_t value) {
  return value != kNone && group.find(dependences.value(value).producer.call) != nullptr;
}

// Whether only maps and reductions of the same space read it, so that it might never be stored.
bool could_be_passed_on(const Draft& draft, const Dependences& dependences, const RowGroup& group,
                        uint32_t value) {
  if (draft.fate(value) > Fate::Live) return false;
  uint32_t readers = 0;
  bool has_outside_reader = false;
  const size_t end = std::min(group.members.back().call + kMaxFusedCalls, draft.calls.size());
  for (uint32_t number = group.members.front().call; number < end; number++) {
    const Call& call = draft.calls[number];
    const Port* port = call.routine->ports.data();
    for (const Use& use : draft.uses_of(call)) {
      const bool can_fuse = port++->is_positional() && call.routine->can_be_spliced();
      if (use.reads != value || !can_fuse) continue;
      readers++;
      has_outside_reader |= group.find(number) == nullptr;
    }
  }
  return has_outside_reader && readers == dependences.value(value).readers;
}

}  // namespace

bool Rows::run(Draft& draft, const Dependences& dependences) {
  groups_.begin(draft, dependences);
  std::vector<std::pair<RowGroup, Call>> merges;
  for (uint32_t call = 0; call < draft.calls.size(); call++) {
    if (!draft.calls[call].routine->reduces) continue;
    std::optional<RowGroup> group = groups_.around(call);
    if (!group) continue;
    const std::optional<Call> merged = merge(draft, dependences, *group);
    if (!merged) continue;
    groups_.take(*group);
    merges.emplace_back(std::move(*group), *merged);
  }
  if (merges.empty()) return false;
  for (auto& [group, merged] : merges) {
    merged.first_member = draft.members.size();
    for (const RowMember& member : group.members) {
      Call& part = draft.calls[member.call];
      draft.rely_on_extents(part);
      for (uint32_t i = 0; i < part.member_count; i++) {
        draft.members.push_back(draft.members[part.first_member + i]);
      }
      merged.member_count += std::exchange(part.member_count, 0);
    }
    std::sort(draft.members.begin() + merged.first_member, draft.members.end());
    draft.calls[group.place] = merged;
  }
  std::erase_if(draft.calls, [](const Call& call) { return call.member_count == 0; });
  return true;
}

// None if it would be too large, or no faster.
std::optional<Call> Rows::merge(Draft& draft, const Dependences& dependences,
                                const RowGroup& group) {
  Run run;
  std::vector<uint32_t> calls;
  for (const RowMember& member : group.members) {
    const Routine* form = form_of(draft, dependences, group, member);
    if (form == nullptr) return std::nullopt;
    run.forms.push_back({.routine = form, .space = group.space, .stage = {}});
    calls.push_back(member.call);
  }
  // As maps, the reductions need store their results no more than any other call does.
  const auto exchange_routines = [&] {
    for (size_t i = 0; i < calls.size(); i++) {
      maps_[i] = std::exchange(draft.calls[calls[i]].routine, maps_[i]);
    }
  };
  maps_.clear();
  for (const Form& form : run.forms) maps_.push_back(form.routine);
  exchange_routines();
  const std::optional<Call> spliced = fusion_.merge(draft, dependences, calls, run);
  exchange_routines();
  if (!spliced || spliced->routine->ports.size() >= max_operands_) return std::nullopt;

  const Call merged = declare_rows(draft, dependences, group, *spliced);
  if (seconds_together(draft, group, merged) >= seconds_apart(draft, dependences, group, merged)) {
    return std::nullopt;
  }
  return merged;
}

// As a map over the whole space. A small map gathers those of its inputs that no member makes.
const Routine* Rows::form_of(const Draft& draft, const Dependences& dependences,
                             const RowGroup& group, const RowMember& member) {
  const Call& call = draft.calls[member.call];
  const ir::Kernel& code = *call.routine->code();
  std::vector<ir::Resize> resizes;
  for (uint32_t slot = 0; slot < code.params.size() && member.is_per_row; slot++) {
    const ir::Param& param = code.params[slot];
    if (param.role == ir::Role::Input &&
        !is_made_in(group, dependences, draft.uses_of(call)[param.binding].reads)) {
      resizes.push_back(resize_to_rows(slot, call.space, group));
    }
  }
  if (resizes.empty() && member.at_own_row == 0 && !call.routine->reduces) return call.routine;
  const auto [entry, is_new] = forms_.try_emplace({call.routine->id, member.at_own_row, resizes});
  if (is_new) {
    auto map = ir::as_map_in_rows(ir::resolve_resizes(code, resizes), member.at_own_row);
    if (map) entry->second.emplace(std::move(*map));
  }
  return entry->second ? &*entry->second : nullptr;
}

Call Rows::declare_rows(Draft& draft, const Dependences& dependences, const RowGroup& group,
                        const Call& spliced) {
  const Routine& maps = *spliced.routine;
  const uint32_t rows = draft.add_view(graph::View::of_all(group.rows), group.space);
  std::vector<Use> uses(draft.uses_of(spliced).begin(), draft.uses_of(spliced).end());
  std::vector<Port> ports = maps.ports;
  uint64_t targets = 0;
  for (size_t port = 0; port < uses.size(); port++) {
    if (uses[port].writes == kNone) continue;
    const UseSite site = dependences.value(uses[port].writes).producer;
    if (!group.find(site.call)->is_per_row &&
        draft.calls[site.call].routine->ports[site.port].role != ir::Role::Target) {
      continue;
    }
    targets |= uint64_t{1} << port;
    ports[port].role = ir::Role::Target;
    uses[port].view = rows;
  }
  ports.push_back({.role = ir::Role::Gather, .usage = {}});
  uses.push_back({.view = rows});

  auto found = declared_.find({maps.id, targets});
  if (found == declared_.end()) {
    const auto make = [code = maps.code(), targets] {
      return ir::with_rows_declared(*code, targets);
    };
    Routine routine = Routine::merged({&spliced.routine, 1}, ports, maps.scalar_words, make);
    routine.folds_rows = true;
    found = declared_.emplace(std::pair(maps.id, targets), std::move(routine)).first;
  }
  draft.add_scalars(spliced.first_word, maps.scalar_words);
  return draft.add_node(found->second, group.space, uses);
}

double Rows::seconds_together(const Draft& draft, const RowGroup& group, const Call& merged) {
  Stage all;
  for (const RowMember& member : group.members) {
    if (!member.is_per_row) add_arithmetic(all, draft.calls[member.call], member);
  }
  for (const Port& port : merged.routine->ports) {
    if (!port.is_positional()) continue;
    all.private_bytes += port.usage.reads ? port.element_bytes : 0;
    all.written_bytes += port.usage.writes ? port.element_bytes : 0;
  }
  return costs_.of({.stages = {&all, 1},
                    .space = group.space,
                    .folds = merged.routine->code().get(),
                    .rows = group.rows});
}

// With a launch for all the members that follow as many reductions. What a later call could then
// have taken straight from the last of them is a pass that the group adds.
double Rows::seconds_apart(const Draft& draft, const Dependences& dependences,
                           const RowGroup& group, const Call& merged) {
  std::map<uint32_t, uint32_t> launch_of;  // by value that members make
  std::map<uint32_t, Stage> launches;
  std::set<std::pair<uint32_t, uint32_t>> loads;  // values, and their launches
  std::set<uint32_t> stores;
  Stage passed_on;
  for (const RowMember& member : group.members) {
    const Call& call = draft.calls[member.call];
    uint32_t launch = 0;
    for (const Use& use : draft.uses_of(call)) {
      if (launch_of.contains(use.reads)) launch = std::max(launch, launch_of[use.reads]);
    }
    if (!member.is_per_row) add_arithmetic(launches[launch], call, member);
    const Port* port = call.routine->ports.data();
    for (const Use& use : draft.uses_of(call)) {
      const Port& own = *port++;
      if (use.makes_value())
        launch_of[use.writes] = launch + (own.role == ir::Role::Target ? 1 : 0);
      if (member.is_per_row || !own.is_positional()) continue;
      const auto store = [&](uint32_t value) {
        if (stores.insert(value).second)
          launches[launch_of[value]].written_bytes += own.element_bytes;
      };
      const auto made = launch_of.find(use.reads);
      if (use.reads != kNone && (made == launch_of.end() || made->second != launch)) {
        if (loads.emplace(use.reads, launch).second)
          launches[launch].private_bytes += own.element_bytes;
        if (made != launch_of.end()) store(use.reads);
      }
      if (!use.makes_value() ||
          std::ranges::count(draft.uses_of(merged), use.writes, &Use::writes) == 0)
        continue;
      if (could_be_passed_on(draft, dependences, group, use.writes)) {
        passed_on.private_bytes += own.element_bytes;
      } else {
        store(use.writes);
      }
    }
  }
  double seconds = passed_on.private_bytes > 0 ? -costs_.of_map(passed_on, group.space) : 0;
  for (const auto& [launch, stage] : launches) seconds += costs_.of_map(stage, group.space);
  return seconds;
}

// A row's own statistics cost nothing to fetch.
void Rows::add_arithmetic(Stage& sum, const Call& call, const RowMember& member) {
  const Stage& stage = costs_.stage(*call.routine);
  const uint32_t fetches = std::popcount(member.at_own_row) * ir::info(ir::Op::Gather).cost;
  sum.cost += stage.cost - std::min(stage.cost, fetches);
  sum.double_cost += stage.double_cost;
}

}  // namespace freshet::plan
