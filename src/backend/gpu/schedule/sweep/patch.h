// A thread's cells: where in the space they are, and how they reach memory.
#pragma once

#include <compare>

#include "backend/gpu/schedule/sweep/blocking.h"
#include "backend/gpu/schedule/thread_frame.h"

namespace freshet::backend::gpu::schedule::sweep {

// An instance, counted from the thread's first cell. A strip counts rows from the one that the
// current trip of its loop stores first. Axes that a group does not cover stay zero.
using Spot = std::array<int32_t, ir::kMaxStencilRank>;

// Where a thread is. All positions are U32, and those before the space wrap like any U32.
struct Placement {
  Placement(ThreadFrame& frame, const Cover& cover);

  ir::Value thread;
  std::array<ir::Value, ir::kMaxStencilRank> first;  // its first cell, and its first row
  ir::Value lane;                                    // along x
  ir::Value line;                                    // along y
  ir::Value owns_line;                               // that is not in the halo
  ir::Value rows;                                    // that its strip owns
  ir::Value owns;                                    // it is not in the halo
  ir::Value is_interior;                             // as Blocking::has_interior means it
};

class Patch {
 public:
  Patch(ThreadFrame& frame, const Cover& cover, const Placement& placement, bool is_interior);

  // The thread's own cells in one row, x fastest.
  std::vector<Spot> cells(int32_t row) const;
  // How many threads away, along each axis, a spot is held, and which of that thread's it is.
  std::pair<Spot, Spot> holder_of(const Spot& spot) const;

  // A strip's progress, to be carried around its loop: the rows done, and the wrapped position.
  static constexpr size_t kProgressValues = 2;
  ir::Values start() const { return {frame_.integer(ir::Type::U32, 0), origin_[stream_axis()]}; }
  void resume(const ir::Values& progress);
  ir::Values advanced(uint32_t rows);
  ir::Value is_finished(const ir::Values& progress);

  InstanceSite site(const Spot& spot);
  // Whether that step is sure to end in the space, if it ends among the cells that the group
  // covers.
  bool is_clear_of_edge(const Spot& from, uint32_t axis, int32_t step) const;
  // What a Neighbour at `from` sees, given what `fetch` finds at any spot.
  ir::Value look(const Spot& from, ir::Offset offset,
                 const std::function<ir::Value(const Spot&)>& fetch);

  // The fields of each of `cells(row)`. Only what the thread owns is stored.
  std::vector<ir::Values> load(uint32_t param, int32_t row, const std::vector<bool>& wanted);
  void store(uint32_t param, int32_t row, std::span<const ir::Values> elements);
  // The same for a row as HaloExchange::interleave leaves it.
  void store_interleaved(uint32_t param, int32_t row, std::span<const ir::Values> elements);
  // The same with the other threads along x, for the cells in one `spot`'s row.
  ir::Values fetch_line(uint32_t param, const Spot& spot, Transposer& transposer);
  void flush_line(uint32_t param, const Spot& spot, Transposer& transposer, uint32_t array);
  // Whether a thread moves its cells of one row together.
  bool moves_runs() const { return is_unbroken() && frame_.variant().rows_aligned; }

 private:
  uint32_t stream_axis() const { return cover_.stream_axis(); }
  bool is_streamed(uint32_t axis) const { return axis >= cover_.spread_axes(); }
  // A strip's sides are cheap, and a second loop would crowd the instruction cache.
  bool meets_edge(uint32_t axis) const {
    return !is_interior_ || (cover_.blocking.streams() && !is_streamed(axis));
  }
  // Whether a thread's cells are known to be neighbours in the space.
  bool is_unbroken() const { return !meets_edge(0) || cover_.blocking.whole; }
  uint32_t run_length() const { return is_unbroken() ? cover_.blocking.cells[0] : 1; }

  ir::Value wrapped(uint32_t axis, ir::Value position, uint32_t distance);
  ir::Value position(const Spot& spot, uint32_t axis);
  ir::Value stays_inside(const Spot& from, uint32_t axis, int32_t step);
  ir::Value brought_inside(uint32_t axis, ir::Value position, uint32_t most_before);
  ir::Value line_start(const Transposer& transposer);
  ir::Value as_column(ir::Value x);
  // Where a spot is stored, and narrows `owns` to where it is. Its x is left out.
  ir::Values place_of(const Spot& spot, ir::Value& owns);
  ir::Value is_column(ir::Value x);
  void store_at(uint32_t param, const Spot& spot, ir::Value x, ir::Value owns,
                std::span<const ir::Values> elements);
  Run run_at(uint32_t param, std::span<const ir::Value> position, uint32_t length);

  ThreadFrame& frame_;
  const Cover& cover_;
  const Placement& placement_;
  bool is_interior_;
  std::array<ir::Value, ir::kMaxStencilRank> origin_;  // the position of spot zero
  ir::Value rows_done_;
};

}  // namespace freshet::backend::gpu::schedule::sweep
