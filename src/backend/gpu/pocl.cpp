#include "backend/gpu/pocl.h"

#include <algorithm>
#include <map>
#include <utility>

namespace freshet::backend::gpu {
namespace {

class PoclShaper {
 public:
  explicit PoclShaper(ir::Kernel& code)
      : code_(code), scratch_(code.add_array({ir::Type::I32, 1})) {}

  // Returns whether the block has a barrier, however deep.
  bool shape(ir::Block& block, bool is_arm) {
    const bool is_run_together = has_certain_barrier(block);
    const bool has_several_exits =
        std::ranges::count(block.instrs, ir::Op::Exit, &ir::Instr::op) > 1;
    bool has_barrier = false;
    bool may_have_parted = false;
    for (ir::Instr& instr : std::exchange(block.instrs, {})) {
      const ir::Op op = instr.op;
      bool waits = op == ir::Op::Barrier;
      for (ir::Block& inner : instr.blocks) waits |= shape(inner, op == ir::Op::If);
      has_barrier |= waits;
      // Or LLVM may copy this branch into the arms of an earlier one, on which threads differ.
      if (op == ir::Op::If && waits && may_have_parted) {
        regroup(block);
        occupy(block, block.instrs.size());
      }
      may_have_parted = !waits && (may_have_parted || !instr.blocks.empty());
      // PoCL itself puts one before a loop's only exit.
      if (op == ir::Op::Exit && is_run_together && has_several_exits) regroup(block);
      block.instrs.push_back(std::move(instr));
      if (op == ir::Op::Loop && !waits) make_results_private(block);
      if (op == ir::Op::Barrier || (op == ir::Op::Exit && is_run_together)) {
        occupy(block, block.instrs.size());
      }
    }
    if (is_arm && is_run_together) regroup(block);
    if (is_arm && has_barrier) occupy(block, 0);
    return has_barrier;
  }

 private:
  // One that no branch inside the block decides on. All threads then run the block, or none.
  static bool has_certain_barrier(const ir::Block& block) {
    return std::ranges::any_of(block.instrs, [](const ir::Instr& instr) {
      return instr.op == ir::Op::Barrier ||
             (instr.op == ir::Op::Loop && has_certain_barrier(instr.blocks[0]));
    });
  }

  // PoCL copies what follows a barrier's branch once for each way out of that, and lets the first
  // thread choose the copy. After a barrier there is just one way.
  static void regroup(ir::Block& block) { block.instrs.push_back({.op = ir::Op::Barrier}); }

  // If a basic block holds only a barrier and a branch, PoCL 3.1 puts another barrier in one arm of
  // that branch. So a store stands wherever one could begin. No two are alike, or they might merge.
  void occupy(ir::Block& block, size_t place) {
    const ir::Value index = code_.new_value(ir::Type::I32);
    const ir::Value number = code_.new_value(ir::Type::I32);
    block.instrs.insert(block.instrs.begin() + static_cast<ptrdiff_t>(place),
                        {{.op = ir::Op::Const, .results = {index}},
                         {.op = ir::Op::Const, .bits = number.id, .results = {number}},
                         {.op = ir::Op::ArrayStore, .slot = scratch_, .args = {index, number}}});
  }

  // PoCL takes a loop's counter to be the same in all threads, also once they have left the loop at
  // different times, and keeps only one across a barrier. So the results of the block's last
  // instruction pass through a place that depends on the thread.
  void make_results_private(ir::Block& block) {
    const ir::Values results = block.instrs.back().results;
    ir::Values passed;
    for (const ir::Value result : results) passed.push_back(code_.new_value(result.type));
    block.instrs.back().results = passed;
    const auto add = [&](ir::Instr instr, ir::Type type) {
      instr.results = {code_.new_value(type)};
      return block.instrs.emplace_back(std::move(instr)).result();
    };
    const ir::Value thread = add({.op = ir::Op::ThreadId}, ir::Type::U32);
    const ir::Value one = add({.op = ir::Op::Const, .bits = 1}, ir::Type::U32);
    const ir::Value parity = add({.op = ir::Op::And, .args = {thread, one}}, ir::Type::U32);
    const ir::Value index = add({.op = ir::Op::Convert, .args = {parity}}, ir::Type::I32);
    for (size_t i = 0; i < results.size(); i++) {
      const uint32_t slot = pair_of(results[i].type);
      block.instrs.push_back({.op = ir::Op::ArrayStore, .slot = slot, .args = {index, passed[i]}});
      block.instrs.push_back(
          {.op = ir::Op::ArrayLoad, .slot = slot, .args = {index}, .results = {results[i]}});
    }
  }

  uint32_t pair_of(ir::Type type) {
    const auto [entry, is_new] = pairs_.try_emplace(type);
    if (is_new) entry->second = code_.add_array({type, 2});
    return entry->second;
  }

  ir::Kernel& code_;
  uint32_t scratch_;
  std::map<ir::Type, uint32_t> pairs_;
};

}  // namespace

schedule::ThreadKernel shaped_for_pocl(schedule::ThreadKernel threads) {
  PoclShaper(threads.code).shape(threads.code.body, false);
  return threads;
}

}  // namespace freshet::backend::gpu
