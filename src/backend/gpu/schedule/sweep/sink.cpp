#include "backend/gpu/schedule/sweep/sink.h"

#include <algorithm>
#include <array>
#include <utility>

namespace freshet::backend::gpu::schedule::sweep {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;
using Indices = std::vector<size_t>;

constexpr uint32_t kMinSkippedCost = 32;  // below this, a branch costs more than it saves

template <class Visit>
void visit_uses(const Instr& instr, const Visit& visit) {
  std::ranges::for_each(instr.args, visit);
  for (const ir::Block& block : instr.blocks) {
    for (const Instr& inner : block.instrs) visit_uses(inner, visit);
    std::ranges::for_each(block.yields, visit);
  }
}

class Sinker {
 public:
  explicit Sinker(ir::Kernel& kernel)
      : instrs_(kernel.body.instrs),
        uses_(kernel.value_count),
        ignores_data_(kernel.value_count),
        is_moved_(instrs_.size()) {
    for (const Instr& instr : instrs_) {
      visit_uses(instr, [&](Value value) { uses_[value.id]++; });
      if (!is_pure(instr.op) || instr.op == Op::Read || instr.op == Op::Gather) continue;
      ignores_data_[instr.result().id] =
          std::ranges::all_of(instr.args, [&](Value arg) { return ignores_data_[arg.id]; });
    }
  }

  void run() {
    for (size_t i = instrs_.size(); i-- > 0;) {
      if (is_select(i) && ignores_data_[instrs_[i].args[0].id]) try_branch(selects_up_to(i));
    }
    std::vector<Instr> kept;
    for (size_t i = 0; i < instrs_.size(); i++) {
      if (!is_moved_[i]) kept.push_back(std::move(instrs_[i]));
    }
    instrs_ = std::move(kept);
  }

 private:
  bool is_select(size_t index) const {
    return !is_moved_[index] && instrs_[index].op == Op::Select;
  }

  // Those on the same condition whose results nothing needs before the last, which comes first.
  Indices selects_up_to(size_t last) const {
    Indices selects;
    std::vector<bool> is_needed(uses_.size());
    for (size_t i = last + 1; i-- > 0;) {
      const Instr& instr = instrs_[i];
      if (is_select(i) && instr.args[0] == instrs_[last].args[0] && !is_needed[instr.result().id]) {
        selects.push_back(i);
      }
      visit_uses(instr, [&](Value value) { is_needed[value.id] = true; });
    }
    return selects;
  }

  // The arithmetic that serves only this operand of the Selects.
  Indices work_for(const Indices& selects, size_t operand) const {
    std::vector<uint32_t> uses(uses_.size());
    for (size_t select : selects) uses[instrs_[select].args[operand].id]++;
    Indices work;
    for (size_t i = selects.front(); i-- > 0;) {
      const Instr& instr = instrs_[i];
      if (is_moved_[i] || info(instr.op).effect > ir::Effect::Library) continue;
      if (const uint32_t id = instr.result().id; uses[id] == 0 || uses[id] != uses_[id]) continue;
      work.push_back(i);
      for (Value arg : instr.args) uses[arg.id]++;
    }
    std::ranges::reverse(work);
    return work;
  }

  void try_branch(const Indices& selects) {
    const std::array<Indices, 2> arms = {work_for(selects, 1), work_for(selects, 2)};
    uint32_t cost = 0;
    for (const Indices& arm : arms) {
      for (size_t i : arm) cost += info(instrs_[i].op).cost;
    }
    if (cost < kMinSkippedCost) return;

    Instr branch{.op = Op::If, .args = {instrs_[selects.front()].args[0]}};
    for (const Indices& arm : arms) {
      ir::Block& block = branch.blocks.emplace_back();
      for (size_t i : arm) block.instrs.push_back(take(i));
    }
    for (size_t i : selects) {
      const Instr select = take(i);
      branch.results.push_back(select.result());
      branch.blocks[0].yields.push_back(select.args[1]);
      branch.blocks[1].yields.push_back(select.args[2]);
    }
    instrs_[selects.front()] = std::move(branch);
    is_moved_[selects.front()] = false;
  }

  Instr take(size_t index) {
    is_moved_[index] = true;
    return std::exchange(instrs_[index], {});
  }

  std::vector<Instr>& instrs_;
  std::vector<uint32_t> uses_;      // by value
  std::vector<bool> ignores_data_;  // by value: it follows from the position and the call
  std::vector<bool> is_moved_;      // by instruction
};

}  // namespace

ir::Kernel with_idle_work_skipped(const ir::Kernel& kernel) {
  ir::Kernel result = kernel;
  Sinker(result).run();
  return result;
}

}  // namespace freshet::backend::gpu::schedule::sweep
