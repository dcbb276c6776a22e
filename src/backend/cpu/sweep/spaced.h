// The operands of a sweep that are coarser than its space (ir/spacing.h). A phase sees a dense
// copy of its piece of one, which is stretched before it runs or thinned afterwards.
#pragma once

#include <span>

#include "backend/cpu/runner.h"
#include "backend/cpu/sweep/planes.h"

namespace freshet::backend::cpu {

class SpacedPiece {
 public:
  // All must outlive this. The piece crosses no edge of the space.
  SpacedPiece(const plan::Step& sweep, const Phase& phase, std::span<const Stream> streams,
              const Box& piece)
      : sweep_(sweep), phase_(phase), streams_(streams), piece_(piece) {}

  // Puts copies in place of the phase's spaced operands. False if it has none.
  bool stretch(Scratch& room, plan::Operand* operands);
  void thin(const plan::Operand* operands) const;

 private:
  // Null unless the stream is spaced.
  const plan::Operand* coarse_of(const Stream& stream) const;
  template <class Visit>
  void for_each_row(const Stream& stream, const plan::Operand& copy, const Visit& visit) const;

  const plan::Step& sweep_;
  const Phase& phase_;
  std::span<const Stream> streams_;
  const Box& piece_;
  Buffer memory_;
};

}  // namespace freshet::backend::cpu
