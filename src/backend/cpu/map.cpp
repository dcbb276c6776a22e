#include "backend/cpu/map.h"

#include "backend/cpu/panels.h"

namespace freshet::backend::cpu {
namespace {

// A share that begins at a multiple of this begins on a cache line and at a gang's first lane.
constexpr uint64_t kAlignedRun = 64;
// With this many rows to share out, none needs to be split.
constexpr uint64_t kManyRows = 64;

bool updates_in_place(const Blueprint& blueprint, const plan::Step& step) {
  return blueprint.stores_over_load([&](uint32_t binding) { return step.operands[binding].first; });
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
             const Resources& resources, const std::function<void(Runner&)>& after_binding) {
  const Blueprint& blueprint = executable.blueprint;
  if (gains_from_panels(blueprint, step)) return run_with_panels(executable, step, team, resources);
  const uint64_t instances = step.space.count();
  const uint64_t width = step.space.extents[0];
  const Traffic traffic = traffic_of(blueprint, step, resources);
  if (is_turned(blueprint, step)) return run_turned(executable, step, team, traffic);
  const uint64_t enough_rows = blueprint.height > 1 ? 2 * blueprint.height : kManyRows;
  const bool keeps_rows = blueprint.uses_position && instances >= enough_rows * width;
  const uint64_t grain = keeps_rows ? blueprint.height * width : kAlignedRun;
  team.share(divide_up(instances, grain), instances * blueprint.cost,
             [&](Runner& runner, uint64_t first, uint64_t count) {
               runner.bind(executable, step, traffic);
               if (after_binding) after_binding(runner);
               runner.run(first * grain, std::min(count * grain, instances - first * grain));
             });
}

}  // namespace freshet::backend::cpu
