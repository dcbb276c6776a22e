#include "backend/cpu/tallying.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "backend/cpu/emit/atomics.h"
#include "backend/cpu/map.h"
#include "backend/host/memory.h"
#include "ir/passes/hoist.h"
#include "ir/passes/privatise.h"
#include "ir/rewriter.h"
#include "ir/simplify.h"

namespace freshet::backend::cpu {
namespace {

using ir::Atomic;
using ir::Type;

constexpr uint64_t kMaxCopyBytes = 8 << 20;
constexpr uint64_t kMaxAllCopiesBytes = 64 << 20;
// A locked update takes as long as clearing and folding so many cells.
constexpr uint64_t kCellsPerUpdate = 2;
constexpr uint64_t kWorkPerCell = 50;

template <class Number>
Number folded(Atomic kind, Number a, Number b) {
  if constexpr (std::is_floating_point_v<Number>) {
    return a + b;
  } else {
    using Bits = std::make_unsigned_t<Number>;
    switch (kind) {
      case Atomic::Min: return std::min(a, b);
      case Atomic::Max: return std::max(a, b);
      case Atomic::And: return a & b;
      case Atomic::Or: return a | b;
      case Atomic::Xor: return a ^ b;
      default: return static_cast<Number>(static_cast<Bits>(a) + static_cast<Bits>(b));
    }
  }
}

// One field of so many neighbouring elements, each of `size` bytes.
template <class Number>
void fold_run(Atomic kind, std::byte* to, const std::byte* from, uint64_t count, uint32_t size) {
  for (uint64_t offset = 0; offset < count * size; offset += size) {
    Number a = 0;
    Number b = 0;
    std::memcpy(&a, to + offset, sizeof a);
    std::memcpy(&b, from + offset, sizeof b);
    a = folded(kind, a, b);
    std::memcpy(to + offset, &a, sizeof a);
  }
}

auto* folder_of(Type type) {
  switch (type) {
    case Type::I32: return fold_run<int32_t>;
    case Type::U32: return fold_run<uint32_t>;
    case Type::I64: return fold_run<int64_t>;
    case Type::U64: return fold_run<uint64_t>;
    case Type::F32: return fold_run<float>;
    default: return fold_run<double>;
  }
}

}  // namespace

uint8_t choose_private_tallies(const ir::Kernel& kernel, const plan::Step& step,
                               const Resources& resources) {
  uint8_t chosen = 0;
  uint8_t bit = 1;
  uint64_t room = std::min(kMaxCopyBytes, kMaxAllCopiesBytes / resources.threads);
  for (const ir::Tally& tally : ir::find_tallies(kernel)) {
    const ir::Param& param = kernel.params[tally.slot];
    const uint64_t cells = step.operands[param.binding].shape.count();
    const uint64_t updates = step.space.count() * tally.updates;
    if (updates > plan::kMaxBatchedInstances && cells * param.layout.size <= room &&
        cells * resources.threads <= updates * kCellsPerUpdate) {
      chosen |= bit;
      room -= cells * param.layout.size;
    }
    bit <<= 1;
  }
  return chosen;
}

// The copies are further scatters, after the kernel's own operands.
std::optional<Tallying> Tallying::obtain(const ir::Kernel& kernel, uint8_t chosen, Library& library,
                                         Effort effort) {
  ir::Kernel code = ir::without_code(kernel);
  std::vector<Copied> copied;
  std::vector<uint32_t> slots;
  for (ir::Tally& tally : ir::find_tallies(kernel)) {
    if ((std::exchange(chosen, chosen >> 1) & 1) == 0) continue;
    const ir::Param& param = kernel.params[slots.emplace_back(tally.slot)];
    code.add_param({"", ir::Role::Scatter, param.layout, 1});
    copied.push_back({param, std::move(tally.kinds)});
  }
  ir::Builder builder(code);
  ir::privatise(ir::hoist_gathers(kernel), builder, slots,
                [&](const ir::Instr& access, ir::Value cell, ir::Value value) {
                  const size_t number = std::ranges::find(slots, access.slot) - slots.begin();
                  builder.emit({.op = ir::Op::ScatterAtomic,
                                .slot = static_cast<uint32_t>(kernel.params.size() + number),
                                .field = access.field,
                                .bits = access.bits | kHasNoRivals,
                                .args = {value, cell}});
                });
  std::optional<Executable> executable = library.obtain(ir::simplify(code), effort);
  if (!executable) return std::nullopt;
  return Tallying(std::move(*executable), std::move(copied));
}

void Tallying::Copied::clear(std::byte* copy, uint64_t cells) const {
  const uint32_t size = param.layout.size;
  std::memset(copy, 0, size);
  for (size_t field = 0; field < kinds.size(); field++) {
    if (!kinds[field]) continue;
    const auto [type, offset] = param.layout.fields[field];
    const uint64_t identity = identity_of(*kinds[field], type);
    std::memcpy(copy + offset, &identity, size_of(type));
  }
  for (uint64_t done = 1; done < cells; done *= 2) {
    std::memcpy(copy + done * size, copy, std::min(done, cells - done) * size);
  }
}

void Tallying::Copied::fold(const plan::Operand& tally, const std::byte* copy, uint64_t first,
                            uint64_t count) const {
  const uint32_t size = param.layout.size;
  for (const uint64_t end = first + count; first < end;) {
    const plan::Extents position = position_of(first, tally.shape.extents);
    const uint64_t run = std::min<uint64_t>(tally.shape.extents[0] - position[0], end - first);
    std::byte* to = host::pointer_to(tally.first);
    for (uint32_t axis = 0; axis < ir::kMaxRank; axis++)
      to += position[axis] * tally.stride(axis) * size;
    for (size_t field = 0; field < kinds.size(); field++) {
      const auto [type, offset] = param.layout.fields[field];
      if (kinds[field])
        folder_of(type)(*kinds[field], to + offset, copy + first * size + offset, run, size);
    }
    first += run;
  }
}

void Tallying::run(const plan::Step& step, const Team& team, const Resources& resources) const {
  const uint32_t first_copy = blueprint().operand_count - copied_.size();
  // The runner wants an operand for each table, until it is shown the table's view.
  std::vector<plan::Operand> operands(step.operands, step.operands + first_copy);
  std::vector<uint64_t> starts = {0};  // of each copy in a thread's memory, and the end
  for (const Copied& each : copied_) {
    const uint64_t cells = operands.emplace_back(step.operands[each.param.binding]).shape.count();
    starts.push_back(starts.back() + round_up((cells + 1) * each.param.layout.size, kCacheLine));
  }

  std::vector<std::byte*> memories(resources.threads);  // of those that have run any instance
  const auto show_copies = [&](Runner& runner) {
    std::byte*& memory = memories[&runner - &team.leader()];
    const bool is_first_share = memory == nullptr;
    memory = runner.panels.reserve(starts.back());
    for (uint32_t i = 0; i < copied_.size(); i++) {
      const auto cells = static_cast<uint32_t>(operands[first_copy + i].shape.count() + 1);
      if (is_first_share) copied_[i].clear(memory + starts[i], cells);
      runner.replace_table(first_copy + i, {.first = memory + starts[i],
                                            .pitches = {},
                                            .extents = {cells, 1, 1, 1},
                                            .lookahead = 0});
    }
  };
  run_map(executable_, {step.kernel, step.space, operands.data(), step.scalars}, team, resources,
          show_copies);

  std::erase(memories, nullptr);
  for (uint32_t i = 0; i < copied_.size(); i++) {
    const plan::Operand& tally = operands[first_copy + i];
    const uint64_t cells = tally.shape.count();
    team.weighted(1).share(cells, cells * memories.size() * kWorkPerCell,
                           [&](Runner&, uint64_t first, uint64_t count) {
                             for (const std::byte* memory : memories)
                               copied_[i].fold(tally, memory + starts[i], first, count);
                           });
  }
}

}  // namespace freshet::backend::cpu
