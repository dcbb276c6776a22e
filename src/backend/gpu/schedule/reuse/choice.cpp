#include "backend/gpu/schedule/reuse/choice.h"

#include <algorithm>
#include <bit>
#include <set>

#include "backend/gpu/schedule/memory.h"
#include "backend/gpu/schedule/strategy.h"
#include "ir/evaluate.h"

namespace freshet::backend::gpu::schedule::reuse {
namespace {

// As a device's compiler leaves the plain map.
constexpr Blocking kPlain = {{1, 1}, {32, 8}, {1, 1}, 4, 0};

// clang-format off
constexpr Blocking kBlockings[] = {
    // cells   lanes     run    unroll, depth, resident groups, fetch
    // Lines, for what all instances gather alike and for windows along x.
    {{1, 1}, {256, 1}, {1, 1}, 8, 256},
    {{1, 1}, {128, 1}, {1, 1}, 8, 256},
    {{7, 1}, {256, 1}, {7, 1}, 8, 128},
    // Patches, for windows.
    {{1, 4}, {32, 8},  {1, 4}, 4, 0},
    {{1, 8}, {32, 8},  {1, 8}, 8, 0},
    {{2, 8}, {32, 8},  {2, 8}, 4, 0},
    {{5, 4}, {32, 8},  {5, 4}, 4, 0},
    // Squares, for products.
    {{1, 1}, {16, 16}, {1, 1}, 8, 32},
    {{2, 2}, {16, 16}, {2, 2}, 8, 32},
    {{4, 4}, {16, 16}, {4, 4}, 8, 16},
    {{4, 4}, {16, 16}, {4, 4}, 16, 32, 1, Fetch::InRuns},
    {{4, 8}, {16, 16}, {2, 2}, 8, 16},
    {{8, 8}, {16, 16}, {4, 4}, 8, 8, 2, Fetch::Among},
    {{8, 8}, {16, 16}, {4, 4}, 8, 8, 2},
    {{8, 8}, {16, 16}, {2, 2}, 8, 8, 1},
    {{8, 16}, {32, 8}, {4, 4}, 8, 8, 1},
};
// clang-format on

// These leave a thread enough for addresses and staging, out of 128 and out of 255.
constexpr uint32_t kMaxRegisters = 96;
constexpr uint32_t kMaxLoneRegisters = 176;
constexpr uint32_t kMaxSize = 6000;
constexpr double kMostTimeKept = 0.93;  // a smaller gain is within the model's error
// Without a loop, so few gathers wait for memory rather than for instructions.
constexpr uint32_t kMinGathers = 12;
constexpr double kMostFewTrips = 15;  // up to which storing costs more than sharing saves
// A blocking that is made for one group on a compute unit gains where there are no more groups
// anyway. It loses on short loops, since nothing overlaps its first loads and its stores.
constexpr double kLoneWhenIdle = 0.8;
constexpr double kLoneWhenShort = 1.15;
constexpr double kMostShortTrips = 128;

constexpr uint64_t kMinInstances = 4096;
constexpr uint32_t kMaxExtent = 1U << 30;  // so that no position in a tile wraps
// A compute unit waits for latencies unless it has this many instances in flight. One that reads
// shared memory waits less, and counts for several.
constexpr uint32_t kBusyInstances = 1024;
constexpr uint32_t kStagedOverlap = 4;

// The fields of one element are one access.
bool gathers_often(const ir::Kernel& kernel) {
  uint32_t gathers = 0;
  std::set<std::vector<uint32_t>> elements;
  ir::walk(kernel, [&](const ir::Instr& instr) {
    if (instr.op == ir::Op::Gather) {
      std::vector<uint32_t> element = {instr.slot};
      for (ir::Value index : instr.args) element.push_back(index.id);
      if (elements.insert(std::move(element)).second) gathers++;
    }
    if (instr.op != ir::Op::Loop) return;
    ir::walk(instr.blocks[0], [&](const ir::Instr& inner) {
      if (inner.op == ir::Op::Gather) gathers += kMinGathers;
    });
  });
  return gathers >= kMinGathers;
}

// A group that has a compute unit to itself needs NVIDIA's registers, and long, staged loops to
// hide its waiting.
bool fits(const Cost& cost, const Blocking& blocking, Trips trips, const Limits& limits) {
  if (cost.size > kMaxSize) return false;
  if (blocking.resident_groups != 1) return cost.registers <= kMaxRegisters;
  return limits.is_nvidia && cost.stages && !cost.branches && trips == Trips::Many &&
         cost.registers <= kMaxLoneRegisters;
}

// In threads that the busiest compute unit runs, or could run in the same time.
double duration(uint64_t groups, uint32_t group_size, uint32_t overlap, const Limits& limits) {
  const uint64_t in_turn = (groups - 1) / limits.compute_units + 1;
  return static_cast<double>(std::max<uint64_t>(in_turn * group_size, kBusyInstances / overlap));
}

bool has_aligned_runs(const ir::Kernel& kernel, const Step& step, uint32_t run) {
  const auto is_aligned = [&](const ir::Param& param) {
    if (param.role != ir::Role::Input && param.role != ir::Role::Output) return true;
    const Operand& operand = step.operands[param.binding];
    return operand.first.offset % kWidestAccess == 0 && operand.stride(1) % run == 0;
  };
  return run > 1 && std::has_single_bit(run) && step.space.extents[0] % run == 0 &&
         std::ranges::all_of(kernel.params, is_aligned);
}

}  // namespace

std::optional<Quantity> rough_trips(const ir::CountedLoop& loop, const ir::Kernel& kernel) {
  constexpr ir::Type kReal = ir::Type::F64;
  const std::optional<Quantity> first = quantity_of(kernel, loop.definitions(), loop.first());
  const std::optional<Quantity> limit = quantity_of(kernel, loop.definitions(), loop.limit());
  if (!first || !limit) return std::nullopt;
  const auto real = [](const Quantity& each) { return computed(ir::Op::Convert, kReal, {each}); };
  const Quantity step{Quantity::Kind::Constant, kReal, ir::real_bits(kReal, loop.step())};
  return computed(ir::Op::Div, kReal,
                  {computed(ir::Op::Sub, kReal, {real(*limit), real(*first)}), step});
}

Options::Options(const ir::Kernel& kernel, const Limits& limits) {
  if (limits.max_group_size < kPlain.group_size() || !gathers_often(kernel) ||
      !ir::can_jam(kernel)) {
    return;
  }
  exposed_ = expose(kernel);
  profile_ = profile_of(exposed_.kernel);
  const Sharing sharing(exposed_.kernel);
  bool knows_trips = true;
  ir::walk(exposed_.kernel, [&](const ir::Instr& instr) {
    const UniformLoop* loop = sharing.uniform_loop(instr);
    if (loop == nullptr) return;
    const std::optional<Quantity> trips = rough_trips(loop->counted, exposed_.kernel);
    knows_trips &= trips.has_value();
    if (trips) trips_.push_back(*trips);
  });
  if (!knows_trips) trips_.clear();
  for_many_trips_ = list(kernel, sharing, Trips::Many, limits);
  if (!trips_.empty()) for_few_trips_ = list(kernel, sharing, Trips::Few, limits);
}

// The sharing is that of the exposed kernel.
std::vector<Options::Option> Options::list(const ir::Kernel& kernel, const Sharing& sharing,
                                           Trips trips, const Limits& limits) const {
  const double plain_time = cost_of(kernel, Sharing(kernel), kPlain, trips, limits).time;
  std::vector<Option> options;
  uint8_t number = 0;
  for (const Blocking& blocking : kBlockings) {
    number++;
    const Cost cost = cost_of(exposed_.kernel, sharing, blocking, trips, limits);
    const double time = cost.time / plain_time;
    const uint32_t cells = blocking.copies(kTileAxes);
    if (!fits(cost, blocking, trips, limits) || time >= kMostTimeKept * cells) continue;
    const uint32_t overlap = cost.stages ? cells * kStagedOverlap : cells;
    options.push_back({number, time, cost.branches ? 1 : overlap, cost.stages});
  }
  return options;
}

bool Options::has_trips_within(double most, const Step& step) const {
  return !trips_.empty() && std::ranges::all_of(trips_, [&](const Quantity& trips) {
    return ir::as_real(trips.type, value_of(trips, step, {})) <= most;
  });
}

Variant Options::improve(const Variant& plain, const Step& step, const Limits& limits) const {
  const std::vector<Option>& options =
      has_trips_within(kMostFewTrips, step) ? for_few_trips_ : for_many_trips_;
  if (options.empty() || !plain.narrow || step.space.count() < kMinInstances ||
      std::ranges::max(step.space.extents) > std::min(kMaxExtent, exposed_.max_extent)) {
    return plain;
  }
  const uint32_t plain_size = kPlain.group_size();
  double least = duration((step.space.count() - 1) / plain_size + 1, plain_size, 1, limits);
  const bool is_short = has_trips_within(kMostShortTrips, step);
  const Option* best = nullptr;
  for (const Option& option : options) {
    const Blocking& blocking = kBlockings[option.number - 1];
    if (blocking.fetch == Fetch::Among && !is_short) continue;
    // In a line, a lone cell's staged trips overlap one another.
    const bool is_line =
        option.stages && blocking.copies(kTileAxes) == 1 && step.space.extents[1] == 1;
    const uint64_t groups = blocking.geometry(step.space).groups;
    double time = option.time * duration(groups, blocking.group_size(),
                                         is_line ? blocking.unroll : option.overlap, limits);
    if (blocking.resident_groups == 1 && is_short) {
      time *= kLoneWhenShort;
    } else if (blocking.resident_groups == 1 && groups <= limits.compute_units) {
      time *= kLoneWhenIdle;
    }
    if (time >= kMostTimeKept * least) continue;
    least = time;
    best = &option;
  }
  if (best == nullptr) return plain;

  const ir::Kernel& kernel = exposed_.kernel;
  const Variant facts = facts_of(kernel, step);
  const Strategy known = Strategy::of(choose_map(kernel, profile_, step, limits));
  const Blocking& blocking = kBlockings[best->number - 1];
  // Constant memory is slow when each thread fetches another element.
  const Strategy strategy{
      .packed = facts.aligned && has_aligned_runs(kernel, step, blocking.run[0]),
      .covered = known.covered,
      .tables = known.tables && !best->stages,
      .blocking = best->number};
  return {.rank = facts.rank <= kTileRank ? kTileRank : ir::kMaxRank,
          .aligned = facts.aligned,
          .rows_aligned = facts.rows_aligned && blocking.fetch == Fetch::InRuns,
          .narrow = true,
          .strategy = strategy.bits()};
}

const Blocking* blocking_of(const Variant& variant) {
  const Strategy strategy = Strategy::of(variant);
  const bool is_blocked = strategy.tiling == Tiling::Rows && strategy.blocking != 0;
  return is_blocked ? &kBlockings[strategy.blocking - 1] : nullptr;
}

}  // namespace freshet::backend::gpu::schedule::reuse
