// How a sweep's space is dealt out to groups, and a group's share to its threads.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "backend/gpu/schedule/geometry.h"
#include "backend/gpu/schedule/transposer.h"
#include "ir/analysis/halo.h"
#include "support/numbers.h"

namespace freshet::backend::gpu::schedule::sweep {

// A group spreads over at most two axes. It may also stream along the space's last one.
inline constexpr uint32_t kMaxSpreadAxes = 2;

// The choices that shape a sweep's code. They travel in Variant::strategy.
struct Blocking {
  std::array<uint8_t, kMaxSpreadAxes> cells = {1, 1};  // instances that a thread holds
  std::array<uint8_t, kMaxSpreadAxes> threads = {1, 1};
  uint8_t unroll = 0;         // rows for each trip of a strip's loop; 0 is a tile, which has none
  uint8_t prefetch = 0;       // rows between a load and its first use
  bool whole = false;         // no edge of the space falls between the cells of one thread
  bool has_interior = false;  // tiles away from all edges, or strips from both ends, have own code

  static Blocking of(const Variant& variant) { return std::bit_cast<Blocking>(variant.strategy); }
  uint64_t bits() const { return std::bit_cast<uint64_t>(*this); }

  bool streams() const { return unroll > 0; }
  uint32_t cell_count() const { return uint32_t{cells[0]} * cells[1]; }
  uint32_t group_size() const { return uint32_t{threads[0]} * threads[1]; }
};

// What one group covers. Its outermost threads are a halo, whose results are thrown away.
struct Cover {
  Blocking blocking;
  uint32_t rank;
  ir::Halo halo;
  // The widest stream that goes through a Transposer, or 0. A group then owns whole grains.
  uint32_t transposed_bytes = 0;

  static Cover of(const ir::Kernel& kernel, const Blocking& blocking, uint32_t rank);
  // Takes a stream into account.
  void admit(const ir::Layout& layout);

  uint32_t spread_axes() const { return blocking.streams() ? rank - 1 : rank; }
  uint32_t stream_axis() const { return rank - 1; }

  // These take an axis that the group spreads over.
  uint32_t halo_threads_before(uint32_t axis) const;
  uint32_t owning_threads(uint32_t axis) const;
  uint32_t owned(uint32_t axis) const { return owning_threads(axis) * blocking.cells[axis]; }

  // The rows that a strip goes through before its first result.
  uint32_t warm_up_rows() const { return halo.span(stream_axis()) + blocking.prefetch; }

  // The threads along x, with all their cells.
  Transposer::Line line(bool is_aligned) const;

  // Whether the blocking can be `whole`.
  bool divides(const Shape& space) const;
  // Whether the halo leaves anything to own. The rest needs that.
  bool is_viable() const;
  uint64_t groups_across(const Shape& space) const;
  Geometry in_bands(const Shape& space, uint64_t bands) const;
  // `places` is how many groups the device can run at once.
  Geometry geometry(const Shape& space, uint64_t places) const;
};

}  // namespace freshet::backend::gpu::schedule::sweep
