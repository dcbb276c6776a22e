#include "backend/gpu/schedule/reuse/cost.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "backend/gpu/schedule/reuse/sliding_windows.h"
#include "backend/gpu/schedule/reuse/staging.h"

namespace freshet::backend::gpu::schedule::reuse {
namespace {

using ir::Axes;
using ir::Instr;
using ir::Op;
using ir::Value;

// An outermost loop tends to cross a stream, and one within it a window.
constexpr double kTrips = 256;
constexpr double kNestedTrips = 12;
constexpr double kFewTrips = 4;
// A load with its clamps and address, and a word's part in a wide read of shared memory.
constexpr double kLoadTime = 7;
constexpr double kStagedWordTime = 1;
constexpr double kStagingTime = 64;  // of waiting for the first chunk
constexpr double kScatteredLoadTime = 32;
// For each cell of a run whose length is odd, where a warp's stores each fill part of a sector.
constexpr double kStridedStoreTime = 12;
constexpr uint32_t kBanks = 32;

class Estimator {
 public:
  Estimator(const Sharing& sharing, const Blocking& blocking, Trips trips, const Limits& limits)
      : sharing_(sharing), blocking_(blocking), trips_(trips), limits_(limits) {}

  // Of one pass through the block. `loop` is given if this is the body of a uniform loop.
  Cost of_block(const ir::Block& block, Axes parted, const UniformLoop* loop = nullptr) const {
    const Instrs instrs = live_instrs(block, loop);
    Cost cost = of_gathers(instrs, parted, loop);
    uint32_t nested_registers = 0;
    for (const Instr* instr : instrs) {
      if (instr->op == Op::Gather) continue;
      const Cost part =
          instr->blocks.empty() ? of_plain(*instr, parted) : of_control(*instr, parted);
      cost.time += part.time;
      cost.size += part.size;
      cost.stages |= part.stages;
      cost.branches |= part.branches;
      nested_registers = std::max(nested_registers, part.registers);
    }
    cost.registers += nested_registers;
    return cost;
  }

 private:
  using Instrs = std::vector<const Instr*>;

  // All but those that only serve the indices of staged gathers, or a uniform loop's counting.
  Instrs live_instrs(const ir::Block& block, const UniformLoop* loop) const {
    std::set<uint32_t> used;
    for (size_t i = 0; i < block.yields.size(); i++) {
      const bool counts = loop != nullptr && loop->counted.induction(block.params[i]) != nullptr;
      if (!counts) used.insert(block.yields[i].id);
    }
    Instrs live;
    for (const Instr& instr : std::views::reverse(block.instrs)) {
      if (loop != nullptr && is_pure(instr.op) && !used.contains(instr.result().id)) continue;
      live.push_back(&instr);
      const bool is_test = loop != nullptr && instr.op == Op::Exit;
      if (is_test || staged_panel(instr, loop) != nullptr) continue;
      for (Value operand : operands_within(instr)) used.insert(operand.id);
    }
    std::ranges::reverse(live);
    return live;
  }

  uint32_t copies(Value value, Axes parted) const {
    return blocking_.copies(sharing_.axes(value) | parted);
  }

  Cost of_plain(const Instr& instr, Axes parted) const {
    if (instr.op == Op::Exit) return {};
    const uint32_t count =
        instr.results.empty() ? blocking_.copies(kTileAxes) : copies(instr.result(), parted);
    const uint32_t size = count * info(instr.op).cost;
    const uint32_t run = blocking_.run[0];
    const bool is_strided = instr.op == Op::Write && run > 1 && run % 2 != 0;
    return {.time = is_strided ? count * run * kStridedStoreTime : size,
            .size = size,
            .branches = in_loop_ && (instr.op == Op::Div || instr.op == Op::Sqrt)};
  }

  Cost of_control(const Instr& control, Axes parted) const {
    parted |= sharing_.parting_axes(control);
    if (control.op == Op::If) {
      const Cost a = of_block(control.blocks[0], parted);
      const Cost b = of_block(control.blocks[1], parted);
      const uint32_t tests = blocking_.copies(parted) * info(Op::If).cost;
      return {std::max(a.time, b.time) + tests, a.size + b.size + tests,
              std::max(a.registers, b.registers), a.stages || b.stages, in_loop_};
    }
    return of_loop(control, parted);
  }

  Cost of_loop(const Instr& loop, Axes parted) const {
    const UniformLoop* uniform = sharing_.uniform_loop(loop);
    const uint32_t unroll = uniform != nullptr ? uniform->unroll(blocking_) : 1;
    Estimator inner = *this;
    inner.in_loop_ = true;
    const double many = in_loop_ ? kNestedTrips : kTrips;
    const double trips = trips_ == Trips::Few ? kFewTrips : many;
    Cost cost = inner.of_block(loop.blocks[0], parted, uniform);
    if (uniform == nullptr) {
      cost.time = trips * (cost.time + blocking_.copies(parted) * info(Op::Loop).cost);
    } else {
      inner.blocking_.unroll = 1;
      inner.blocking_.depth = 0;
      const Cost single = inner.of_block(loop.blocks[0], parted, uniform);
      const double left_over = unroll > trips ? trips : (unroll - 1) / 2.0;
      cost.time = (trips - left_over) * cost.time + left_over * single.time +
                  (cost.stages ? kStagingTime : 0);
      cost.size = unroll * cost.size + single.size;
    }
    cost.registers += registers_across(loop, parted);
    return cost;
  }

  // What a loop carries, and what it uses of the cells' earlier values.
  uint32_t registers_across(const Instr& loop, Axes parted) const {
    uint32_t registers = 0;
    const auto hold = [&](Value value) {
      registers += copies(value, parted) * words_of(value.type);
    };
    std::set<uint32_t> seen;
    for (Value param : loop.blocks[0].params) {
      seen.insert(param.id);
      hold(param);
    }
    for (const Instr* outer : live_instrs(loop.blocks[0], sharing_.uniform_loop(loop))) {
      walk_from(*outer, [&](const Instr& instr) {
        for (Value result : instr.results) seen.insert(result.id);
        if (instr.op == Op::Gather) return;
        for (Value arg : instr.args) {
          const Instr* origin = sharing_.definition(arg);
          const bool is_free = origin == nullptr || origin->op == Op::Position;
          if (seen.insert(arg.id).second && sharing_.axes(arg) != 0 && !is_free) hold(arg);
        }
      });
    }
    return registers;
  }

  const Panel* staged_panel(const Instr& instr, const UniformLoop* loop) const {
    if (loop == nullptr || instr.op != Op::Gather) return nullptr;
    const auto panel = std::ranges::find_if(loop->panels, [&](const Panel& each) {
      return std::ranges::count(each.gathers, &instr) > 0 && gains_from_staging(each, blocking_);
    });
    const bool is_staged =
        panel != loop->panels.end() && staged_depth(loop->panels, blocking_, limits_) > 0;
    return is_staged ? &*panel : nullptr;
  }

  Cost of_gathers(const Instrs& instrs, Axes parted, const UniformLoop* loop) const {
    SlidingWindows windows(sharing_, blocking_, loop,
                           loop != nullptr ? loop->unroll(blocking_) : 1);
    std::set<std::vector<uint32_t>> elements;
    std::set<uint32_t> params;
    Cost cost;
    for (const Instr* gather : instrs) {
      if (gather->op != Op::Gather) continue;
      std::vector<uint32_t> element = {gather->slot};
      for (Value index : gather->args) element.push_back(index.id);
      if (!elements.insert(element).second) continue;

      const uint32_t count = copies(gather->result(), parted);
      cost.size += count;
      // A compiler works through the elements of one parameter a few at a time.
      if (params.insert(gather->slot).second) {
        cost.registers += count * sharing_.words_gathered(gather->slot);
      }
      if (const Panel* panel = staged_panel(*gather, loop)) {
        cost.time += staged_time(*panel);
        cost.stages = true;
      } else {
        const bool overlaps = parted == 0 && windows.is_near(*gather);
        cost.time += (overlaps ? windows.add(*gather) : count) * load_time(*gather, loop);
      }
    }
    return cost;
  }

  // Reading is fastest where a run is just one wide access, and where all threads read the same.
  double staged_time(const Panel& panel) const {
    const double fetched =
        static_cast<double>(breadth_of(panel, blocking_)) / blocking_.group_size();
    const double run_words = panel.words * (panel.axes != 0 ? blocking_.run[panel.axes / 2] : 1);
    const double misfit = panel.axes != 0 ? std::max(run_words / 4, 4 / run_words) : 0.5;
    return blocking_.copies(panel.axes) * panel.words * kStagedWordTime * std::min(misfit, 2.0) +
           fetched * (kLoadTime + panel.words);
  }

  // A warp's load takes longer when its threads meet in the cache's banks, as they do an even run
  // apart, or when each is in a row of its own.
  double load_time(const Instr& gather, const UniformLoop* loop) const {
    if ((sharing_.axes(gather.result()) & 1) == 0) return kLoadTime;
    const Value x = gather.args[0];
    if (loop != nullptr && !sharing_.is_consecutive(x, 0) && loop->strides[x].is_short()) {
      return kScatteredLoadTime;
    }
    return kLoadTime * std::max(1U, std::gcd(blocking_.run[0], kBanks) / 2);
  }

  const Sharing& sharing_;
  Blocking blocking_;
  Trips trips_;
  const Limits& limits_;
  bool in_loop_ = false;
};

}  // namespace

Cost cost_of(const ir::Kernel& kernel, const Sharing& sharing, const Blocking& blocking,
             Trips trips, const Limits& limits) {
  return Estimator(sharing, blocking, trips, limits).of_block(kernel.body, 0);
}

}  // namespace freshet::backend::gpu::schedule::reuse
