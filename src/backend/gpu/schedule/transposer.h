// Moves wide elements at the speed of memory. If each thread moved its own, one instruction would
// touch a few bytes in each of many sectors. So a line of threads moves its elements as one
// stretch of memory, a piece each at a time, and they change hands in shared memory.
//
//   memory    a0 b0 c0 a1 b1 c1 a2 b2 c2 a3 b3 c3
//   moved by  0  1  2  3  0  1  2  3  0  1  2  3
//   used by   0  0  0  1  1  1  2  2  2  3  3  3
#pragma once

#include "backend/gpu/schedule/thread_frame.h"

namespace freshet::backend::gpu::schedule {

// So many elements of whole words fill a whole number of the widest accesses.
inline constexpr uint32_t kTransposedGrain = 4;

// Whether threads that each hold `cells` neighbours would scatter their accesses too widely.
bool needs_transposing(const ir::Layout& layout, uint32_t cells, bool is_aligned);

// Whether so much of each element moves that all of it may as well.
bool is_dense(const ir::Layout& layout, const std::vector<bool>& moved);

// What a group may use. Half of a large memory is left to the cache, or to another group.
uint32_t most_shared_bytes(const Limits& limits);

class Transposer {
 public:
  // Elements are counted from the start of the line, which its first thread's cells follow after
  // `lead` others. If it is aligned, the line starts on a boundary of the widest access.
  struct Line {
    uint32_t lanes;
    uint32_t cells = 1;
    uint32_t lead = 0;
    bool is_aligned = false;

    // What one line needs of a shared array.
    uint32_t shared_words(const ir::Layout& layout) const;
  };
  // Where an element of the line, a U32, lies: so many elements past some address. Those that
  // share an access must stay together.
  struct Columns {
    Run start;
    std::function<ir::Value(ir::Value element)> of;
  };

  // The thread is in the group's line `number`. Both that and its lane are U32.
  Transposer(ThreadFrame& frame, const ir::Layout& layout, const Line& line, ir::Value number,
             ir::Value lane);

  const Line& line() const { return line_; }

  // To load: fetch, post, a barrier, and take.
  uint32_t fetched_words() const { return pieces_ * piece_words_; }
  ir::Values fetch(const Columns& columns);
  void post(uint32_t array, const ir::Values& fetched);
  std::vector<ir::Values> take(uint32_t array);

  // To store: give, a barrier, and flush, which stores `count` elements from `first` on, if they
  // are wanted. In an aligned line both are multiples of the grain.
  void give(uint32_t array, std::span<const ir::Values> elements);
  void flush(uint32_t array, const Columns& columns, uint32_t first, uint32_t count,
             const std::function<ir::Value(ir::Value element)>& is_wanted);

 private:
  ir::Value nth_piece(uint32_t first, uint32_t n);
  ir::Value element_of(ir::Value piece);
  ir::Value address_of(const Columns& columns, ir::Value piece);
  ir::Value slot_of_piece(uint32_t first, uint32_t n);
  ir::Value slot_of_cells();

  ThreadFrame& frame_;
  const ir::Layout& layout_;
  Line line_;
  ir::Value lane_;
  ir::Value first_slot_;
  uint32_t element_words_;
  uint32_t piece_words_;
  uint32_t pack_;  // the fewest elements that are whole pieces
  uint32_t first_piece_;
  uint32_t last_piece_;
  uint32_t pieces_;  // that each thread loads
};

}  // namespace freshet::backend::gpu::schedule
