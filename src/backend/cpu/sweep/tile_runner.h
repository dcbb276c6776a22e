// Runs tiles of a sweep on one thread, a phase at a time.
#pragma once

#include "backend/cpu/sweep/planes.h"
#include "backend/cpu/sweep/sweep.h"

namespace freshet::backend::cpu {

class TileRunner {
 public:
  // All must outlive this. With `is_large`, the streams do not fit the cache.
  TileRunner(const Sweep& sweep, const plan::Step& step, const TileSet& tiles, Runner& runner,
             std::byte* partials, bool is_large);

  // Tiles are numbered in row-major order.
  void run(uint64_t tile);
  // After all of them have run.
  void finish_totals();

 private:
  // Cuts the box where it crosses an edge of the space along an axis, and visits the pieces in
  // order.
  template <class Visit>
  void for_each_piece(Box box, uint32_t axis, const Visit& visit) const;
  void move_streams(size_t phase, const Box& box);
  void move_piece(size_t phase, const Box& piece);
  plan::Operand operand_of(const Plane& plane, const Box& box);
  void copy_scalars(size_t phase);
  plan::Step folding_step(size_t phase, const Box& box);
  std::byte* partials_of(size_t phase) const;
  void fold(size_t phase);
  void compute(size_t phase, const Box& box);
  void compute_rows(size_t phase, const Box& rows);
  void compute_gangs(size_t phase, const Box& piece, int64_t lead, uint32_t active_lanes);

  const Sweep& sweep_;
  const Pipeline& pipeline_;
  const plan::Step& step_;
  const TileSet& tiles_;
  Runner& runner_;
  std::byte* partials_;
  bool is_large_;
  Planes planes_;
  Buffer memory_;  // of the planes
  std::byte* scalars_;
  View* views_;
  plan::Operand* operands_;
  TileWork work_{};
  Tile tile_{};
};

}  // namespace freshet::backend::cpu
