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

// Below so many instances for each compute unit, another schedule hides more latency.
constexpr uint64_t kRowsPerUnit = 256;
constexpr uint32_t kMaxTableCopyBytes = 32 << 10;
// The rows of a thread should take no more than this, so that many threads fit.
constexpr uint32_t kRowWords = 32;
constexpr uint32_t kLightSize = 100;         // instructions
constexpr uint32_t kMaxSizeInFlight = 1600;  // of all of a thread's instances
constexpr uint32_t kRunsInFlight = 4;

// A light kernel needs few registers, and so can share its copies among more threads. A heavy one
// has that many only if there is little room for other groups.
constexpr uint32_t kLightGroupSize = 512;
constexpr uint32_t kHeavyGroupSize = 256;
constexpr uint32_t kLeastGroupSize = 128;
constexpr uint32_t kCrowdingBytes = 56 << 10;
constexpr uint32_t kLoneBytes = 112 << 10;
// Multiples of however many fit a compute unit at once.
constexpr uint64_t kLightGroupsPerUnit = 6;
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
  if (held_words_ != 0) tables_ = find_tables(kernel_, profile_);
  ir::walk(kernel_, [&](const ir::Instr& instr) { size_ += instr.op != ir::Op::Const ? 1 : 0; });
}

bool Study::is_light() const { return !profile_.has_loop && size_ <= kLightSize; }

uint64_t Study::bytes_on_chip(const Residence& residence) const {
  uint64_t bytes = 0;
  for (size_t i = 0; i < tallies_.size(); i++) {
    const Room room = residence.rooms[i];
    if (room) bytes += uint64_t{room.length()} * cell_bytes(kernel_, tallies_[i]);
  }
  for (size_t i = 0; i < tables_.size() && residence.has_tables; i++) {
    const ir::Param& param = kernel_.params[tables_[i].slot];
    bytes += uint64_t{tables_[i].width} * param.layout.size
             << (param.rank > 1 ? residence.row_bits : 0);
  }
  return bytes;
}

void Study::place_tables(const Step& step, const Limits& limits, Residence& residence) const {
  uint32_t rows = 1;
  for (const Table& table : tables_)
    rows = std::max(rows, step.operands[kernel_.params[table.slot].binding].shape.extents[1]);
  Residence placed = residence;
  placed.has_tables = !tables_.empty() && leaves_headroom(kernel_, step);
  placed.row_bits = std::bit_width(rows - 1);
  if (bytes_on_chip(placed) <= std::min(kMaxTableCopyBytes, limits.shared_bytes / 2))
    residence = placed;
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
  if (jams(variant)) {
    return std::max(std::bit_floor(kRowWords / held_words_), held_words_ <= kRowWords ? 2U : 1U);
  }
  uint32_t instances = profile_.has_loop ? 1 : kRunsInFlight * profile_.run_length;
  while (instances > 1 && instances * size_ > kMaxSizeInFlight) instances /= 2;
  return instances;
}

uint32_t Study::group_size(uint32_t instances, uint64_t bytes) const {
  const bool is_lean = is_light() || (held_words_ != 0 && instances * held_words_ <= kRowWords);
  if (bytes <= kCrowdingBytes) return is_light() ? kLightGroupSize : kHeavyGroupSize;
  return is_lean ? 2 * kLightGroupSize : kLightGroupSize;
}

std::optional<Variant> Study::choose(const Step& step, const Limits& limits) const {
  if ((tallies_.empty() && held_words_ == 0) || limits.max_group_size < kWarpSize) return {};
  const uint64_t count = step.space.count();
  Residence residence;
  place_tables(step, limits, residence);
  find_rooms(step, limits, residence);
  const bool has_rooms = std::ranges::any_of(residence.rooms, &Room::operator bool);
  const uint64_t bytes = bytes_on_chip(residence);
  // A plane shares more by blocks of instances.
  const bool is_long_line =
      count == step.space.extents[0] && count >= limits.compute_units * kRowsPerUnit;
  if (!has_rooms && (held_words_ == 0 || !is_long_line)) return {};

  Variant variant = choose_map(kernel_, profile_, step, limits);
  const Variant facts = facts_of(kernel_, step);
  variant.rank = profile_.uses_position || !facts.contiguous ? facts.rank : 1;
  variant.aligned = facts.aligned;
  variant.rows_aligned = facts.rows_aligned;
  residence.covered = Strategy::of(variant).covered;

  uint32_t instances = instances_in_flight(variant);
  uint32_t threads = std::min(group_size(instances, bytes), std::bit_floor(limits.max_group_size));
  // Other compilers need not make a kernel fit a larger group than that of a plain map.
  if (!limits.is_nvidia) threads = std::min(threads, group_size_of(LaunchKind::Map, limits));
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
    uint64_t updates = count * held_words_;  // a loop over a table is worth no less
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
