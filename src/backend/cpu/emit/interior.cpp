#include "backend/cpu/emit/interior.h"

#include <algorithm>
#include <ranges>
#include <span>

namespace freshet::backend::cpu {
namespace {

using ir::Op;

// In a body that is longer than this, the tests cost less than compiling it twice.
constexpr size_t kMaxInstrsPerGather = 100;
constexpr size_t kMaxInstrsPerTest = 80;

bool needs_no_memory(const ir::Instr& instr) {
  return ir::is_pure(instr.op) && instr.op != Op::Read && instr.op != Op::Gather &&
         instr.op != Op::Neighbour && !ir::is_float(instr.result().type);
}

// A remainder or a clamp may break the ramp in every gang, and a test of it would then leave the
// row no interior.
bool keeps_ramp(const ir::Instr& instr, const ir::Uniformity& uniformity) {
  const Op op = instr.op;
  if (op == Op::Min || op == Op::Max)
    return uniformity.varies_along(instr.args[0], 0) && uniformity.varies_along(instr.args[1], 0);
  return op == Op::Position || op == Op::InputPosition || op == Op::Add || op == Op::Sub ||
         op == Op::Convert || op == Op::Bitcast;
}

bool is_comparison(Op op) { return op == Op::Eq || op == Op::Ne || op == Op::Lt || op == Op::Le; }

}  // namespace

Interior interior_of(const ir::Kernel& kernel, const ir::Uniformity& uniformity) {
  const auto varies = [&](ir::Value value) { return uniformity.varies_along(value, 0); };
  std::vector<bool> is_known(kernel.value_count);
  std::vector<bool> is_ramp(kernel.value_count);
  std::vector<bool> is_needed(kernel.value_count);
  std::vector<const ir::Instr*> known;
  Interior found;
  size_t instrs = 0;
  ir::walk(kernel.body, [&](const ir::Instr& instr) {
    instrs++;
    if (needs_no_memory(instr) &&
        std::ranges::all_of(instr.args, [&](ir::Value arg) { return is_known[arg.id]; })) {
      is_known[instr.result().id] = true;
      known.push_back(&instr);
      const bool follows = std::ranges::all_of(
          instr.args, [&](ir::Value arg) { return is_ramp[arg.id] || !varies(arg); });
      is_ramp[instr.result().id] = follows && keeps_ramp(instr, uniformity);
      if (follows && is_comparison(instr.op) && varies(instr.args[0]) != varies(instr.args[1])) {
        is_needed[instr.args[0].id] = is_needed[instr.args[1].id] = true;
        found.tests.push_back(&instr);
      }
    }
    if (instr.op == Op::Gather && is_known[instr.args[0].id] && varies(instr.args[0]) &&
        std::ranges::none_of(std::span(instr.args).subspan(1), varies)) {
      is_needed[instr.args[0].id] = true;
      found.gathers.push_back(&instr);
    }
  });
  if (instrs > kMaxInstrsPerGather * found.gathers.size() + kMaxInstrsPerTest * found.tests.size())
    return {};
  for (const ir::Instr* instr : std::views::reverse(known)) {
    if (!is_needed[instr->result().id]) continue;
    for (const ir::Value arg : instr->args) is_needed[arg.id] = true;
    found.slice.push_back(instr);
  }
  std::ranges::reverse(found.slice);
  return found;
}

}  // namespace freshet::backend::cpu
