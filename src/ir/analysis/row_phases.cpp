#include "ir/analysis/row_phases.h"

#include <algorithm>

namespace freshet::ir {
namespace {

constexpr uint32_t kNotAtTop = UINT32_MAX;
constexpr size_t kNoPhase = SIZE_MAX;
constexpr uint32_t kWorthHolding = 8;  // simple instructions

Values values_used_in(const Block& block) {
  Values used = block.yields;
  walk(block, [&](const Instr& instr) {
    used.insert(used.end(), instr.args.begin(), instr.args.end());
    for (const Block& nested : instr.blocks) {
      used.insert(used.end(), nested.yields.begin(), nested.yields.end());
    }
  });
  return used;
}

Values elements_of(const Slice& folds) {
  Values fields;
  for (const Instr* fold : folds) fields.insert(fields.end(), fold->args.begin(), fold->args.end());
  return fields;
}

}  // namespace

RowPhases::RowPhases(const Kernel& kernel, Holding holding)
    : kernel_(kernel),
      makers_(kernel.value_count, kNotAtTop),
      first_phases_(kernel.body.instrs.size(), kNoPhase),
      last_uses_(kernel.value_count) {
  for (const Instr& instr : kernel.body.instrs) {
    for (const Value result : instr.results) makers_[result.id] = uses_.size();
    Values& used = uses_.emplace_back(instr.args);
    for (const Block& block : instr.blocks) {
      std::ranges::copy_if(values_used_in(block), std::back_inserter(used),
                           [&](Value value) { return makers_[value.id] != kNotAtTop; });
    }
  }
  assign_folds();
  for (size_t phase = 0; phase < phases_.size(); phase++) choose_held(phase, holding);
}

// Each Fold comes as early as it can. Outputs are written last, since they may replace an input.
void RowPhases::assign_folds() {
  std::vector<size_t> depths(uses_.size());  // the Folds that must end before an instruction's own
  size_t deepest = 0;
  Slice writes;
  for (size_t i = 0; i < uses_.size(); i++) {
    const Instr& instr = kernel_.body.instrs[i];
    for (const Value used : uses_[i]) depths[i] = std::max(depths[i], depths[makers_[used.id]]);
    if (instr.op == Op::Write) {
      (kernel_.params[instr.slot].role == Role::Target ? target_writes_ : writes).push_back(&instr);
    }
    if (instr.op != Op::Fold) continue;
    deepest = std::max(deepest, ++depths[i]);
    phases_.resize(deepest);
    phases_[depths[i] - 1].folds.push_back(&instr);
  }
  phases_.emplace_back().instrs = std::move(writes);
}

// By instruction, up to kWorthHolding. What a row shares adds nothing to the cost of an instance.
std::vector<RowPhases::Cost> RowPhases::costs_of_repeating(Holding holding) const {
  std::vector<Cost> costs(uses_.size());
  for (size_t i = 0; i < uses_.size(); i++) {
    const Instr& instr = kernel_.body.instrs[i];
    Cost& cost = costs[i];
    cost.follows_fold = instr.op == Op::Fold;
    if (cost.follows_fold) continue;
    const auto count = [&](const Instr& each) {
      cost.varies |= each.op == Op::Read || each.op == Op::Position;
      if (each.op == Op::Read) {
        cost.instrs += holding == Holding::Reads ? kWorthHolding : 0;
      } else {
        cost.instrs += each.op == Op::Gather ? 1 : info(each.op).cost;
      }
    };
    count(instr);
    for (const Block& block : instr.blocks) walk(block, count);
    for (const Value used : uses_[i]) {
      cost.varies |= costs[makers_[used.id]].varies;
      cost.follows_fold |= costs[makers_[used.id]].follows_fold;
    }
    for (const Value used : uses_[i]) {
      const Cost& operand = costs[makers_[used.id]];
      if (last_uses_[used.id] == 0 && operand.varies == cost.varies) cost.instrs += operand.instrs;
    }
    cost.instrs = std::min(cost.instrs, kWorthHolding);
  }
  return costs;
}

// Walks back from the phase's results, and stops at what is held already or costly to repeat.
void RowPhases::choose_held(size_t phase, Holding holding) {
  RowPhase& current = phases_[phase];
  const std::vector<Cost> costs = costs_of_repeating(holding);
  Values pending = elements_of(current.folds);
  for (const Instr* write : current.instrs) pending.push_back(write->args[0]);
  std::vector<bool> is_seen(kernel_.value_count);
  while (!pending.empty()) {
    const Value value = pending.back();
    pending.pop_back();
    const uint32_t maker = makers_[value.id];
    if (is_seen[value.id] || kernel_.body.instrs[maker].op == Op::Fold) continue;
    is_seen[value.id] = true;
    const Cost& cost = costs[maker];
    const bool is_costly = cost.instrs >= kWorthHolding && value.type != Type::Bool;
    if (is_costly && !cost.varies && cost.follows_fold && holding == Holding::Arithmetic) {
      current.shared.push_back(value);
    } else if (first_phases_[maker] < phase &&
               (last_uses_[value.id] != 0 || (is_costly && cost.varies))) {
      if (last_uses_[value.id] == 0) phases_[first_phases_[maker]].held.push_back(value);
      last_uses_[value.id] = phase;
      current.taken.push_back(value);
    } else {
      first_phases_[maker] = std::min(first_phases_[maker], phase);
      pending.insert(pending.end(), uses_[maker].begin(), uses_[maker].end());
    }
  }
  current.instrs = slice_for(current.instrs, elements_of(current.folds), current.given());
}

Slice RowPhases::slice_for(std::span<const Instr* const> roots, const Values& wanted,
                           const Values& given) const {
  const std::vector<Instr>& instrs = kernel_.body.instrs;
  std::vector<bool> is_needed(instrs.size());
  const auto need = [&](Value value) {
    const uint32_t maker = makers_[value.id];
    if (maker != kNotAtTop && instrs[maker].op != Op::Fold && std::ranges::count(given, value) == 0)
      is_needed[maker] = true;
  };
  for (const Instr* root : roots) is_needed[root - instrs.data()] = true;
  std::ranges::for_each(wanted, need);
  Slice slice;
  for (size_t i = instrs.size(); i-- > 0;) {
    if (!is_needed[i]) continue;
    slice.push_back(&instrs[i]);
    std::ranges::for_each(uses_[i], need);
  }
  std::ranges::reverse(slice);
  return slice;
}

Slice RowPhases::slice_for_combine(const Instr& fold) const {
  return slice_for({}, values_used_in(fold.blocks[0]));
}

}  // namespace freshet::ir
