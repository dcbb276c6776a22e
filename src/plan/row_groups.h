// Finds the calls that could share a launch with a partial reduction, row by row.
#pragma once

#include <optional>
#include <vector>

#include "plan/dependence.h"

namespace freshet::plan {

struct RowMember {
  uint32_t call;
  bool is_per_row = false;  // a small map, with an instance for each row
  uint64_t at_own_row = 0;  // bit n: operand n is a member's result for the instance's own row
};

struct RowGroup {
  Shape space;
  Shape rows;                      // of the reductions' targets
  std::vector<RowMember> members;  // in order
  uint32_t place = 0;              // the member at whose place in the draft they can all run

  const RowMember* find(uint32_t call) const;
  // The axis of the rows that an axis of a stream with an element for each follows, since axes of
  // extent 1 may come and go. None for those.
  std::optional<uint32_t> axis_for(const Extents& stream, uint32_t axis) const;
};

class RowGroups {
 public:
  explicit RowGroups(Forms& forms) : forms_(forms) {}

  void begin(Draft& draft, const Dependences& dependences);
  // None unless this call is a partial reduction that is still free, and some call could use it.
  // Calls are asked about in order.
  std::optional<RowGroup> around(uint32_t call);
  void take(const RowGroup& group);

 private:
  std::optional<Shape> rows_of(const Call& call) const;
  std::optional<RowMember> as_member(const RowGroup& group, uint32_t number) const;
  bool is_linked(const RowGroup& group, const RowMember& candidate) const;
  bool connect(RowGroup& group);
  bool is_at_own_row(const RowGroup& group, const Call& call, uint32_t port);
  bool find_place(RowGroup& group) const;

  Forms& forms_;
  Draft* draft_ = nullptr;
  const Dependences* dependences_ = nullptr;
  std::vector<uint32_t> places_;  // by call: that of the group which has it, if any
  uint32_t horizon_ = 0;          // the end of the calls that have been looked at
};

}  // namespace freshet::plan
