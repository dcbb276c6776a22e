#include "backend/gpu/schedule/resident/choice.h"

#include <algorithm>
#include <utility>

#include "backend/gpu/schedule/exchange.h"
#include "ir/passes/hoist.h"
#include "ir/simplify.h"
#include "support/numbers.h"

namespace freshet::backend::gpu::schedule::resident {
namespace {

constexpr uint32_t kLeastCellBits = 4;
constexpr uint32_t kMaxCellBits = 15;
// Integers are added by one instruction, which only waits for its bank. Floats are added in a loop
// that starts again if another thread came between, so they deserve more copies.
constexpr uint32_t kMaxIntegerCopies = kBanks;
constexpr uint32_t kMaxRealCopies = 4 * kBanks;
constexpr uint32_t kIntegerRoomBytes = 34 << 10;
constexpr uint32_t kRealRoomBytes = 136 << 10;
// For clearing and folding a copy to be a small part of the work.
constexpr uint64_t kUpdatesPerCell = 4;
constexpr uint64_t kLeastUpdates = 8192;

constexpr uint32_t kMaxJammed = 4;
constexpr uint64_t kRowsPerUnit =
    256;                              // instances, below which another schedule hides more latency
constexpr uint32_t kLightSize = 100;  // instructions
constexpr uint32_t kMaxSizeInFlight = 1600;  // of all of a thread's instances
constexpr uint32_t kRunsInFlight = 2;

// A light kernel needs few registers, and so can share its copies among many threads. A heavy one
// has that many only if there is no room for more groups.
constexpr uint32_t kLightGroupSize = 1024;
constexpr uint32_t kHeavyGroupSize = 256;
constexpr uint32_t kLeastGroupSize = 128;
constexpr uint32_t kCrowdingBytes = 56 << 10;
constexpr uint32_t kLoneBytes = 112 << 10;
// Multiples of however many fit a compute unit at once.
constexpr uint64_t kLightGroupsPerUnit = 4;
constexpr uint64_t kHeavyGroupsPerUnit = 12;

uint32_t cell_bytes(const ir::Kernel& kernel, const ir::Tally& tally) {
  uint32_t bytes = 0;
  for (size_t field = 0; field < tally.kinds.size(); field++) {
    if (tally.kinds[field]) bytes += size_of(kernel.params[tally.slot].layout.fields[field].type);
  }
  return bytes;
}

bool adds_reals(const ir::Kernel& kernel, const ir::Tally& tally) {
  for (size_t field = 0; field < tally.kinds.size(); field++) {
    if (tally.kinds[field] && is_float(kernel.params[tally.slot].layout.fields[field].type))
      return true;
  }
  return false;
}

// Instances that are jammed would share their private arrays.
bool can_share_rows(const ir::Kernel& kernel) {
  const auto is_private = [](const ir::Array& array) { return array.space == ir::Space::Private; };
  const Profile profile = profile_of(kernel);
  return !profile.tables.empty() && std::ranges::none_of(kernel.arrays, is_private) &&
         ir::holds_rows(kernel);
}

}  // namespace

Study::Study(const ir::Kernel& kernel) : tallies_(ir::find_tallies(kernel)) {
  if (kernel.reduction || kernel.group_size != 0) return;
  if (can_share_rows(kernel)) held_words_ = ir::words_to_hold(kernel);
  if (tallies_.empty() && held_words_ == 0) return;
  tallies_.resize(std::min<size_t>(tallies_.size(), kMaxRooms));
  kernel_ = held_words_ != 0 ? ir::simplify(ir::hoist_gathers(kernel)) : kernel;
  profile_ = profile_of(kernel_);
  ir::walk(kernel_, [&](const ir::Instr& instr) { size_ += instr.op != ir::Op::Const ? 1 : 0; });
}

bool Study::is_light() const { return !profile_.has_loop && size_ <= kLightSize; }

uint64_t Study::bytes_on_chip(const Residence& residence) const {
  uint64_t bytes = 0;
  for (size_t i = 0; i < tallies_.size(); i++) {
    const Room room = residence.rooms[i];
    if (room) bytes += uint64_t{room.length()} * cell_bytes(kernel_, tallies_[i]);
  }
  return bytes;
}

// First one copy of each tally that fits, and then twice as many in turn.
void Study::find_rooms(const Step& step, const Limits& limits, Residence& residence) const {
  const uint64_t budget = std::max(limits.shared_bytes, limits.shared_bytes_on_request) * 15 / 16;
  const auto try_room = [&](size_t i, Room room) {
    const Room before = std::exchange(residence.rooms[i], room);
    if (bytes_on_chip(residence) > budget) residence.rooms[i] = before;
  };
  for (size_t i = 0; i < tallies_.size(); i++) {
    const uint64_t cells = step.operands[kernel_.params[tallies_[i].slot].binding].shape.count();
    const uint32_t bits = std::max<uint32_t>(kLeastCellBits, std::bit_width(cells - 1));
    const uint64_t updates = step.space.count() * tallies_[i].updates;
    // With fewer, a group would seldom update a cell twice, and global memory is as good.
    if (bits > kMaxCellBits || updates < std::max(kLeastUpdates, cells * limits.compute_units))
      continue;
    try_room(i, {.cell_bits = static_cast<uint8_t>(bits)});
  }
  for (uint8_t copy_bits = 1; 1U << copy_bits <= kMaxRealCopies; copy_bits++) {
    for (size_t i = 0; i < tallies_.size(); i++) {
      const Room room{residence.rooms[i].cell_bits, copy_bits};
      const bool is_real = adds_reals(kernel_, tallies_[i]);
      const uint64_t bytes = uint64_t{room.length()} * cell_bytes(kernel_, tallies_[i]);
      const bool is_busy = step.space.count() * tallies_[i].updates >= limits.compute_units * bytes;
      if (room && room.copies() <= (is_real ? kMaxRealCopies : kMaxIntegerCopies) &&
          bytes <= (is_real && is_busy ? kRealRoomBytes : kIntegerRoomBytes)) {
        try_room(i, room);
      }
    }
  }
}

uint32_t Study::run_length(const Variant& variant) const {
  const bool packs = variant.contiguous && variant.aligned && !profile_.indexes_by_position;
  return packs && !profile_.has_loop ? profile_.run_length : 1;
}

uint32_t Study::instances_in_flight(const Variant& variant) const {
  if (jams(variant))
    return std::min<uint32_t>(kMaxJammed, std::bit_floor(ir::kMaxHeldWords / held_words_));
  uint32_t instances = profile_.has_loop ? 1 : kRunsInFlight * profile_.run_length;
  while (instances > 1 && instances * size_ > kMaxSizeInFlight) instances /= 2;
  return instances;
}

std::optional<Variant> Study::choose(const Step& step, const Limits& limits) const {
  if ((tallies_.empty() && held_words_ == 0) || limits.max_group_size < kWarpSize) return {};
  const uint64_t count = step.space.count();
  Residence residence;
  find_rooms(step, limits, residence);
  const uint64_t bytes = bytes_on_chip(residence);
  // A plane shares more by blocks of instances.
  const bool is_long_line =
      count == step.space.extents[0] && count >= limits.compute_units * kRowsPerUnit;
  if (bytes == 0 && (held_words_ == 0 || !is_long_line)) return {};

  Variant variant = choose_map(kernel_, profile_, step, limits);
  const Variant facts = facts_of(kernel_, step);
  variant.rank = profile_.uses_position || !facts.contiguous ? facts.rank : 1;
  variant.aligned = facts.aligned;
  variant.rows_aligned = facts.rows_aligned;
  residence.covered = Strategy::of(variant).covered;

  uint32_t instances = instances_in_flight(variant);
  uint32_t threads = is_light() ? kLightGroupSize : kHeavyGroupSize << (bytes > kCrowdingBytes);
  threads = std::min<uint32_t>(threads, std::bit_floor(limits.max_group_size));
  const auto leaves_units_idle = [&] {
    return count < uint64_t{instances} * threads * limits.compute_units;
  };
  if (leaves_units_idle()) instances = 1;
  if (leaves_units_idle()) threads = std::min(threads, kLeastGroupSize);
  residence.instances = instances;
  residence.group_bits = std::countr_zero(threads);
  variant.strategy = residence.bits();
  return variant;
}

Geometry Study::geometry(const Step& step, const Residence& residence, const Limits& limits) const {
  const uint64_t count = step.space.count();
  const uint64_t tiles = divide_up(count, uint64_t{residence.instances} * residence.group_size());
  const uint64_t bytes = bytes_on_chip(residence);
  uint64_t groups = tiles;
  if (bytes > 0) {
    uint64_t updates = 0;
    for (const ir::Tally& tally : tallies_) updates += count * tally.updates;
    const uint64_t repaid = updates / (kUpdatesPerCell * bytes / 4) / limits.compute_units;
    const uint64_t wanted = is_light() ? kLightGroupsPerUnit : kHeavyGroupsPerUnit;
    const uint64_t per_unit = bytes > kLoneBytes ? 1 : std::clamp<uint64_t>(repaid, 1, wanted);
    groups = std::min(groups, per_unit * limits.compute_units);
  }
  groups = std::min<uint64_t>(groups, limits.max_groups[0]);
  return {.groups = groups, .tiles = groups};
}

}  // namespace freshet::backend::gpu::schedule::resident
