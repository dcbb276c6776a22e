#include "backend/cpu/jamming.h"

#include <algorithm>

#include "backend/cpu/emit/stretches.h"
#include "ir/analysis/shared_gathers.h"
#include "ir/analysis/walks.h"

namespace freshet::backend::cpu {
namespace {

using ir::Op;

constexpr uint32_t kY = 1;
constexpr ir::Axes kAlongXOrY = 0b11;

// Each row also needs a scalar register for every table that it walks.
constexpr uint32_t kMaxHeight = 6;
// For what the rows share.
constexpr uint32_t kSharedRegisters = 2;
// What rows share must cost at least this fraction of a loop.
constexpr uint32_t kLeastSharedPart = 4;
// Keeps the time to compile small, and the code in the processor's cache.
constexpr uint32_t kMaxJammedInstrs = 1200;
constexpr uint32_t kMaxTurnedInstrs = 640;

bool is_worth_sharing(const ir::Instr& loop, const ir::Uniformity& uniformity) {
  uint32_t all = 0;
  uint32_t shared = 0;
  ir::walk(loop.blocks[0], [&](const ir::Instr& instr) {
    if (instr.results.empty() || !instr.blocks.empty()) return;
    // Scalar arithmetic runs beside the vectors' and costs little.
    if (instr.op != Op::Gather && !uniformity.varies_along(instr.result(), 0)) return;
    all += ir::info(instr.op).cost;
    if (!uniformity.varies_along(instr.result(), kY)) shared += ir::info(instr.op).cost;
  });
  return shared > 0 && shared * kLeastSharedPart >= all;
}

// Those that each row needs to itself: what it carries, and one for what it loads.
uint32_t carrying_registers(const ir::Instr& loop, const ir::Uniformity& uniformity, uint32_t lanes,
                            const InstructionSet& instructions) {
  uint32_t registers = 1;
  for (const ir::Value value : loop.blocks[0].params) {
    if (!uniformity.varies_along(value, kY)) continue;
    const uint32_t bytes = uniformity.varies_along(value, 0) ? lanes * ir::size_of(value.type) : 0;
    registers += std::max(bytes / instructions.vector_bytes, 1U);
  }
  return registers;
}

// In a transpose, the rows between them gather a stretch of each lane's own row of the table.
uint32_t rows_to_turn(const ir::Kernel& kernel, uint32_t instrs) {
  if (std::ranges::count(kernel.body.instrs, Op::Neighbour, &ir::Instr::op) > 0) return 1;
  uint32_t rows = 1;
  for (const ir::Instr* gather : ir::turned_gathers(kernel, kY)) {
    rows = std::max(rows, longest_stretch(kernel.params[gather->slot].layout.size));
  }
  while (rows > 1 && rows * instrs > kMaxTurnedInstrs) rows /= 4;
  return std::max(rows, 1U);
}

}  // namespace

uint32_t rows_to_jam(const ir::Kernel& kernel, uint32_t lanes, const InstructionSet& instructions) {
  if (!ir::can_jam(kernel)) return 1;
  const ir::Uniformity uniformity(kernel);
  bool has_rows = false;
  bool has_loop = false;
  bool shares = false;
  bool diverges = false;
  uint32_t instrs = 0;
  uint32_t registers = 1;
  ir::walk(kernel.body, [&](const ir::Instr& instr) {
    instrs++;
    has_rows |= instr.op == Op::Position && instr.field == kY;
    if (instr.op != Op::Loop) return;
    has_loop = true;
    diverges |= (uniformity.exit_axes(instr) & kAlongXOrY) != 0;
    shares |= is_worth_sharing(instr, uniformity);
    registers = std::max(registers, carrying_registers(instr, uniformity, lanes, instructions));
  });
  if (has_rows && !has_loop) return rows_to_turn(kernel, instrs);
  if (!has_rows || !shares || diverges) return 1;
  const uint32_t available = instructions.registers - kSharedRegisters;
  return std::clamp(std::min(available / registers, kMaxJammedInstrs / instrs), 1U, kMaxHeight);
}

}  // namespace freshet::backend::cpu
