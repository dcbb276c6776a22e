// How a routine is launched, and which calls are small enough to share a launch with any others.
#pragma once

#include "graph/graph.h"
#include "plan/launch.h"

namespace freshet::plan {

inline constexpr uint64_t kMaxBatchedLoops = kMaxBatchedInstances / 8;

// Launching such a call costs more than running it.
inline bool is_batchable(const graph::Routine& routine, const Shape& space) {
  return !routine.is_sweep && !routine.runs_alone() &&
         space.count() <= (routine.has_loop ? kMaxBatchedLoops : kMaxBatchedInstances);
}
inline bool is_batchable(const graph::Node& node) {
  return is_batchable(*node.routine, node.space);
}

inline Launch launch_of(const graph::Routine& routine) {
  if (routine.folds_rows) return {LaunchKind::Rows, {routine.code()}};
  const LaunchKind other = routine.is_sweep ? LaunchKind::Sweep : LaunchKind::Map;
  return {routine.is_group ? LaunchKind::Group : other, {routine.code()}};
}

}  // namespace freshet::plan
