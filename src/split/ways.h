// Chooses how one call is dealt out, and how its operands come to hand.
#pragma once

#include "split/schedule.h"

namespace freshet::split {

struct Chooser {
  const Team& team;
  Routines& routines;
  Reaches& reaches;
  const graph::Graph& graph;
  std::span<const Array> arrays;

  // Fills in one operand for each port.
  Call choose(const graph::Node& node, std::span<Operand> operands) const;
  // The halo that an operand which is in step or near must have, for the call to have this one.
  Halo needed(const Call& call, const Operand& operand, uint32_t value, const Halo& halo) const;
};

}  // namespace freshet::split
