// Makes maps over whole streams of those writes through domains that may then share a launch: one
// that covers most of its stream, and a few small ones into a stream that has just been computed.
//
//   v1 = heat(v0) over <64, 64>                  v1 = heat(v0) over <64, 64>
//   v2 = set(v1[0:1, 0:64]) over <1, 64>   ->    v2 = set(v1) over <64, 64>
#pragma once

#include <map>
#include <utility>

#include "ir/passes/lift.h"
#include "plan/domain_totals.h"

namespace freshet::plan {

class Lifting {
 public:
  void run(Draft& draft);

 private:
  // The map over all of a value that made it.
  struct Maker {
    const Routine* routine = nullptr;
    uint32_t port = 0;
    uint32_t sparse_writes = 0;  // in a row, ending with this one
  };

  const Use* partial_output(const Draft& draft, const Call& call) const;
  const Routine* code_of(const Draft& draft, const Call& call);
  Call lifted(Draft& draft, const Call& call, const Routine& routine, const graph::View& written);

  std::map<std::pair<uint32_t, ir::Lifting>, Routine> routines_;
  std::map<uint32_t, Routine> copiers_;  // by layout
  std::vector<Maker> makers_;            // by value
  DomainTotals totals_;
  ir::Lifting lifting_;
  std::vector<Use> uses_;
};

}  // namespace freshet::plan
