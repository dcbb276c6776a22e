#pragma once

#include <vector>

#include "split/rows.h"

namespace freshet::runtime {

struct Value;

// What this rank has of a value that is split over ranks, or that it has cut a part from. The
// value's own memory is for all of it, and holds nothing unless the holding is whole.
struct Spread {
  uint64_t origin = 0;  // tells it from other values, and is the same on every rank
  split::Holding holding;
  split::Range frame;
  bool is_filled = false;  // as split::Part has it
  Value* part = nullptr;   // it has a reference; null if the frame is empty
  // Hashes of what the host gave it, until the ranks compare them: see ranks/contents.h.
  uint64_t numbers_hash = 0;
  std::vector<uint64_t> byte_hashes = {};
};

}  // namespace freshet::runtime
