#include "backend/cpu/blueprint.h"

#include <algorithm>

#include "backend/cpu/abi.h"
#include "backend/cpu/emit/partials.h"
#include "backend/cpu/jamming.h"
#include "backend/host/device.h"
#include "ir/analysis/affine.h"
#include "ir/passes/hoist.h"
#include "ir/uniformity.h"
#include "ir/usage.h"

namespace freshet::backend::cpu {
namespace {

using ir::Op;

constexpr uint64_t kMaxStackArrayBytes = 16 << 10;
constexpr ptrdiff_t kMaxNarrowOutputs = 4;  // such as the planes of a struct
constexpr uint64_t kMaxScalarCostOfAField = 16;

struct Profile {
  bool is_wide;   // its values take many registers
  bool is_light;  // it has loops, and all only build up one value with every lane in step
};

Profile profile_of(const ir::Kernel& kernel) {
  const ir::Uniformity uniformity(kernel);
  const auto varies = [&](ir::Value value) { return uniformity.varies_along(value, 0); };
  bool is_wide = false;
  bool has_loop = false;
  bool loops_are_light = true;
  ir::walk(kernel.body, [&](const ir::Instr& instr) {
    if (instr.op == Op::Loop) {
      has_loop = true;
      loops_are_light &= (uniformity.exit_axes(instr) & 1) == 0 &&
                         std::ranges::count_if(instr.blocks[0].params, varies) <= 1;
    }
    if (instr.results.empty() || !varies(instr.result())) return;
    is_wide |= instr.result().type == ir::Type::F64;
    if (instr.op == Op::Read || instr.op == Op::Gather) {
      is_wide |= kernel.params[instr.slot].layout.size > 4;
    }
  });
  const auto is_output = [](const ir::Param& param) { return param.role == ir::Role::Output; };
  is_wide |= std::ranges::count_if(kernel.params, is_output) > kMaxNarrowOutputs;
  return {is_wide, has_loop && loops_are_light};
}

// Whether the table is used as `table[k][x]` in a loop, and never at another column.
bool is_walked_down(const ir::Kernel& kernel, uint32_t slot) {
  if (kernel.params[slot].rank != 2) return false;
  const ir::Uniformity uniformity(kernel);
  const std::vector<const ir::Instr*> definitions = ir::definitions(kernel);
  const ir::AffineForms forms(kernel);
  const auto gathers_it = [&](const ir::Instr& instr) {
    return instr.op == Op::Gather && instr.slot == slot;
  };
  bool is_in_loop = false;
  bool keeps_to_column = true;
  ir::walk(kernel.body, [&](const ir::Instr& instr) {
    if (instr.op == Op::Loop) is_in_loop |= std::ranges::any_of(instr.blocks[0].instrs, gathers_it);
    if (!gathers_it(instr)) return;
    const ir::Instr* column = definitions[forms[instr.args[0]].sole_value().id];
    keeps_to_column &= column != nullptr && column->op == Op::Position && column->field == 0 &&
                       uniformity.is_uniform(instr.args[1]);
  });
  return is_in_loop && keeps_to_column;
}

// Most gathers become plain loads.
uint64_t cost_of(const ir::Instr& instr) {
  return instr.op == Op::Gather ? 2 * ir::info(Op::Read).cost : ir::info(instr.op).cost;
}

}  // namespace

uint64_t gang_bytes(const ir::Array& array, uint32_t lanes) {
  const uint64_t copies = array.space == ir::Space::Private ? lanes : 1;
  return copies * array.length * ir::size_of(array.type);
}

Blueprint::Blueprint(const ir::Kernel& kernel, const InstructionSet& instructions,
                     Residence residence)
    : operand_count(kernel.operand_count),
      scalar_bytes(kernel.scalar_bytes),
      reaches_memory(residence == Residence::Memory),
      cost(host::instance_cost(kernel, cost_of)) {
  // Two vectors in flight hide most latencies; with wide values, registers allow only one. A light
  // loop, or one over held rows, is bound by latency alone, and takes twice the lanes unless it can
  // take several rows.
  const Profile profile = profile_of(kernel);
  lanes = (profile.is_wide ? 1 : 2) * instructions.vector_bytes / 4;
  height = rows_to_jam(kernel, lanes, instructions);
  if (height == 1) rows = rows_walked(kernel);
  if (height == 1 && ((profile.is_light && rows == WalkedRows::None) || ir::holds_rows(kernel)))
    lanes *= 2;
  // Rows of a round length meet in one set of the cache, and a second vector of them floods it.
  if (rows == WalkedRows::Even && profile.is_light) lanes = instructions.vector_bytes / 4;
  if (rows == WalkedRows::Ragged) {
    lanes = 1;
    reaches_memory = false;  // one element is too little to prefetch, or to store past the cache
  }
  if (kernel.group_size != 0) lanes = kernel.group_size;

  std::vector<bool> is_table(kernel.params.size());
  ir::walk(kernel, [&](const ir::Instr& instr) {
    uses_position |= instr.op == Op::Position || instr.op == Op::InputPosition;
    has_loops |= instr.op == Op::Loop;
    scatters |= instr.op == Op::Scatter || instr.op == Op::ScatterAtomic;
    if (instr.op == Op::Extent || instr.op == Op::Gather || instr.op == Op::Scatter ||
        instr.op == Op::ScatterRead || instr.op == Op::ScatterAtomic) {
      is_table[instr.slot] = true;
    }
  });

  const std::vector<ir::Usage> usage = ir::usage_of(kernel);
  for (size_t slot = 0; slot < kernel.params.size(); slot++) {
    const ir::Param& param = kernel.params[slot];
    const Stream stream{param.binding, param.layout.size, usage[slot].reads, usage[slot].writes};
    const bool is_positional = param.role == ir::Role::Input || param.role == ir::Role::Output;
    if (is_positional && (stream.is_loaded || stream.is_stored)) streams.push_back(stream);
    if (is_table[slot]) tables.push_back({param.binding, param.layout.size});
    if (height > 1 && is_walked_down(kernel, slot)) column_tables.push_back(tables.back());
  }
  if (kernel.reduction) {
    for (const uint32_t slot : kernel.reduction->targets)
      targets.push_back(
          {kernel.params[slot].binding, kernel.params[slot].layout.size, false, true});
    target = targets.front();
    if (kernel.reduction->box) box = kernel.params[*kernel.reduction->box].binding;
    is_commutative = kernel.reduction->commutative;
    reads_abreast = instructions.vector_bytes < kCacheLine;
    // Each lane of a large element is moved apart, so lanes repay their code only with arithmetic.
    const uint64_t fields = kernel.reduction->combine.yields.size();
    if (has_large_partials(kernel) && !has_loops && cost <= kMaxScalarCostOfAField * fields)
      lanes = 1;
  }

  uint64_t stack_bytes = 0;
  for (const ir::Array& array : kernel.arrays) {
    std::optional<uint64_t>& offset = array_offsets.emplace_back();
    if (array.space == ir::Space::Constant) continue;
    const uint64_t bytes = gang_bytes(array, lanes);
    if (stack_bytes + bytes <= kMaxStackArrayBytes) {
      stack_bytes += bytes;
    } else {
      offset = array_bytes;
      array_bytes += (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
    }
  }
}

}  // namespace freshet::backend::cpu
