#include "plan/row_groups.h"

#include <algorithm>

#include "plan/cut.h"

namespace freshet::plan {
namespace {

// How far from a reduction its company is sought, which keeps planning linear.
constexpr uint32_t kCallsBefore = 16;
constexpr uint32_t kCallsAfter = 48;
constexpr std::ptrdiff_t kMaxFolds = 8;

Extents squeezed(Extents extents) {
  std::ranges::fill(std::ranges::remove(extents, 1U), 1U);
  return extents;
}

bool asks_about_space(const Routine& routine) {
  bool asks = false;
  ir::walk(*routine.code(), [&](const ir::Instr& instr) {
    asks |= instr.op == ir::Op::Position || instr.op == ir::Op::SpaceExtent;
  });
  return asks;
}

}  // namespace

const RowMember* RowGroup::find(uint32_t call) const {
  const auto found = std::ranges::lower_bound(members, call, {}, &RowMember::call);
  return found != members.end() && found->call == call ? &*found : nullptr;
}

std::optional<uint32_t> RowGroup::axis_for(const Extents& stream, uint32_t axis) const {
  auto earlier = std::count_if(stream.begin(), stream.begin() + axis,
                               [](uint32_t extent) { return extent > 1; });
  for (uint32_t own = 0; own < ir::kMaxRank && stream[axis] > 1; own++) {
    if (rows.extents[own] > 1 && earlier-- == 0) return own;
  }
  return std::nullopt;
}

void RowGroups::begin(Draft& draft, const Dependences& dependences) {
  draft_ = &draft;
  dependences_ = &dependences;
  places_.assign(draft.calls.size(), kNone);
}

std::optional<RowGroup> RowGroups::around(uint32_t call) {
  const Call& seed = draft_->calls[call];
  const std::optional<Shape> rows = rows_of(seed);
  if (!rows || is_batchable(seed) || rows->count() == 1 || rows->count() == seed.space.count()) {
    return std::nullopt;
  }
  RowGroup group{.space = seed.space, .rows = *rows, .members = {{call}}, .place = call};
  if (!as_member(group, call)) return std::nullopt;
  horizon_ = std::min<size_t>(call + kCallsAfter, places_.size());
  std::vector<RowMember> candidates;
  for (uint32_t other = call - std::min(call, kCallsBefore); other < horizon_; other++) {
    if (const auto member = as_member(group, other)) candidates.push_back(*member);
  }
  const auto reduces = [&](const RowMember& member) {
    return draft_->calls[member.call].routine->reduces;
  };
  for (size_t size = 0; size < group.members.size();) {
    size = group.members.size();
    for (const RowMember& candidate : candidates) {
      if (group.members.size() == kMaxFusedCalls) break;
      if (group.find(candidate.call) != nullptr || !is_linked(group, candidate)) continue;
      RowGroup larger = group;
      larger.members.insert(
          std::ranges::lower_bound(larger.members, candidate.call, {}, &RowMember::call),
          candidate);
      if (std::ranges::count_if(larger.members, reduces) <= kMaxFolds && connect(larger) &&
          find_place(larger)) {
        group = std::move(larger);
      }
    }
  }
  const auto is_user = [](const RowMember& member) { return member.at_own_row != 0; };
  if (std::ranges::none_of(group.members, is_user)) return std::nullopt;
  return group;
}

void RowGroups::take(const RowGroup& group) {
  for (const RowMember& member : group.members) places_[member.call] = group.place;
}

std::optional<Shape> RowGroups::rows_of(const Call& call) const {
  if (!call.routine->reduces) return std::nullopt;
  const auto& ports = call.routine->ports;
  const size_t target = std::ranges::find(ports, ir::Role::Target, &Port::role) - ports.begin();
  return draft_->graph().view_of(call, draft_->uses_of(call)[target]).box.shape;
}

std::optional<RowMember> RowGroups::as_member(const RowGroup& group, uint32_t number) const {
  const Call& call = draft_->calls[number];
  const Routine& routine = *call.routine;
  if (places_[number] != kNone || !routine.can_be_spliced() || routine.has_loop ||
      routine.has_own_memory || routine.can_fail || routine.ports.size() > 64 ||
      call.lift != Call::Lift::None ||
      routine.is_fast() != draft_->calls[group.place].routine->is_fast()) {
    return std::nullopt;
  }
  const bool is_per_row = call.space != group.space;
  if (is_per_row
          ? routine.reduces || squeezed(call.space.extents) != squeezed(group.rows.extents) ||
                asks_about_space(routine)
          : !rows_of(call).value_or(group.rows).is_congruent(group.rows)) {
    return std::nullopt;
  }
  const Port* port = routine.ports.data();
  for (const Use& use : draft_->uses_of(call)) {
    const ir::Role role = port++->role;
    const bool is_for_row = role == ir::Role::Target || (is_per_row && role == ir::Role::Output);
    if (use.writes != kNone && draft_->graph().is_partial(use)) return std::nullopt;
    if (use.reads != kNone && (is_for_row || dependences_->value(use.reads).is_mutated)) {
      return std::nullopt;
    }
  }
  return RowMember{number, is_per_row};
}

// Whether it reads a member's result, or makes something that a member reads.
bool RowGroups::is_linked(const RowGroup& group, const RowMember& candidate) const {
  const auto reads_from = [&](uint32_t reader, const auto& is_maker) {
    return std::ranges::any_of(draft_->uses_of(draft_->calls[reader]), [&](const Use& use) {
      return use.reads != kNone && is_maker(dependences_->value(use.reads).producer.call);
    });
  };
  return reads_from(candidate.call, [&](uint32_t call) { return group.find(call) != nullptr; }) ||
         std::ranges::any_of(group.members, [&](const RowMember& member) {
           return reads_from(member.call, [&](uint32_t call) { return call == candidate.call; });
         });
}

// Whether all that members read of each other's results is from their own instance or row.
bool RowGroups::connect(RowGroup& group) {
  for (RowMember& member : group.members) {
    const Call& call = draft_->calls[member.call];
    member.at_own_row = 0;
    for (uint32_t port = 0; port < call.routine->ports.size(); port++) {
      const Use use = draft_->uses_of(call)[port];
      const UseSite site = use.reads != kNone ? dependences_->value(use.reads).producer : UseSite{};
      const RowMember* maker = group.find(site.call);
      if (maker == nullptr) continue;
      const Port& made = draft_->calls[site.call].routine->ports[site.port];
      const Port& read = call.routine->ports[port];
      if (made.layout != read.layout || draft_->graph().is_partial(use)) return false;
      const bool is_for_row = maker->is_per_row || made.role == ir::Role::Target;
      if (is_for_row == member.is_per_row) {
        if (!read.is_positional()) return false;
      } else {
        if (!is_for_row || !is_at_own_row(group, call, port)) return false;
        member.at_own_row |= uint64_t{1} << port;
      }
    }
  }
  return true;
}

bool RowGroups::is_at_own_row(const RowGroup& group, const Call& call, uint32_t port) {
  if (call.routine->ports[port].role != ir::Role::Gather) return false;
  for (const auto& [operand, map] : forms_.gathers(*draft_, call)) {
    if (operand != port) continue;
    if (squeezed(map.operand) != squeezed(group.rows.extents)) return false;
    for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
      const std::optional<uint32_t> own = group.axis_for(map.operand, axis);
      if (!own) continue;
      const ir::Subscript& index = map.subscripts[axis];
      const int64_t length = group.space.extents[*own] / group.rows.extents[*own];
      if (!index.is_exact() || index.axis != *own || index.scale * length != index.divisor ||
          index.offsets.low < 0 || index.offsets.low >= index.scale) {
        return false;
      }
    }
  }
  return true;
}

// The last member that comes after all that the group needs, and before all that need it. No other
// call moves.
bool RowGroups::find_place(RowGroup& group) const {
  const auto place_of = [&](uint32_t call) {
    return places_[call] != kNone ? places_[call] : call;
  };
  uint32_t earliest = 0;
  uint32_t end = horizon_;
  for (uint32_t call = group.members.front().call; call < horizon_; call++) {
    const bool is_member = group.find(call) != nullptr;
    for (const Edge edge : dependences_->edges(call)) {
      if (is_member == (group.find(edge.call) != nullptr)) continue;
      if (is_member) earliest = std::max(earliest, place_of(edge.call) + 1);
      if (!is_member) end = std::min(end, place_of(call));
    }
  }
  const auto after = std::ranges::lower_bound(group.members, end, {}, &RowMember::call);
  if (after == group.members.begin()) return false;
  group.place = std::prev(after)->call;
  return group.place >= earliest;
}

}  // namespace freshet::plan
