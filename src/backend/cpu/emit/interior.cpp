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

// A remainder may start again within every gang, and then a test of it would leave no interior.
bool keeps_count(Op op) {
  return op == Op::Position || op == Op::InputPosition || op == Op::Add || op == Op::Sub ||
         op == Op::Min || op == Op::Max || op == Op::Convert || op == Op::Bitcast;
}

}  // namespace

Interior interior_of(const ir::Kernel& kernel, const ir::Uniformity& uniformity) {
  const auto varies = [&](ir::Value value) { return uniformity.varies_along(value, 0); };
  std::vector<bool> is_known(kernel.value_count);
  std::vector<bool> counts_columns(kernel.value_count);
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
          instr.args, [&](ir::Value arg) { return counts_columns[arg.id] || !varies(arg); });
      counts_columns[instr.result().id] = follows && keeps_count(instr.op);
      if (follows && instr.op >= Op::Eq && instr.op <= Op::Le &&
          varies(instr.args[0]) != varies(instr.args[1])) {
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
