// Joins partial reductions over the same rows, the maps that feed them, small maps over their
// results, and the users that read those at their own row. The device holds each row meanwhile.
//
//   v1 = highest(v0) over <64, 512>
//   v2 = exponential(v0, v1) over <64, 512>    ->    v4 = [highest exponential total divide](v0)
//   v3 = total(v2) over <64, 512>
//   v4 = divide(v2, v3) over <64, 512>
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "plan/fusion.h"
#include "plan/row_groups.h"

namespace freshet::plan {

class Rows {
 public:
  Rows(Forms& forms, Costs& costs, Fusion& fusion, uint32_t max_operands)
      : groups_(forms), costs_(costs), fusion_(fusion), max_operands_(max_operands) {}

  // True if the draft's calls have changed, so that their dependences must be found again.
  bool run(Draft& draft, const Dependences& dependences);

 private:
  std::optional<Call> merge(Draft& draft, const Dependences& dependences, const RowGroup& group);
  const Routine* form_of(const Draft& draft, const Dependences& dependences, const RowGroup& group,
                         const RowMember& member);
  Call declare_rows(Draft& draft, const Dependences& dependences, const RowGroup& group,
                    const Call& spliced);
  double seconds_apart(const Draft& draft, const Dependences& dependences, const RowGroup& group,
                       const Call& merged);
  double seconds_together(const Draft& draft, const RowGroup& group, const Call& merged);
  void add_arithmetic(Stage& sum, const Call& call, const RowMember& member);

  RowGroups groups_;
  Costs& costs_;
  Fusion& fusion_;
  uint32_t max_operands_;
  std::vector<const Routine*> maps_;
  // By routine, the operands that are read at their own row, and those that are resized.
  std::map<std::tuple<uint32_t, uint64_t, std::vector<ir::Resize>>, std::optional<Routine>> forms_;
  std::map<std::pair<uint32_t, uint64_t>, Routine> declared_;  // by routine and targets
};

}  // namespace freshet::plan
