// Chooses how many of a cluster's first calls share a launch, and in which form.
//
//   v1 = scale(v0)           sweep  v3 = [scale square heat](v0)    if the device prefers that
//   v2 = square(v1)    ->
//   v3 = heat(v2)            map    v2 = [scale square](v0)         if not; heat starts the next
#pragma once

#include <span>
#include <vector>

#include "plan/cut.h"
#include "plan/dependence.h"
#include "plan/stages.h"

namespace freshet::plan {

struct Run {
  Cut cut;
  std::vector<Form> forms;  // of those calls, all over one space
  std::vector<Stage> stages;
  bool is_sweep = false;
  bool needs_ends = false;

  const Shape& space() const { return forms.front().space; }
};

// Whether a call may do better as rows, so that it is worth planning even alone.
bool may_share_as_rows(const graph::Node& node);

class Runs {
 public:
  Runs(Forms& forms, Costs& costs) : forms_(forms), costs_(costs) {}

  // They become a sweep only if one of them is a stencil over another's result. The run is valid
  // until the next is chosen.
  const Run& choose(Draft& draft, const Dependences& dependences, std::span<const uint32_t> cluster,
                    Cut limit);

 private:
  void find_sweep_forms(Draft& draft, std::span<const uint32_t> calls, Obstacle& reason);
  size_t sweep_length();
  void find_map_forms(Draft& draft, std::span<const uint32_t> calls);
  void keep_first(size_t count);

  Forms& forms_;
  Costs& costs_;
  Run run_;
};

}  // namespace freshet::plan
