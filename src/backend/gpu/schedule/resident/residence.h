// A map whose groups stay on the device and stride over the space, so that what they set up is paid
// for once. Each group has private copies of the small tallies (ir/analysis/tallies.h) in shared
// memory. A thread whose instances hold rows (ir/passes/hoist.h) takes them through loops together.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "backend/gpu/schedule/strategy.h"

namespace freshet::backend::gpu::schedule::resident {

inline constexpr uint32_t kBanks = 32;
inline constexpr uint32_t kMaxRooms = 4;

// Where a group keeps one field of a tally. The copies of a cell lie side by side and neighbouring
// threads use different ones, so with as many copies as banks no two lanes of a warp ever meet.
// With fewer, a cell is skipped after every so many, or a column would fall in the same few banks.
struct Room {
  uint8_t cell_bits : 4 = 0;  // 0 if the tally stays in global memory
  uint8_t copy_bits : 4 = 0;

  explicit operator bool() const { return cell_bits != 0; }
  uint32_t copies() const { return 1U << copy_bits; }
  bool is_skewed() const { return copies() < kBanks; }
  // With the spare cell.
  uint32_t length() const {
    const uint32_t cells = 1U << cell_bits;
    return (cells + (is_skewed() ? cells / kBanks : 0) + 1) * copies();
  }
};

// Travels in Variant::strategy, in place of a Strategy.
struct Residence {
  Tiling tiling = Tiling::Resident;
  uint8_t instances = 1;  // that a thread has in flight
  uint8_t group_bits = 0;
  bool covered : 1 = false;                // as in Strategy
  bool has_tables : 1 = false;             // on chip (tables.h)
  uint8_t row_bits : 6 = 0;                // of those
  std::array<Room, kMaxRooms> rooms = {};  // by tally

  static Residence of(const Variant& variant) { return std::bit_cast<Residence>(variant.strategy); }
  uint64_t bits() const { return std::bit_cast<uint64_t>(*this); }
  uint32_t group_size() const { return 1U << group_bits; }
};

inline bool is_resident(const Variant& variant) {
  return static_cast<Tiling>(variant.strategy & UINT8_MAX) == Tiling::Resident;
}

}  // namespace freshet::backend::gpu::schedule::resident
