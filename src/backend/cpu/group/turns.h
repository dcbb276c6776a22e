// A gang runs a group's instances in turns, a lane each: turn n takes the ids from n * lanes on.
#pragma once

#include <map>

#include "ir/rewriter.h"

namespace freshet::backend::cpu {

struct GroupLayout {
  uint32_t lanes;  // a power of two
  uint32_t rank;
  // The group size and the space's width are multiples of the lanes, so that every turn is full
  // and lies in one row.
  bool is_aligned;
  bool is_long;  // an axis has more positions than an I32 holds
};

// Copies the code of an instance into the code of a lane, which runs it in each turn.
class TurnRewriter : public ir::Rewriter {
 public:
  // Makes the builder's private arrays long enough for all turns.
  TurnRewriter(const ir::Kernel& kernel, ir::Builder& builder, const GroupLayout& layout);

 protected:
  // Appends a loop over the turns. The members below are for use inside it.
  void for_each_turn(const std::function<void()>& body);
  // Whether this lane has an instance in this turn; no value if that is certain.
  ir::Value is_member();
  ir::Values rewrite(const ir::Instr& instr) override;

  // A cell holds one value for each instance.
  uint32_t new_cell(ir::Type type);
  ir::Value load(uint32_t cell) { return builder().array_load(cell, turn_); }
  void store(uint32_t cell, ir::Value value) { builder().array_store(cell, turn_, value); }

  const ir::Instr& definition(ir::Value value) const { return *definitions_[value.id]; }

 private:
  ir::Value position(uint32_t axis);
  ir::Value count_from(ir::Value start);
  ir::Value from_start(const ir::Instr& instr);

  GroupLayout layout_;
  uint32_t turns_;
  std::vector<const ir::Instr*> definitions_;
  ir::Value lane_;
  ir::Value turn_;
  ir::Value first_id_;
  // For values that count up across the lanes from a multiple of their number: that multiple.
  std::map<uint32_t, ir::Value> starts_;
};

}  // namespace freshet::backend::cpu
