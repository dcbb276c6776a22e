#include "backend/gpu/schedule/crews/survey.h"

#include <algorithm>

#include "backend/gpu/schedule/reuse/sharing.h"

namespace freshet::backend::gpu::schedule::crews {
namespace {

using ir::Instr;
using ir::Op;
using ir::Terms;
using ir::Value;

constexpr uint32_t kMaxSplitInstrs = 500;
constexpr uint32_t kMaxHandedWords = 8;
constexpr uint32_t kMaxContextWords = 12;
constexpr uint32_t kMaxPositionSteps = 32;
constexpr uint32_t kTrifle = 2;  // of cost, which the fold may as well take on

bool is_of_one_instance(Op op) {
  return op == Op::Position || op == Op::InputPosition || op == Op::Read;
}

}  // namespace

uint32_t words_in(const ir::Values& values) {
  uint32_t words = 0;
  for (Value value : values) words += reuse::words_of(value.type);
  return words;
}

bool SplitLoop::has(ir::Walk walk) const { return std::ranges::count(walks, walk) > 0; }

Survey::Survey(const ir::Kernel& kernel, uint32_t axis)
    : definitions_(ir::definitions(kernel)),
      strides_(ir::Strides::along(kernel, axis)),
      common_(kernel.value_count) {
  visit(kernel.body);
}

bool Survey::are_common(const ir::Values& values) const {
  return std::ranges::all_of(values, [&](Value value) { return is_common(value); });
}

// Only owners go through loops, so no result of one is common.
void Survey::visit(const ir::Block& block) {
  for (const Instr& instr : block.instrs) {
    if (instr.op == Op::Loop) {
      visit_loop(instr);
      continue;
    }
    for (const ir::Block& arm : instr.blocks) visit(arm);
    for (Value result : instr.results) {
      common_[result.id] =
          !is_of_one_instance(instr.op) && are_common(operands_behind(instr, result));
    }
  }
}

void Survey::visit_loop(const Instr& loop) {
  const std::optional<ir::CountedLoop> counted = ir::CountedLoop::of(loop, definitions_);
  uint32_t instrs = 0;
  walk_from(loop, [&](const Instr&) { instrs++; });
  if (!counted || instrs > kMaxSplitInstrs) return;
  visit(counted->body());  // for the steps
  for (Value param : counted->body().params) {
    const ir::Induction* induction = counted->induction(param);
    common_[param.id] = induction != nullptr && are_common({induction->first, induction->step});
  }
  visit(counted->body());

  const auto fits = [&](const Terms& terms) {
    ir::Values told = terms.context;
    std::erase_if(told, [&](Value value) { return is_common(value); });
    return !terms.handed.empty() && words_in(terms.handed) <= kMaxHandedWords &&
           words_in(told) + 2 * terms.inductions.size() <= kMaxContextWords;
  };
  const Terms loads(*counted, Terms::Reach::Gathers);
  const Terms all(*counted, Terms::Reach::Everything);
  const bool loads_suffice = fits(loads) && loads.fold_cost <= all.fold_cost + kTrifle &&
                             words_in(loads.handed) <= words_in(all.handed);
  const Terms& terms = fits(all) && !loads_suffice ? all : loads;
  if (!fits(terms)) return;

  SplitLoop split{&loop, *counted, terms, !are_common({counted->first(), counted->limit()})};
  const ir::Strides trips = ir::Strides::over_trips(*counted);
  for (const Instr* gather : terms.gathers)
    split.walks.push_back(walk_of(*gather, strides_, trips));
  if (!split.is_ragged || split.has(ir::Walk::Apart)) loops_.push_back(std::move(split));
}

const SplitLoop* Survey::compressed_rows() const {
  const auto table_of = [&](Value bound) -> std::optional<uint32_t> {
    if (!follows_from_position(bound) || definition(bound)->op != Op::Gather) return std::nullopt;
    return definition(bound)->slot;
  };
  for (const SplitLoop& loop : loops_) {
    const std::optional<uint32_t> table = table_of(loop.counted.first());
    if (loop.is_ragged && table && table == table_of(loop.counted.limit())) return &loop;
  }
  return nullptr;
}

bool Survey::follows_from_position(Value value) const {
  ir::Values pending = {value};
  for (uint32_t steps = 0; steps < kMaxPositionSteps && !pending.empty(); steps++) {
    const Instr* origin = definition(pending.back());
    if (origin == nullptr || !is_pure(origin->op) || origin->op == Op::Read) return false;
    pending.pop_back();
    pending.insert(pending.end(), origin->args.begin(), origin->args.end());
  }
  return pending.empty();
}

}  // namespace freshet::backend::gpu::schedule::crews
