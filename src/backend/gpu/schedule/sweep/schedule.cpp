#include "backend/gpu/schedule/sweep/schedule.h"

#include <algorithm>
#include <map>

#include "ir/uniformity.h"

namespace freshet::backend::gpu::schedule::sweep {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;

constexpr uint32_t kNested = UINT32_MAX;
constexpr uint32_t kMaxRecomputedCost = 8;

template <class Visit>
void walk_instr(const Instr& instr, const Visit& visit) {
  visit(instr);
  for (const ir::Block& block : instr.blocks) ir::walk(block, visit);
}

bool is_private_access(const ir::Kernel& kernel, const Instr& instr) {
  return (instr.op == Op::ArrayLoad || instr.op == Op::ArrayStore) &&
         kernel.arrays[instr.slot].space == ir::Space::Private;
}

// Sets of instructions that must run on the same row: the fields of one element, which are one
// access, and all that use one private array.
std::vector<std::vector<uint32_t>> ties_of(const ir::Kernel& kernel) {
  std::map<std::vector<uint32_t>, std::vector<uint32_t>> by_place;
  for (uint32_t i = 0; i < kernel.body.instrs.size(); i++) {
    const Instr& instr = kernel.body.instrs[i];
    if (instr.op == Op::Read || instr.op == Op::Gather) {
      std::vector<uint32_t> element = {0, instr.slot};
      for (Value index : instr.args) element.push_back(index.id);
      by_place[element].push_back(i);
    }
    walk_instr(instr, [&](const Instr& inner) {
      if (is_private_access(kernel, inner)) by_place[{1, inner.slot}].push_back(i);
    });
  }
  std::vector<std::vector<uint32_t>> ties;
  for (auto& [place, members] : by_place) ties.push_back(std::move(members));
  return ties;
}

}  // namespace

Schedule::Schedule(const ir::Kernel& kernel, std::optional<uint32_t> stream_axis)
    : origins_(kernel.value_count, kNested) {
  for (const Instr& instr : kernel.body.instrs) {
    Entry entry{&instr};
    const auto note = [&](const ir::Values& used) {
      std::ranges::copy_if(used, std::back_inserter(entry.inputs),
                           [&](Value value) { return origins_[value.id] != kNested; });
    };
    walk_instr(instr, [&](const Instr& inner) {
      note(inner.args);
      for (const ir::Block& block : inner.blocks) note(block.yields);
    });
    for (Value result : instr.results) origins_[result.id] = entries_.size();
    entries_.push_back(std::move(entry));
  }
  const auto ties = ties_of(kernel);
  while (spread_reach(ties)) {
  }
  for (const Entry& entry : entries_) reach_.include(entry.reach);
  if (!stream_axis) return;
  choose_keeping(kernel, *stream_axis);
  advance_writes(kernel, *stream_axis);
}

// Returns whether a tie changed anything, so that another pass is needed.
bool Schedule::spread_reach(const std::vector<std::vector<uint32_t>>& ties) {
  for (size_t i = entries_.size(); i-- > 0;) {
    const Instr& instr = *entries_[i].instr;
    const Reach reach =
        entries_[i].reach.plus(instr.op == Op::Neighbour ? ir::Offset::of(instr) : ir::Offset{});
    for (Value input : entries_[i].inputs) entries_[origins_[input.id]].reach.include(reach);
  }
  bool changed = false;
  for (const std::vector<uint32_t>& tie : ties) {
    Reach shared;
    for (uint32_t member : tie) shared.include(entries_[member].reach);
    for (uint32_t member : tie) changed |= entries_[member].reach.include(shared);
  }
  return changed;
}

void Schedule::choose_keeping(const ir::Kernel& kernel, uint32_t axis) {
  const ir::Uniformity uniformity(kernel);
  std::vector<bool> is_seen(entries_.size());  // by a Neighbour
  for (const Entry& entry : entries_) {
    if (entry.instr->op == Op::Neighbour) is_seen[origins_[entry.inputs[0].id]] = true;
  }
  std::vector<uint32_t> costs(entries_.size());
  for (size_t i = 0; i < entries_.size(); i++) {
    Entry& entry = entries_[i];
    const Instr& instr = *entry.instr;
    bool has_state = instr.op == Op::Write || instr.op == Op::Read || instr.op == Op::Neighbour;
    walk_instr(instr, [&](const Instr& inner) { has_state |= is_private_access(kernel, inner); });
    Keeping worst = Keeping::Fixed;
    uint32_t cost = info(instr.op).cost;
    for (Value input : entry.inputs) {
      worst = std::min(worst, origin(input).keeping);
      cost += costs[origins_[input.id]];
    }
    if (has_state || worst == Keeping::Held) continue;
    const auto varies = [&](Value result) { return uniformity.varies_along(result, axis); };
    if (worst == Keeping::Fixed && std::ranges::none_of(instr.results, varies)) {
      entry.keeping = Keeping::Fixed;
    } else if (instr.blocks.empty() && cost <= kMaxRecomputedCost && !is_seen[i]) {
      entry.keeping = Keeping::Recomputed;
      costs[i] = cost;
    }
  }
}

// An output of an early step is stored as soon as all its fields exist.
void Schedule::advance_writes(const ir::Kernel& kernel, uint32_t axis) {
  std::vector<uint32_t> leads(kernel.params.size(), UINT32_MAX);
  for (const Entry& entry : entries_) {
    if (entry.instr->op != Op::Write) continue;
    uint32_t& lead = leads[entry.instr->slot];
    lead = std::min(lead, origin(entry.inputs[0]).reach.after[axis]);
  }
  for (Entry& entry : entries_) {
    if (entry.instr->op == Op::Write) entry.reach.after[axis] = leads[entry.instr->slot];
  }
}

}  // namespace freshet::backend::gpu::schedule::sweep
