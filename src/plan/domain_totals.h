// Readies a total of most of a stream to be lifted, so that it can join the map that has just made
// that stream. The maps that only lead from there to the total are joined to it first, since their
// results have no elements outside the domain.
//
//   v2 = relax(v0, v1[1:63, 1:63])
//   v3 = difference(v2[1:63, 1:63], v0[1:63, 1:63])
//   v4 = highest(v3)        ->    v4 = [difference highest](v2[1:63, 1:63], v0[1:63, 1:63])
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "plan/draft.h"

namespace freshet::plan {

class DomainTotals {
 public:
  // Whether a map in the graph computes all of a value.
  using IsMade = std::function<bool(uint32_t value)>;

  void begin(const Draft& draft);
  // The view to lift the call from, if it is such a total. The calls that it has taken in are left
  // with no members.
  std::optional<graph::View> prepare(Draft& draft, Call& call, const IsMade& is_made);

 private:
  struct ValueUses {
    uint32_t producer = kNone;
    uint32_t readers = 0;
    bool is_rewritten = false;  // a later value starts from it
  };

  // Null unless the reader alone needs that call, and can do its work.
  Call* feeder(Draft& draft, const Call& reader, uint32_t value) const;
  std::optional<graph::View> made_view(Draft& draft, const Call& call, const IsMade& is_made,
                                       uint32_t& calls_left) const;
  Call joined(Draft& draft, const Call& producer, const Call& reader, uint32_t value);

  std::vector<ValueUses> values_;
  std::map<std::vector<uint32_t>, Routine> routines_;  // by both routines, and the ports between
};

}  // namespace freshet::plan
