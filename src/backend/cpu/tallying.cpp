#include "backend/cpu/tallying.h"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "backend/cpu/emit/atomics.h"
#include "backend/cpu/map.h"
#include "backend/host/memory.h"
#include "ir/analysis/operands.h"
#include "ir/evaluate.h"
#include "ir/passes/privatise.h"
#include "ir/rewriter.h"
#include "ir/simplify.h"
#include "ir/uniformity.h"

namespace freshet::backend::cpu {
namespace {

using ir::Atomic;
using ir::Type;

constexpr uint64_t kMaxCopyBytes = 8 << 20;
constexpr uint64_t kMaxAllCopiesBytes = 64 << 20;
// A locked update takes as long as clearing and folding so many cells.
constexpr uint64_t kCellsPerUpdate = 2;
constexpr uint64_t kWorkPerCell = 50;
// Neighbouring instances often update one cell, and would wait for each other. So a thread has
// several copies of a tally, for its lanes in turn, while they all fit the nearest cache.
constexpr uint32_t kCopiesOfSmall = 4;
constexpr uint64_t kMaxSmallBytes = 4 << 10;

// With the spare one.
uint32_t cells_of(const plan::Operand& tally) { return tally.shape.count() + 1; }

// How far the lane's copy is from the first, which is 0 if there is room for only one.
ir::Value start_of_own_copy(ir::Builder& b, uint32_t tally, uint32_t copies) {
  const auto number = [&](uint32_t value) { return b.integer(Type::U32, value); };
  const auto extent = [&](uint32_t slot, uint32_t axis) {
    return b.convert(Type::U32, b.extent(slot, axis));
  };
  ir::Value elements = number(1);
  for (uint32_t axis = 0; axis < b.kernel().params[tally].rank; axis++)
    elements = b.mul(elements, extent(tally, axis));
  const ir::Value further = b.sub(extent(copies, 0), b.add(elements, number(1)));
  const ir::Value lane = b.emit({.op = ir::Op::ThreadId}, Type::U32);
  return b.mul(b.apply(ir::Op::And, {lane, number(kCopiesOfSmall - 1)}),
               b.apply(ir::Op::Div, {further, number(kCopiesOfSmall - 1)}));
}

template <class Number>
Number folded(Atomic kind, Number a, Number b) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (kind == Atomic::Add) return a + b;
    constexpr Type kType = sizeof(Number) == 4 ? Type::F32 : Type::F64;
    const uint64_t extreme =
        ir::evaluate(op_of(kind), kType, kType, ir::real_bits(kType, a), ir::real_bits(kType, b));
    return static_cast<Number>(ir::as_real(kType, extreme));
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
  const ir::Uniformity uniformity(kernel);
  ir::privatise(
      kernel, builder, slots, [&](const ir::Instr& access, ir::Value cell, ir::Value value) {
        const uint32_t copies =
            kernel.params.size() + (std::ranges::find(slots, access.slot) - slots.begin());
        // Lanes that are certain to share a cell fold their values first.
        const auto varies = [&](ir::Value index) { return uniformity.varies_along(index, 0); };
        if (std::ranges::any_of(indices_of(access), varies))
          cell = builder.add(cell, start_of_own_copy(builder, access.slot, copies));
        builder.emit({.op = ir::Op::ScatterAtomic,
                      .slot = copies,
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
  std::vector<uint32_t> lengths;       // of all of a thread's copies of each tally
  std::vector<uint64_t> starts = {0};  // of those in its memory, and the end
  for (const Copied& each : copied_) {
    const plan::Operand& tally = operands.emplace_back(step.operands[each.param.binding]);
    const uint64_t size = each.param.layout.size;
    lengths.push_back(cells_of(tally) *
                      (tally.shape.count() * size <= kMaxSmallBytes ? kCopiesOfSmall : 1));
    starts.push_back(starts.back() + round_up(lengths.back() * size, kCacheLine));
  }

  std::vector<std::byte*> memories(resources.threads);  // of those that have run any instance
  const auto show_copies = [&](Runner& runner) {
    std::byte*& memory = memories[&runner - &team.leader()];
    const bool is_first_share = memory == nullptr;
    memory = runner.panels.reserve(starts.back());
    for (uint32_t i = 0; i < copied_.size(); i++) {
      if (is_first_share) copied_[i].clear(memory + starts[i], lengths[i]);
      runner.replace_table(first_copy + i, {.first = memory + starts[i],
                                            .pitches = {},
                                            .extents = {lengths[i], 1, 1, 1},
                                            .lookahead = 0});
    }
  };
  run_map(executable_, {step.kernel, step.space, operands.data(), step.scalars}, team, resources,
          show_copies);

  std::erase(memories, nullptr);
  for (uint32_t i = 0; i < copied_.size(); i++) {
    const plan::Operand& tally = operands[first_copy + i];
    const uint64_t size = copied_[i].param.layout.size;
    const auto fold_cells = [&](Runner&, uint64_t first, uint64_t count) {
      for (const std::byte* memory : memories) {
        for (uint64_t copy = 0; copy < lengths[i]; copy += cells_of(tally))
          copied_[i].fold(tally, memory + starts[i] + copy * size, first, count);
      }
    };
    team.weighted(1).share(tally.shape.count(), lengths[i] * memories.size() * kWorkPerCell,
                           fold_cells);
  }
}

}  // namespace freshet::backend::cpu
