// How arrays are dealt out to ranks: in rows, which are the slices along the slowest axis that has
// more than one. So a range of rows is one run of memory.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ir/shape.h"

namespace freshet::split {

// Without its end. A range of rows may reach around a ring: row -1 is then the last one.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  bool is_empty() const { return begin >= end; }
  int64_t count() const { return std::max<int64_t>(end - begin, 0); }
  bool covers(Range other) const {
    return other.is_empty() || (begin <= other.begin && other.end <= end);
  }
  Range operator&(Range other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  Range operator+(int64_t shift) const { return {begin + shift, end + shift}; }
  Range operator-(int64_t shift) const { return *this + -shift; }
  Range operator*(int64_t factor) const { return {begin * factor, end * factor}; }
  bool operator==(const Range&) const = default;
};

// The rows before and after a rank's own. It is the same for all ranks.
struct Halo {
  int64_t above = 0;
  int64_t below = 0;
  bool wraps = false;  // the first and last ranks have one too, from the other end

  // A depth under zero counts as none.
  static Halo of(int64_t before, int64_t after, bool is_ring) {
    return {std::max<int64_t>(before, 0), std::max<int64_t>(after, 0),
            is_ring && (before > 0 || after > 0)};
  }
  int64_t depth() const { return std::max(above, below); }
  bool is_empty() const { return depth() == 0; }
  Halo hull(const Halo& other) const {
    return {std::max(above, other.above), std::max(below, other.below), wraps || other.wraps};
  }
  bool covers(const Halo& other) const { return hull(other) == *this; }
  bool operator==(const Halo&) const = default;
};

struct Grid {
  uint32_t axis = 0;
  int64_t rows = 1;
  int64_t row_length = 1;  // in elements

  static Grid of(const ir::Extents& extents) {
    Grid grid;
    for (uint32_t each = 0; each < ir::kMaxRank; each++) {
      if (extents[each] > 1) grid = {each, extents[each], grid.row_length * grid.rows};
    }
    return grid;
  }
  Range all() const { return {0, rows}; }
};

// Parts differ by one row at most, and some are empty if there are more ranks than rows.
inline Range own_rows(int64_t rows, uint32_t rank, uint32_t ranks) {
  const auto start = [&](int64_t number) { return (rows * number + ranks - 1) / ranks; };
  return {start(rank), start(rank + 1)};
}

inline Range rows_with(const Halo& halo, int64_t rows, uint32_t rank, uint32_t ranks) {
  const Range own = own_rows(rows, rank, ranks);
  const Range wide{own.begin - halo.above, own.end + halo.below};
  return halo.wraps ? wide : wide & Range{0, rows};
}

// Where a value's elements are. Every rank knows this, and knows the same.
struct Holding {
  bool is_whole = true;  // every rank has all of it; otherwise each has its own rows
  Halo halo;             // and these
  // Outside this box it has these too. Writes to the interior of a grid leave its rim as it was,
  // which then need not travel again.
  ir::Box interior;
  Halo rim;
};

}  // namespace freshet::split
