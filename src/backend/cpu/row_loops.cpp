#include "backend/cpu/row_loops.h"

#include <algorithm>
#include <map>
#include <set>

#include "backend/cpu/emit/stretches.h"
#include "ir/analysis/walks.h"
#include "ir/rewriter.h"

namespace freshet::backend::cpu {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;
using ir::Values;

constexpr uint32_t kMaxUnrolledRowInstrs = 640;
// Of the arithmetic that a gang would do at once, in one trip and outside loops.
constexpr uint32_t kMaxSingleTripCost = 40;
constexpr uint32_t kMaxSingleCost = 160;

struct RowLoop {
  ir::CountedLoop counted;
  bool is_ragged;
  uint32_t element_size;  // the least, of the rows that it takes whole; 0 if it skips in all
};

std::map<const Instr*, RowLoop> row_loops_of(const ir::Kernel& kernel,
                                             ir::Definitions definitions) {
  std::map<const Instr*, RowLoop> loops;
  std::optional<ir::Strides> lanes;
  ir::walk(kernel.body, [&](const Instr& instr) {
    const auto counted =
        instr.op == Op::Loop ? ir::CountedLoop::of(instr, definitions) : std::nullopt;
    if (!counted) return;
    if (!lanes) lanes = ir::Strides::along(kernel, 0);
    const auto is_data = [&](Value bound) {
      return (*lanes)[bound].kind == ir::Stride::Kind::Irregular;
    };
    const ir::Strides trips = ir::Strides::over_trips(*counted);
    for (const Instr& inner : counted->body().instrs) {
      if (inner.op != Op::Gather || walk_of(inner, *lanes, trips) != ir::Walk::Apart) continue;
      const RowLoop found{*counted, is_data(counted->limit()), 0};
      uint32_t& least = loops.try_emplace(&instr, found).first->second.element_size;
      const uint32_t size = kernel.params[inner.slot].layout.size;
      if (trips[inner.args[0]].is_unit() && longest_stretch(size) > 1 &&
          (least == 0 || size < least)) {
        least = size;
      }
    }
  });
  return loops;
}

uint32_t arithmetic_cost(const ir::Block& block) {
  uint32_t cost = 0;
  ir::walk(block, [&](const Instr& instr) {
    if (ir::info(instr.op).effect <= ir::Effect::Library) cost += ir::info(instr.op).cost;
  });
  return cost;
}

class RowUnroller : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  Values rewrite(const Instr& instr) override {
    if (instr.op == Op::Exit && is_in_sure_trip_) return {};
    if (hoisted_.contains(&instr)) return mapped(instr.results);
    const auto found = loops_.find(&instr);
    if (found == loops_.end()) return copy(instr, instr.slot);
    const ir::CountedLoop& loop = found->second.counted;
    for (const Instr& inner : loop.body().instrs) {
      if (!is_pure(inner.op) || !loop.is_invariant(inner.result())) continue;
      bind(inner.results, copy(inner, inner.slot));
      hoisted_.insert(&inner);
    }
    if (found->second.is_ragged || found->second.element_size == 0) return copy(instr, instr.slot);
    uint32_t instrs = 0;
    ir::walk(loop.body(), [&](const Instr&) { instrs++; });
    Values state = mapped(instr.args);
    state.push_back(loop.sure_trips(builder(), [&](Value value) { return mapped(value); }));
    for (uint32_t trips = longest_stretch(found->second.element_size); trips >= 4; trips /= 4) {
      if (trips * instrs <= kMaxUnrolledRowInstrs) state = run_batches(loop.body(), state, trips);
    }
    state.pop_back();
    return builder().loop(state, detached_copy(loop.body()));
  }

  // The state is what the loop carries, and then how many sure trips are left.
  Values run_batches(const ir::Block& body, const Values& state, uint32_t trips) {
    ir::Builder& code = builder();
    return code.loop(state, [&](Values values) {
      const Value left = values.back();
      const Value batch = code.integer(left.type, trips);
      code.exit(code.less(left, batch), values);
      values.pop_back();
      is_in_sure_trip_ = true;
      for (uint32_t trip = 0; trip < trips; trip++) values = copy_block(body, values);
      is_in_sure_trip_ = false;
      values.push_back(code.sub(left, batch));
      return values;
    });
  }

  std::vector<const Instr*> definitions_ = ir::definitions(source());
  std::map<const Instr*, RowLoop> loops_ = row_loops_of(source(), definitions_);
  std::set<const Instr*> hoisted_;
  bool is_in_sure_trip_ = false;
};

}  // namespace

WalkedRows rows_walked(const ir::Kernel& kernel) {
  if (kernel.group_size != 0 || kernel.reduction) return WalkedRows::None;
  const std::vector<const Instr*> definitions = ir::definitions(kernel);
  const std::map<const Instr*, RowLoop> loops = row_loops_of(kernel, definitions);
  bool has_even = false;
  bool are_all_light_and_ragged = !loops.empty() && arithmetic_cost(kernel.body) <= kMaxSingleCost;
  ir::walk(kernel.body, [&](const Instr& instr) {
    if (instr.op != Op::Loop) return;
    const auto found = loops.find(&instr);
    const bool is_row = found != loops.end();
    has_even |= is_row && !found->second.is_ragged && found->second.element_size != 0;
    are_all_light_and_ragged &=
        is_row && found->second.is_ragged && arithmetic_cost(instr.blocks[0]) <= kMaxSingleTripCost;
  });
  return are_all_light_and_ragged ? WalkedRows::Ragged
         : has_even               ? WalkedRows::Even
                                  : WalkedRows::None;
}

ir::Kernel reshape_row_loops(const ir::Kernel& kernel) {
  ir::Kernel unrolled = ir::without_code(kernel);
  ir::Builder builder(unrolled);
  RowUnroller(kernel, builder).copy_block(kernel.body);
  return unrolled;
}

}  // namespace freshet::backend::cpu
