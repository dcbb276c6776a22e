// Brings the panels of a loop into shared memory, a chunk of trips at a time.
//
//   sum += a[y][k] * b[k][x]   =>   sum += shared_a[k % rows][y - y0] * shared_b[k % rows][x - x0]
//
// The group fetches each element once, in the direction in which memory is contiguous, and lays
// it where a thread finds its runs side by side. So the trips themselves compute no index, clamp
// nothing and read 16 bytes at once, whatever the operands' order, alignment and size.
#pragma once

#include "backend/gpu/schedule/reuse/tile.h"

namespace freshet::backend::gpu::schedule::reuse {

// How many instances of a tile differ in a panel's element.
uint32_t breadth_of(const Panel& panel, const Blocking& blocking);

// Whether threads would share the panel, or else read it with better coalescing.
bool gains_from_staging(const Panel& panel, const Blocking& blocking);

// The trips in a chunk, or 0 if the panels are better left where they are.
uint32_t staged_depth(std::span<const Panel> panels, const Blocking& blocking,
                      const Limits& limits);

// A ring of rows, one for each trip of two chunks: one chunk arrives while the other is in use.
// Trips and rows are counted in U32, and a chunk is named by its first trip.
class Staging {
 public:
  Staging(Tile& tile, const UniformLoop& loop, const Cell& model, ir::Value trips, uint32_t depth);

  // Loads this thread's share of a chunk, as words. Any trip beyond the last repeats the last.
  ir::Values fetch(ir::Value chunk);
  // Stores them, and waits until the whole group has.
  void publish(ir::Value chunk, const ir::Values& words);

  ir::Value row_of(ir::Value trip);

  // Gives the cells the instruction's result from row `row + later`, if it is staged.
  bool serve(const ir::Instr& instr, std::span<Cell* const> cells, ir::Value row, uint32_t later);

 private:
  // An element of a chunk: its trip, and its place along the panel's axis.
  template <class Number>
  struct Spot {
    Number trip;
    Number place;
  };
  // A panel's part of the ring. This thread fetches the spots that lie these steps from its lane.
  // They come in runs, which are neighbours in memory.
  struct Shelf {
    const Panel* panel;
    uint32_t start;
    uint32_t pitch;
    uint32_t run;
    Spot<ir::Value> lane;
    std::vector<Spot<uint32_t>> steps;
  };

  uint32_t run_length(const Panel& panel) const;
  void share_out(Shelf& shelf);
  Probe probe_at(const Shelf& shelf, ir::Value chunk, Spot<uint32_t> step);
  ir::Values fetch_singly(const Shelf& shelf, ir::Value chunk);
  ir::Values fetch_in_runs(const Shelf& shelf, ir::Value chunk);
  ir::Value word_at(const Shelf& shelf, ir::Value row, ir::Value place);

  Tile& tile_;
  ThreadFrame& frame_;
  const ir::CountedLoop& loop_;
  const Cell& model_;
  ir::Value last_trip_;
  uint32_t depth_;
  std::vector<Shelf> shelves_;
  uint32_t array_ = 0;
};

}  // namespace freshet::backend::gpu::schedule::reuse
