#include "backend/gpu/schedule/sweep/schedule.h"

#include <algorithm>
#include <array>

#include "ir/analysis/retiming.h"
#include "ir/uniformity.h"

namespace freshet::backend::gpu::schedule::sweep {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;

constexpr uint32_t kMaxRecomputedCost = 8;

}  // namespace

Schedule::Schedule(const ir::Kernel& kernel, std::optional<uint32_t> stream_axis) : halos_(kernel) {
  for (const ir::HaloAnalysis::Node& node : halos_.nodes()) entries_.push_back({node});
  find_walls(kernel);
  if (!stream_axis) return;
  choose_keeping(kernel, *stream_axis);
  find_row_tests(kernel);
  advance_work(*stream_axis);
  advance_writes(kernel, *stream_axis);
}

void Schedule::choose_keeping(const ir::Kernel& kernel, uint32_t axis) {
  const ir::Uniformity uniformity(kernel);
  std::vector<bool> is_seen(entries_.size());  // by a Neighbour
  for (const Entry& entry : entries_) {
    if (entry.instr->op == Op::Neighbour) is_seen[halos_.origin(entry.inputs[0])] = true;
  }
  std::vector<uint32_t> costs(entries_.size());
  for (size_t i = 0; i < entries_.size(); i++) {
    Entry& entry = entries_[i];
    const Instr& instr = *entry.instr;
    const bool has_state = instr.op == Op::Write || instr.op == Op::Read ||
                           instr.op == Op::Neighbour || !entry.arrays.empty();
    Keeping worst = Keeping::Fixed;
    uint32_t cost = info(instr.op).cost;
    for (Value input : entry.inputs) {
      worst = std::min(worst, origin(input).keeping);
      cost += costs[halos_.origin(input)];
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

void Schedule::find_walls(const ir::Kernel& kernel) {
  const ir::Walls walls = ir::find_walls(kernel);
  for (Entry& entry : entries_) {
    const ir::Values& results = entry.instr->results;
    if (results.empty() || !walls.contains(results[0].id)) continue;
    const ir::Wall wall = walls.at(results[0].id);
    ir::Offset offset;
    offset.steps[wall.axis] = wall.step;
    if (!ir::Halo(halos_.halo()).include(entry.halo + ir::Halo::of(offset))) entry.wall = wall;
  }
}

void Schedule::find_row_tests(const ir::Kernel& kernel) {
  constexpr std::array kShifts = {Op::Position, Op::Add, Op::Sub, Op::Bitcast, Op::Convert};
  constexpr std::array kTests = {Op::Eq, Op::Ne, Op::Lt, Op::Le};
  const ir::Uniformity uniformity(kernel);
  std::vector<bool> is_shifted_row(entries_.size());
  const auto is_row_or_bound = [&](Value value) {
    return is_shifted_row[halos_.origin(value)] ||
           (origin(value).keeping == Keeping::Fixed && uniformity.is_uniform(value));
  };
  for (size_t i = 0; i < entries_.size(); i++) {
    Entry& entry = entries_[i];
    if (entry.keeping != Keeping::Recomputed || !std::ranges::all_of(entry.inputs, is_row_or_bound))
      continue;
    is_shifted_row[i] = std::ranges::count(kShifts, entry.instr->op) > 0;
    entry.is_row_test = std::ranges::count(kTests, entry.instr->op) > 0;
  }
}

void Schedule::advance_work(uint32_t axis) {
  std::vector<ir::Timing> timings;
  for (const Entry& entry : entries_) {
    ir::Timing& timing = timings.emplace_back();
    timing.level = static_cast<int32_t>(entry.halo.after[axis]);
    timing.is_free = entry.keeping != Keeping::Held;
    if (entry.instr->op != Op::Neighbour) continue;
    const ir::Offset offset = ir::Offset::of(*entry.instr);
    timing.reach = offset.wraps[axis] ? -offset.steps[axis] : std::max(-offset.steps[axis], 0);
  }
  retime(halos_, timings, static_cast<int32_t>(halos_.halo().after[axis]));
  for (size_t i = entries_.size(); i-- > 0;) {
    uint32_t& lead = entries_[i].halo.after[axis];
    lead = std::max<uint32_t>(lead, timings[i].level);
    for (const Value input : entries_[i].inputs) {
      uint32_t& earlier = entries_[halos_.origin(input)].halo.after[axis];
      earlier = std::max(earlier, lead);
    }
  }
}

// An output of an early step is stored as soon as all its fields exist.
void Schedule::advance_writes(const ir::Kernel& kernel, uint32_t axis) {
  std::vector<uint32_t> leads(kernel.params.size(), UINT32_MAX);
  for (const Entry& entry : entries_) {
    if (entry.instr->op != Op::Write) continue;
    uint32_t& lead = leads[entry.instr->slot];
    lead = std::min(lead, origin(entry.inputs[0]).halo.after[axis]);
  }
  for (Entry& entry : entries_) {
    if (entry.instr->op == Op::Write) entry.halo.after[axis] = leads[entry.instr->slot];
  }
}

}  // namespace freshet::backend::gpu::schedule::sweep
