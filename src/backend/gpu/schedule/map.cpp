#include "backend/gpu/schedule/map.h"

#include "backend/gpu/schedule/expander.h"
#include "backend/gpu/schedule/wide_map.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Op;
using ir::Value;

// A thread's place in a line of instances, which is a row or the whole space.
struct Line {
  Value length;
  Value tile;
  Value lanes;
  Value lane;
  std::function<InstanceSite(Value x)> site_at;
};

// A thread at the ragged end takes what is left of its instances one by one.
void run_line(ThreadFrame& frame, const Line& line) {
  Expander expander(frame);
  const Strategy strategy = frame.strategy();
  const Value instances = frame.index(strategy.instances);
  const Value tile_start = frame.mul(frame.mul(line.tile, line.lanes), instances);
  const Value first =
      frame.add(tile_start, strategy.packed ? frame.mul(line.lane, instances) : line.lane);
  const Value step = strategy.packed ? frame.index(1) : line.lanes;
  const auto x_of = [&](uint32_t i) { return frame.add(first, frame.with(Op::Mul, step, i)); };

  const auto all_at_once = [&] {
    std::vector<InstanceSite> sites;
    for (uint32_t i = 0; i < strategy.instances; i++) sites.push_back(line.site_at(x_of(i)));
    expander.run(sites, strategy.packed ? strategy.instances : 1);
    return ir::Values{};
  };
  const auto one_by_one = [&] {
    if (strategy.instances > 1) {
      frame.count(first, line.length, step, [&](Value x) { expander.run(line.site_at(x)); });
    }
    return ir::Values{};
  };
  frame.branch(frame.less(x_of(strategy.instances - 1), line.length), all_at_once, one_by_one);
}

void run_flat(ThreadFrame& frame) {
  const ir::Type type = frame.index_type();
  run_line(frame, {.length = frame.argument(frame.instance_count()),
                   .tile = frame.group(type),
                   .lanes = frame.index(frame.group_size()),
                   .lane = frame.thread(type),
                   .site_at = [&](Value x) { return frame.site_at(x); }});
}

// All axes but x count as rows.
void run_tiled(ThreadFrame& frame) {
  const ir::Type type = frame.index_type();
  const Division tile = frame.divide(frame.group(type), frame.figure(&Geometry::tiles));
  const Value lane_bits = frame.figure_value(&Geometry::lane_bits);
  const Value lanes = frame.apply(Op::Shl, {frame.index(1), lane_bits});
  const Value height = frame.apply(Op::Shr, {frame.index(frame.group_size()), lane_bits});
  const Value thread = frame.thread(type);
  const Value row =
      frame.add(frame.mul(tile.quotient, height), frame.apply(Op::Shr, {thread, lane_bits}));
  const Value rows =
      frame.argument(computed(Op::Div, type, {frame.instance_count(), frame.space_size(0)}));

  frame.when(frame.less(row, rows), [&] {
    Coordinates position =
        frame.unravel(row, [&](uint32_t axis) { return frame.space_size(axis); }, 1);
    run_line(frame, {.length = frame.argument(frame.space_size(0)),
                     .tile = tile.remainder,
                     .lanes = lanes,
                     .lane = frame.apply(Op::And, {thread, frame.with(Op::Sub, lanes, 1)}),
                     .site_at = [&](Value x) {
                       position[0] = x;
                       return frame.site_at(position);
                     }});
  });
}

void run_in_one_group(ThreadFrame& frame) {
  Expander expander(frame);
  const Value thread = frame.thread(frame.index_type());
  const Value count = frame.argument(frame.instance_count());
  frame.count(thread, count, frame.index(frame.group_size()),
              [&](Value linear) { expander.run(frame.site_at(linear)); });
}

}  // namespace

ThreadKernel map_threads(const ir::Kernel& kernel, const Variant& variant, LaunchKind kind,
                         const Limits& limits) {
  ThreadFrame frame(kernel, variant, kind, limits);
  if (frame.is_batched()) {
    run_in_one_group(frame);
  } else if (frame.strategy().transposes()) {
    run_wide_map(frame);
  } else if (frame.strategy().tiling == Tiling::Flat) {
    run_flat(frame);
  } else {
    run_tiled(frame);
  }
  return frame.finish();
}

}  // namespace freshet::backend::gpu::schedule
