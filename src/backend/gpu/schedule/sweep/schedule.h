// When a thread computes each value of a sweep's kernel, and how it keeps it.
//
// A strip computes every instruction `halo.after` rows ahead of the outputs, which is as late as
// its users allow, unless more words would then have to wait. So a companion stream is loaded only
// when the step that first needs it arrives.
#pragma once

#include <optional>
#include <vector>

#include "backend/gpu/schedule/sweep/blocking.h"
#include "ir/passes/walls.h"

namespace freshet::backend::gpu::schedule::sweep {

// What a strip does about a value that it needs again some rows later.
enum class Keeping : uint8_t {
  Held,        // keeps its last few rows in registers
  Recomputed,  // it follows cheaply from the position
  Fixed,       // it is the same in every row
};

struct Entry : ir::HaloAnalysis::Node {
  Keeping keeping = Keeping::Held;
  // It compares the row with a bound, as at the top of a box, so its answer seldom changes.
  bool is_row_test = false;
  // If it is a test of one, whose step stays within the halo wherever its answer is needed.
  std::optional<ir::Wall> wall = std::nullopt;
};

class Schedule {
 public:
  // The kernel must outlive this. Without an axis to stream along, every value is Held.
  Schedule(const ir::Kernel& kernel, std::optional<uint32_t> stream_axis);

  const std::vector<Entry>& entries() const { return entries_; }
  const Entry& origin(ir::Value value) const { return entries_[halos_.origin(value)]; }
  const ir::HaloAnalysis& halos() const { return halos_; }

 private:
  void advance_work(uint32_t axis);
  void advance_writes(const ir::Kernel& kernel, uint32_t axis);
  void choose_keeping(const ir::Kernel& kernel, uint32_t axis);
  void find_walls(const ir::Kernel& kernel);
  void find_row_tests(const ir::Kernel& kernel);

  ir::HaloAnalysis halos_;
  std::vector<Entry> entries_;
};

}  // namespace freshet::backend::gpu::schedule::sweep
