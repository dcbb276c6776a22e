#include "backend/gpu/schedule/profile.h"

#include <algorithm>

#include "backend/gpu/schedule/memory.h"
#include "backend/gpu/schedule/wide_map.h"
#include "ir/analysis/bounds.h"
#include "ir/analysis/operands.h"
#include "ir/analysis/updates.h"
#include "ir/uniformity.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Instr;
using ir::Op;

bool is_position(const Instr& instr) {
  return instr.op == Op::Position || instr.op == Op::InputPosition;
}

// Marks the values that are computed from a position with no memory in between. This asks less
// than strides do: a warped image has none, and still gathers near itself.
void spread_position(const ir::Block& block, std::vector<bool>& marks) {
  const auto any_marked = [&](const ir::Values& values) {
    return std::ranges::any_of(values, [&](ir::Value value) { return marks[value.id]; });
  };
  for (const Instr& instr : block.instrs) {
    bool marked = is_position(instr) || (indices_of(instr).empty() && any_marked(instr.args));
    for (const ir::Block& nested : instr.blocks) {
      for (size_t i = 0; i < nested.params.size(); i++) {
        marks[nested.params[i].id] = marks[instr.args[i].id];
      }
      spread_position(nested, marks);
      marked = marked || any_marked(nested.yields);
    }
    for (ir::Value result : instr.results) marks[result.id] = marked;
  }
}

void note_indices(const ir::Kernel& kernel, Profile& profile) {
  const ir::Bounds bounds(kernel, true);
  std::vector<bool> from_position(kernel.value_count);
  spread_position(kernel.body, from_position);
  ir::walk(kernel, [&](const Instr& instr) {
    const std::span<const ir::Value> indices = indices_of(instr);
    for (uint32_t axis = 0; axis < indices.size(); axis++) {
      const uint32_t operand = kernel.params[instr.slot].binding;
      const ir::Clamp clamp = bounds.clamp_of(instr, axis);
      profile.indexes_by_position |= from_position[indices[axis].id];
      if (clamp.is_idle_in_space && operand < 64)
        profile.indexed_in_space |= uint64_t{1} << operand;
      if (clamp.idle_from_extent)
        profile.bounds.push_back({operand, axis, *clamp.idle_from_extent});
    }
  });
}

void note_loops(const ir::Kernel& kernel, Profile& profile) {
  const ir::Uniformity uniformity(kernel);
  std::vector<bool> in_loop(kernel.params.size());
  std::vector<bool> varies(kernel.params.size());
  ir::walk(kernel, [&](const Instr& instr) {
    if (instr.op == Op::Gather && !uniformity.is_uniform(instr.result())) varies[instr.slot] = true;
    if (instr.op != Op::Loop) return;
    profile.has_loop = true;
    profile.diverges |= uniformity.exit_axes(instr) != 0;
    ir::walk(instr.blocks[0], [&](const Instr& inner) {
      if (inner.op == Op::Gather) in_loop[inner.slot] = true;
    });
  });
  for (uint32_t slot = 0; slot < kernel.params.size(); slot++) {
    if (in_loop[slot] && !varies[slot] && !profile.diverges) profile.tables.push_back(slot);
  }
}

void note_streams(const ir::Kernel& kernel, Profile& profile) {
  const ir::Updates updates(kernel);
  const ir::Layout* largest = nullptr;  // of those that every instance moves
  uint32_t largest_size = 0;            // of all
  for (uint32_t slot = 0; slot < kernel.params.size(); slot++) {
    const ir::Layout& layout = kernel.params[slot].layout;
    if (!updates.is_read(slot) && !updates.is_written(slot)) continue;
    largest_size = std::max(largest_size, layout.size);
    if (!is_eager(updates.kind(slot))) continue;
    if (updates.is_read(slot)) profile.bytes_read += layout.size;
    if (largest == nullptr || layout.size > largest->size) largest = &layout;
  }
  profile.run_length =
      whole_run_length(largest != nullptr ? *largest : ir::Layout::of(ir::Type::U32));
  while (profile.run_length > 1 && profile.run_length * largest_size > kMaxRunBytes) {
    profile.run_length /= 2;
  }
}

}  // namespace

Profile profile_of(const ir::Kernel& kernel) {
  Profile profile;
  ir::walk(kernel, [&](const Instr& instr) {
    profile.cost += info(instr.op).cost;
    profile.uses_position |= is_position(instr);
  });
  profile.has_wide_elements = std::ranges::any_of(kernel.params, [](const ir::Param& param) {
    return param.role != ir::Role::Scalar && param.layout.fields.size() > 1;
  });
  note_indices(kernel, profile);
  note_loops(kernel, profile);
  note_streams(kernel, profile);
  profile.dense_streams = densely_moved(kernel);
  return profile;
}

}  // namespace freshet::backend::gpu::schedule
