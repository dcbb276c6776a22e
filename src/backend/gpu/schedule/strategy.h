// The choices that shape a GPU kernel's code. They travel in Variant::strategy.
#pragma once

#include <bit>
#include <cstdint>

#include "backend/gpu/schedule/launch.h"
#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/profile.h"

namespace freshet::backend::gpu::schedule {

enum class Tiling : uint8_t {
  Rows,      // tiles as wide as the rows allow
  Flat,      // one line through the whole space, or through each of a reduction's blocks
  Blocks,    // tiles of several rows, which share what they gather
  Compact,   // nearly square warps, whose instances tend to leave a loop together
  Crews,     // groups compute the terms of their instances' loops together (crews/crew.h)
  Turned,    // square tiles, some of whose gathers are transposed (crews/turning.h)
  Resident,  // all else of the strategy is then that of resident/residence.h
};

struct Strategy {
  Tiling tiling = Tiling::Rows;
  uint8_t instances = 0;  // that a thread has in flight; 0 folds them one by one
  bool packed = false;    // a thread takes aligned runs of neighbours, not one in every so many
  bool covered = false;   // the operands meet the profile's bounds
  bool tables = false;    // the profile's tables are in constant memory
  bool split = false;     // several groups share each of a reduction's blocks
  uint8_t blocking = 0;   // a choice of crews/ for its tilings; otherwise, unless 0, one of reuse/
  bool ragged = false;    // the last of the kernel's own groups is short, or a fold's runs are 1

  // A map's threads have an instance each, and move their runs together (wide_map.h).
  bool transposes() const { return packed && instances == 1; }

  static Strategy of(const Variant& variant) { return std::bit_cast<Strategy>(variant.strategy); }
  uint64_t bits() const { return std::bit_cast<uint64_t>(*this); }
};

// The most tables that go to constant memory, and the largest.
inline constexpr uint32_t kMaxTables = 4;
inline constexpr uint64_t kMaxTableBytes = 4096;

// Whether every extent is short enough for what ir::Bounds assumes of a narrow variant.
bool leaves_headroom(const ir::Kernel& kernel, const Step& step);

// The variant for a Map launch, with only the facts that change its code.
Variant choose_map(const ir::Kernel& kernel, const Profile& profile, const Step& step,
                   const Limits& limits);

Variant choose_group(const ir::Kernel& kernel, const Profile& profile, const Step& step);

Variant choose_batch(Steps steps);

}  // namespace freshet::backend::gpu::schedule
