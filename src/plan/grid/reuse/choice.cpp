#include "plan/grid/reuse/choice.h"

#include <algorithm>

#include "plan/grid/memory.h"
#include "plan/grid/reuse/cost.h"
#include "plan/grid/reuse/threads.h"

namespace freshet::plan::grid::reuse {
namespace {

constexpr Blocking kPlain = {{1, 1}, {32, 8}, {1, 1}, 1, 0};

// clang-format off
constexpr Blocking kBlockings[] = {
    // cells   lanes     run    unroll depth
    // Lines, for what all instances gather alike.
    {{1, 1}, {256, 1}, {1, 1}, 4, 128},
    {{2, 1}, {256, 1}, {1, 1}, 4, 128},
    // Columns, for windows.
    {{1, 4}, {32, 8},  {1, 4}, 4, 0},
    {{1, 8}, {32, 8},  {1, 8}, 4, 0},
    // Squares, for products.
    {{1, 1}, {16, 16}, {1, 1}, 8, 32},
    {{2, 2}, {16, 16}, {2, 2}, 8, 32},
    {{4, 4}, {16, 16}, {4, 4}, 8, 16},
    {{4, 8}, {16, 16}, {4, 4}, 8, 16},
    {{8, 8}, {16, 16}, {4, 4}, 8, 16, 2},
};
// clang-format on

constexpr uint32_t kMaxRegisters = 96;  // which leaves a thread enough for addresses and staging
constexpr uint32_t kMaxSize = 6000;
constexpr double kMostTimeKept = 0.9;  // a smaller gain is within the model's error
// Without a loop, so few gathers wait for memory rather than for instructions.
constexpr uint32_t kMinGathers = 12;

constexpr uint64_t kMinInstances = 4096;
constexpr uint32_t kMaxExtent = 1U << 30;  // so that no position in a tile wraps
// A compute unit is partly idle while its first group starts and its last one ends.
constexpr double kIdleGroups = 0.5;

bool gathers_often(const ir::Kernel& kernel) {
  uint32_t gathers = 0;
  ir::walk(kernel, [&](const ir::Instr& instr) {
    if (instr.op == ir::Op::Gather) gathers++;
    if (instr.op != ir::Op::Loop) return;
    ir::walk(instr.blocks[0], [&](const ir::Instr& inner) {
      if (inner.op == ir::Op::Gather) gathers += kMinGathers;
    });
  });
  return gathers >= kMinGathers;
}

// In units of the time that one group takes.
double duration(uint64_t groups, const Limits& limits) {
  const uint64_t in_turn = (groups - 1) / limits.compute_units + 1;
  return static_cast<double>(in_turn) + kIdleGroups;
}

bool has_aligned_runs(const ir::Kernel& kernel, const Step& step, uint32_t run) {
  const auto is_aligned = [&](const ir::Param& param) {
    if (param.role != ir::Role::Input && param.role != ir::Role::Output) return true;
    const Operand& operand = step.operands[param.binding];
    return operand.first.offset % kWidestAccess == 0 && operand.stride(1) % run == 0;
  };
  return run > 1 && step.space.extents[0] % run == 0 &&
         std::ranges::all_of(kernel.params, is_aligned);
}

}  // namespace

Options::Options(const ir::Kernel& kernel, const Limits& limits) {
  if (group_size_of(LaunchKind::Map, limits) != kGroupSize || !gathers_often(kernel) ||
      !can_block(kernel)) {
    return;
  }
  const double plain_time = cost_of(kernel, Study(kernel), kPlain, limits).time;
  exposed_ = expose(kernel);
  profile_ = profile_of(exposed_.kernel);
  const Study study(exposed_.kernel);
  uint8_t number = 0;
  for (const Blocking& blocking : kBlockings) {
    number++;
    const Cost cost = cost_of(exposed_.kernel, study, blocking, limits);
    const double time = cost.time / plain_time;
    if (cost.registers <= kMaxRegisters && cost.size <= kMaxSize &&
        time < kMostTimeKept * blocking.copies(kTileAxes)) {
      options_.push_back({number, time, cost.stages});
    }
  }
}

Variant Options::improve(const Variant& plain, const Step& step,
                         const Limits& limits) const {
  if (options_.empty() || !plain.narrow || step.space.count() < kMinInstances ||
      std::ranges::max(step.space.extents) > std::min(kMaxExtent, exposed_.max_extent)) {
    return plain;
  }
  double least = kMostTimeKept * duration((step.space.count() - 1) / kGroupSize + 1, limits);
  const Option* best = nullptr;
  for (const Option& option : options_) {
    const uint64_t groups = kBlockings[option.number - 1].geometry(step.space).groups;
    const double time = option.time * duration(groups, limits);
    if (time >= least) continue;
    least = time;
    best = &option;
  }
  if (best == nullptr) return plain;

  const ir::Kernel& kernel = exposed_.kernel;
  const Variant facts = facts_of(kernel, step);
  const Strategy known = Strategy::of(choose_map(kernel, profile_, step, limits));
  const uint32_t run = kBlockings[best->number - 1].run[0];
  // Constant memory is slow when each thread fetches another element.
  const Strategy strategy{.packed = facts.aligned && has_aligned_runs(kernel, step, run),
                          .covered = known.covered,
                          .tables = known.tables && !best->stages,
                          .blocking = best->number};
  return {.rank = facts.rank <= kTileRank ? kTileRank : ir::kMaxRank,
          .aligned = facts.aligned,
          .narrow = true,
          .strategy = strategy.bits()};
}

const Blocking* blocking_of(const Variant& variant) {
  const uint8_t number = Strategy::of(variant).blocking;
  return number != 0 ? &kBlockings[number - 1] : nullptr;
}

}  // namespace freshet::plan::grid::reuse
