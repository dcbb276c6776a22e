#include "backend/cpu/map.h"

#include "backend/cpu/panels.h"
#include "backend/cpu/reduce.h"
#include "backend/host/memory.h"

namespace freshet::backend::cpu {
namespace {

// A share that begins at a multiple of this begins on a cache line and at a gang's first lane.
constexpr uint64_t kAlignedRun = 64;
// With this many rows to share out, none needs to be split.
constexpr uint64_t kManyRows = 64;

// A batch's operands lie anywhere, so the processor cannot foresee them.
constexpr size_t kStepsAhead = 2;
constexpr uint64_t kMaxPrefetchedBytes = 1024;

void prefetch_streams(const Blueprint& blueprint, const plan::Step& step) {
  for (const Stream& stream : blueprint.streams) {
    const std::byte* first = host::pointer_to(step.operands[stream.binding].first);
    const uint64_t bytes =
        std::min(uint64_t{step.space.extents[0]} * stream.element_size, kMaxPrefetchedBytes);
    for (uint64_t line = 0; line < bytes; line += kCacheLine) {
      __builtin_prefetch(first + line);
      asm volatile("");  // GCC drops a function that only prefetches
    }
  }
}

Traffic traffic_of(const Blueprint& blueprint, const plan::Step& step, const Resources& resources) {
  uint64_t bytes = 0;
  for (const Stream& stream : blueprint.streams) bytes += step.space.count() * stream.element_size;
  for (const Table& table : blueprint.tables) {
    bytes += step.operands[table.binding].shape.count() * table.element_size;
  }
  // What takes the place of an input is in the cache already.
  return {
      .prefetches = bytes > resources.own_cache_bytes,
      .streams_stores = bytes > resources.shared_cache_bytes && !updates_in_place(blueprint, step)};
}

}  // namespace

void run_map(const Executable& executable, const plan::Step& step, const Team& team,
             const Resources& resources) {
  const Blueprint& blueprint = executable.blueprint;
  if (gains_from_panels(blueprint, step)) return run_with_panels(executable, step, team, resources);
  const uint64_t instances = step.space.count();
  const uint64_t width = step.space.extents[0];
  const Traffic traffic = traffic_of(blueprint, step, resources);
  const uint64_t enough_rows = blueprint.height > 1 ? 2 * blueprint.height : kManyRows;
  const bool keeps_rows = blueprint.uses_position && instances >= enough_rows * width;
  const uint64_t grain = keeps_rows ? blueprint.height * width : kAlignedRun;
  team.share(divide_up(instances, grain), instances * blueprint.cost,
             [&](Runner& runner, uint64_t first, uint64_t count) {
               runner.bind(executable, step, traffic);
               runner.run(first * grain, std::min(count * grain, instances - first * grain));
             });
}

void run_small_steps(std::span<const Executable> executables, plan::Steps steps, Runner& runner) {
  for (size_t i = 0; i < steps.size(); i++) {
    if (i + kStepsAhead < steps.size()) {
      const plan::Step& coming = steps[i + kStepsAhead];
      prefetch_streams(executables[coming.kernel].blueprint, coming);
    }
    const plan::Step& step = steps[i];
    const Executable& executable = executables[step.kernel];
    if (executable.blueprint.target) {
      run_reduction(executable, step, Team(runner));
    } else {
      runner.bind(executable, step);
      runner.run(0, step.space.count());
    }
  }
}

}  // namespace freshet::backend::cpu
