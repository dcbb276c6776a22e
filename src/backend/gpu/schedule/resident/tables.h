// Keeps in shared memory the small tables that all instances read alike in a loop. Rows there are
// as long as the kernel's indices can reach, so that neighbours are read together and with no
// clamp.
//
//   for (k...) s += centres[k][3];     ->     for (k...) s += copy[min(k, rows - 1) * 16 + 3];
#pragma once

#include "backend/gpu/schedule/thread_frame.h"

namespace freshet::backend::gpu::schedule::resident {

struct Table {
  uint32_t slot;
  uint32_t width;  // in elements
};

// Those of the profile's that have at most two axes, a known reach along x and fields of one type.
std::vector<Table> find_tables(const ir::Kernel& kernel, const Profile& profile);

class TableCopies {
 public:
  // No table has more than so many rows.
  TableCopies(const ir::Kernel& source, std::span<const Table> tables, uint32_t rows);

  // One instance, which reads the copies.
  const ir::Kernel& kernel() const { return kernel_; }
  // Every thread must run this, and then a barrier.
  void fill(ThreadFrame& frame) const;

 private:
  ir::Kernel kernel_;
  std::span<const Table> tables_;
  uint32_t first_array_;
};

}  // namespace freshet::backend::gpu::schedule::resident
