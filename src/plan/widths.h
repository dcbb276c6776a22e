// Builds the width of short rows into a kernel that takes it from a scalar or an extent, if its
// instances can then hold their rows (ir/passes/hoist.h) or add them to a tally with wide loads.
//
//   for (k...)                                            for (k...)
//     for (d = 0; d < n; d++) s += p[i][d] * c[k][d];  ->   s += p[i][0] * c[k][0] + ...;  where n
//     is 16
#pragma once

#include <map>
#include <optional>

#include "plan/draft.h"
#include "plan/stages.h"

namespace freshet::plan {

class Widths {
 public:
  explicit Widths(Costs& costs) : costs_(costs) {}

  void run(Draft& draft);

 private:
  // The Scalar or Extent that ends a loop along an instance's own row.
  struct Source {
    ir::Op op;
    uint32_t slot;
    uint32_t field;
    bool is_nested;  // in another loop
  };

  static std::optional<Source> find_source(const ir::Kernel& kernel);
  static uint32_t width_in(Draft& draft, const Call& call, const Source& source);
  const Routine* with_width(const Routine& routine, const Source& source, uint32_t width);

  Costs& costs_;
  std::map<uint32_t, std::optional<Source>> sources_;                     // by routine
  std::map<std::pair<uint32_t, uint32_t>, std::optional<Routine>> made_;  // and by width
};

}  // namespace freshet::plan
