#include "plan/grid/reuse/cost.h"

#include <algorithm>
#include <map>
#include <set>

#include "plan/grid/reuse/stage.h"

namespace freshet::plan::grid::reuse {
namespace {

using ir::Axes;
using ir::Instr;
using ir::Op;
using ir::Value;

constexpr double kTrips = 64;
constexpr double kLoopTime = 3;  // of counting and testing
// A load with its clamps and address, and a word's part in a wide read of shared memory.
constexpr double kLoadTime = 7;
constexpr double kStagedWordTime = 1;

class Estimator {
 public:
  Estimator(const Study& study, const Blocking& blocking, const Limits& limits)
      : study_(study), blocking_(blocking), limits_(limits) {}

  // Of one pass through the block. `loop` is given if this is the body of a steady one.
  Cost of_block(const ir::Block& block, Axes parted, const SteadyLoop* loop = nullptr) const {
    Cost cost = of_gathers(block, parted, loop);
    uint32_t nested_registers = 0;
    for (const Instr& instr : block.instrs) {
      if (instr.op == Op::Gather) continue;
      const Cost part = instr.blocks.empty() ? of_plain(instr, parted) : of_control(instr, parted);
      cost.time += part.time;
      cost.size += part.size;
      cost.stages |= part.stages;
      nested_registers = std::max(nested_registers, part.registers);
    }
    cost.registers += nested_registers;
    return cost;
  }

 private:
  uint32_t copies(Value value, Axes parted) const {
    return blocking_.copies(study_.axes(value) | parted);
  }

  Cost of_plain(const Instr& instr, Axes parted) const {
    if (instr.op == Op::Exit) return {};
    const uint32_t count =
        instr.results.empty() ? blocking_.copies(kTileAxes) : copies(instr.result(), parted);
    const uint32_t size = count * info(instr.op).cost;
    return {.time = static_cast<double>(size), .size = size};
  }

  Cost of_control(const Instr& control, Axes parted) const {
    parted |= study_.parting_axes(control);
    if (control.op == Op::If) {
      const Cost a = of_block(control.blocks[0], parted);
      const Cost b = of_block(control.blocks[1], parted);
      const uint32_t tests = blocking_.copies(parted) * info(Op::If).cost;
      return {std::max(a.time, b.time) + tests, a.size + b.size + tests,
              std::max(a.registers, b.registers), a.stages || b.stages};
    }
    const SteadyLoop* steady = study_.steady(control);
    const uint32_t unroll = steady != nullptr ? blocking_.unroll : 1;
    Cost cost = of_block(control.blocks[0], parted, steady);
    cost.time = kTrips * (cost.time + blocking_.copies(parted) * kLoopTime / unroll);
    if (steady != nullptr) cost.size *= unroll + 1;
    cost.registers += registers_across(control, parted);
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
    ir::walk(loop.blocks[0], [&](const Instr& instr) {
      for (Value arg : instr.args) {
        const Instr* origin = study_.definition(arg);
        const bool is_free = origin == nullptr || origin->op == Op::Position;
        if (seen.insert(arg.id).second && study_.axes(arg) != 0 && !is_free) hold(arg);
      }
      for (Value result : instr.results) seen.insert(result.id);
    });
    return registers;
  }

  const Panel* staged_panel(const Instr& gather, const SteadyLoop* loop) const {
    if (loop == nullptr || staged_depth(loop->panels, blocking_, limits_) == 0) return nullptr;
    const auto panel = std::ranges::find_if(loop->panels, [&](const Panel& each) {
      return each.gathers.front() == &gather && gains_from_staging(each, blocking_);
    });
    return panel != loop->panels.end() ? &*panel : nullptr;
  }

  Cost of_gathers(const ir::Block& block, Axes parted, const SteadyLoop* loop) const {
    // Elements that lie above one another, near the instance's own row.
    struct Window {
      const Instr* gather;
      uint32_t height;
    };
    std::map<std::pair<uint32_t, uint32_t>, Window> windows;
    std::set<std::vector<uint32_t>> elements;
    Cost cost;
    for (const Instr& instr : block.instrs) {
      if (instr.op != Op::Gather) continue;
      std::vector<uint32_t> element = {instr.slot};
      for (Value index : instr.args) element.push_back(index.id);
      if (!elements.insert(element).second) continue;

      const uint32_t count = copies(instr.result(), parted);
      const uint32_t words = count * study_.words_gathered(instr.slot);
      cost.size += count;
      if (const Panel* panel = staged_panel(instr, loop)) {
        const double fetched = static_cast<double>(breadth_of(*panel, blocking_)) / kGroupSize;
        cost.time += words * kStagedWordTime + fetched * (kLoadTime + panel->words);
        cost.registers += words;
        cost.stages = true;
      } else if (is_in_window(instr, parted)) {
        windows.try_emplace({instr.slot, instr.args[0].id}, Window{&instr, 0})
            .first->second.height++;
      } else {
        cost.time += count * load_time(instr, loop);
        if (loop != nullptr) cost.registers += words;
      }
    }
    for (const auto& [column, window] : windows) {
      const Instr& gather = *window.gather;
      const bool slides = loop != nullptr && study_.creeps_with(gather.args[1], loop->counted);
      const uint32_t trips = slides ? blocking_.unroll : 1;
      const uint32_t run = blocking_.run[1];
      const uint32_t count = copies(gather.result(), parted);
      const uint32_t loads = count / run * (window.height * trips + run - 1);
      cost.time += loads * load_time(gather, loop) / trips;
      if (window.height > 1 || loop != nullptr) {
        cost.registers += count * study_.words_gathered(gather.slot);
      }
    }
    return cost;
  }

  bool is_in_window(const Instr& gather, Axes parted) const {
    return gather.args.size() > 1 && (parted & 2) == 0 && (study_.axes(gather.args[0]) & 2) == 0 &&
           study_.creeps_along(gather.args[1], 1);
  }

  // A warp's load takes longer when its threads are a run apart, or each in a row of its own.
  double load_time(const Instr& gather, const SteadyLoop* loop) const {
    constexpr double kScatteredFactor = 4;
    if (!(study_.axes(gather.result()) & 1)) return kLoadTime;
    const Value x = gather.args[0];
    const bool scatters =
        loop != nullptr && !study_.creeps_along(x, 0) && study_.creeps_with(x, loop->counted);
    return kLoadTime * (scatters ? kScatteredFactor : std::max(1U, blocking_.run[0] / 2));
  }

  const Study& study_;
  const Blocking& blocking_;
  const Limits& limits_;
};

}  // namespace

Cost cost_of(const ir::Kernel& kernel, const Study& study, const Blocking& blocking,
             const Limits& limits) {
  return Estimator(study, blocking, limits).of_block(kernel.body, 0);
}

}  // namespace freshet::plan::grid::reuse
