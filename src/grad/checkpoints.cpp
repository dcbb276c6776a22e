#include "grad/checkpoints.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <ranges>
#include <set>

namespace freshet::grad {
namespace {

// The default budget is the most of these.
constexpr uint64_t kLeastBudget = 16 << 20;
constexpr uint64_t kStreamsInBudget = 26;
constexpr uint64_t kStatesInBudget = 13;

// Each divides the spacing of a tape's checkpoints.
constexpr std::array<uint32_t, 8> kBlockTurns = {24, 12, 8, 6, 4, 3, 2, 1};
constexpr uint64_t kBlocksInBudget = 3;

// How many blocks can be reversed with so many checkpoints, if none is run more than so often.
uint64_t reach_of(uint64_t checkpoints, int64_t repeats) {
  uint64_t reach = repeats < 0 ? 0 : 1;
  for (int64_t i = 1; i <= repeats && reach < UINT32_MAX; i++)
    reach = reach * (checkpoints + i) / i;
  return reach;
}

}  // namespace

void Checkpoints::note_read(const Program& program, uint32_t value, uint32_t turn,
                            const std::function<Held()>& hold) {
  const uint64_t bytes = program.values[value].form.bytes();
  if (program.is_pinned(value)) {
    if (!kept_.contains(value)) kept_.emplace(value, hold());
    return;
  }
  largest_value_ = std::max(largest_value_, bytes);
  const uint32_t made = program.steps[program.values[value].step].turn;
  if (made / spacing_ == turn / spacing_) return;
  if (!crossings_.insert_or_assign(value, Crossing{made, turn}).second) return;
  const uint32_t cut = turn / spacing_ * spacing_;
  latest_state_ = bytes + (std::exchange(latest_cut_, cut) == cut ? latest_state_ : 0);
  largest_state_ = std::max(largest_state_, latest_state_);
  crossing_bytes_ += bytes;
  kept_.emplace(value, hold());
  // The rest is for a block, and for a checkpoint on the way to it.
  while (crossing_bytes_ > budget() / 10 * 7) thin_out();
}

void Checkpoints::thin_out() {
  spacing_ *= 2;
  std::erase_if(crossings_, [&](const auto& entry) {
    const auto& [value, crossing] = entry;
    if (crossing.made / spacing_ != crossing.last_read / spacing_) return false;
    crossing_bytes_ -= kept_.extract(value).mapped()->form.bytes();
    return true;
  });
}

uint64_t Checkpoints::budget() const {
  if (budget_ != 0) return budget_;
  return std::min(limit_, std::max({kLeastBudget, kStreamsInBudget * largest_value_,
                                    kStatesInBudget * largest_state_}));
}

Checkpoints::Handover Checkpoints::hand_over() {
  Handover all{kept_, std::exchange(spacing_, 1U << 30)};
  for (const auto& [value, crossing] : std::exchange(crossings_, {})) kept_.erase(value);
  crossing_bytes_ = 0;
  return all;
}

WayBack::WayBack(const Program& program, Machine& machine, Checkpoints& checkpoints,
                 std::span<const Stop> stops)
    : program_(program), machine_(machine), stops_(stops), budget_(checkpoints.budget()) {
  Checkpoints::Handover given = checkpoints.hand_over();
  kept_ = std::move(given.kept);
  spacing_ = given.spacing;
  if (stops.empty()) return;
  cut_into_blocks();
  find_uses();
}

void WayBack::cut_into_blocks() {
  const uint32_t turns = program_.steps[stops_.back().step].turn + 1;
  std::vector<uint64_t> made(turns);  // bytes for the stops, by turn
  std::vector<bool> is_counted(program_.values.size());
  for (const Stop& stop : stops_) {
    for (const uint32_t value : stop.needs) {
      if (program_.is_pinned(value) || is_counted[value]) continue;
      is_counted[value] = true;
      made[program_.steps[program_.values[value].step].turn] += program_.values[value].form.bytes();
    }
  }
  const uint64_t total = std::accumulate(made.begin(), made.end(), uint64_t{0});
  const uint64_t fitting = budget_ / kBlocksInBudget / (total / turns + 1);
  const auto fits = [&](uint32_t length) { return length <= std::max<uint64_t>(fitting, 1); };
  block_turns_ = *std::ranges::find_if(kBlockTurns, fits);
  while (block_turns_ >= kBlockTurns[0] && block_turns_ < turns && fits(2 * block_turns_))
    block_turns_ *= 2;
  if (total <= room()) block_turns_ = turns;

  const auto turn_of = [&](const Stop& stop) { return program_.steps[stop.step].turn; };
  for (uint64_t turn = 0; turn < turns + block_turns_; turn += block_turns_) {
    first_steps_.push_back(std::ranges::lower_bound(program_.steps, turn, {}, &Step::turn) -
                           program_.steps.begin());
    first_stops_.push_back(std::ranges::lower_bound(stops_, turn, {}, turn_of) - stops_.begin());
    const auto block = made | std::views::drop(turn - std::min<uint64_t>(turn, block_turns_)) |
                       std::views::take(std::min<uint64_t>(turn, block_turns_));
    bytes_before_.push_back(
        std::accumulate(block.begin(), block.end(), turn == 0 ? 0 : bytes_before_.back()));
  }
}

// By the stops, and by the steps that lead to them.
void WayBack::find_uses() {
  uses_.resize(program_.values.size());
  const auto use_in = [&](uint32_t step, uint32_t served) {
    return [this, served, block = block_of(step)](uint32_t value) {
      uses_[value] = {std::min(uses_[value].first, served), std::max(uses_[value].last, block)};
    };
  };
  for (const Stop& stop : stops_)
    std::ranges::for_each(stop.needs, use_in(stop.step, block_of(stop.step)));
  for (uint32_t number = stops_.back().step; number-- > 0;) {
    const Step& step = program_.steps[number];
    uint32_t served = kNone;
    for (const Operand& operand : step.operands) {
      if (operand.writes != kNone) served = std::min(served, uses_[operand.writes].first);
    }
    if (step.can_be_replayed() && served != kNone)
      for_each_needed(program_, step, use_in(number, served));
  }
}

void WayBack::run(const std::function<void(size_t)>& visit, const std::function<void()>& rest) {
  if (stops_.empty()) return;
  uint32_t end = first_steps_.size() - 1;
  std::vector<uint32_t> starts;  // the blocks that have a checkpoint
  for (uint32_t block = 0; block < end; block++) {
    if (uint64_t{block} * block_turns_ % spacing_ == 0) starts.push_back(block);
  }
  drop_from(end);
  while (end > 0) {
    const uint32_t start = starts.back();
    const uint64_t free = room();
    if (end - start > 1 && bytes_before_[end] - bytes_before_[start] > free) {
      make(crossing(start, starts.emplace_back(next_checkpoint(start, end, free)), end));
      continue;
    }
    for (uint32_t block = start; block < end; block++) {
      std::vector<uint32_t> wanted = crossing(block, block + 1, end);
      for (size_t stop = first_stops_[block]; stop < first_stops_[block + 1]; stop++)
        std::ranges::copy(stops_[stop].needs, std::back_inserter(wanted));
      make(wanted);
    }
    for (; end > start; end--) {
      for (size_t stop = first_stops_[end]; stop-- > first_stops_[end - 1];) visit(stop);
      drop_from(end - 1);
      rest();
    }
    starts.pop_back();
  }
}

std::vector<uint32_t> WayBack::crossing(uint32_t start, uint32_t cut, uint32_t end) const {
  std::vector<uint32_t> values;
  for (uint32_t step = first_steps_[start]; step < first_steps_[cut] && cut < end; step++) {
    for (const auto& [reads, writes, box] : program_.steps[step].operands) {
      if (writes != kNone && uses_[writes].first < end && uses_[writes].last >= cut)
        values.push_back(writes);
    }
  }
  return values;
}

uint32_t WayBack::next_checkpoint(uint32_t start, uint32_t end, uint64_t room) const {
  const uint64_t blocks = end - start;
  uint64_t state = 1;
  for (const uint32_t value : crossing(start, end - 1, end))
    state += program_.values[value].form.bytes();
  const uint64_t block = (bytes_before_[end] - bytes_before_[start]) / blocks;
  // The one at `start` counts. The last block's is part of what that block needs.
  const uint64_t checkpoints = 1 + std::min((room + 1 - std::min(room, block)) / state, blocks);
  int64_t repeats = 1;
  while (reach_of(checkpoints, repeats) < blocks) repeats++;
  const uint64_t after = std::min(reach_of(checkpoints - 1, repeats), blocks - 1);
  return start + std::min(std::max(reach_of(checkpoints, repeats - 2), blocks - after), blocks - 1);
}

uint64_t WayBack::room() const {
  std::set<const Contents*> counted;
  uint64_t bytes = 0;
  for (const auto& [value, held] : kept_) {
    if (!program_.is_pinned(value) && counted.insert(held.get()).second)
      bytes += held->form.bytes();
  }
  return budget_ - std::min(budget_, bytes);
}

// As a graph of its own, so that a loop needs few plans and few kinds of sweep.
void WayBack::make(std::span<const uint32_t> values) {
  const size_t before = kept_.size();
  Replayer(program_, machine_, kept_).make(values);
  if (kept_.size() == before) return;
  std::vector<const Contents*> wanted;
  for (const uint32_t value : values) wanted.push_back(kept_.at(value).get());
  machine_.store(wanted);
}

void WayBack::drop_from(uint32_t block) {
  std::erase_if(kept_, [&](const auto& entry) { return uses_[entry.first].first >= block; });
}

}  // namespace freshet::grad
