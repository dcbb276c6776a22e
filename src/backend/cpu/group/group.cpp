#include "backend/cpu/group/group.h"

#include <cstring>

#include "backend/cpu/group/exchanges.h"
#include "backend/cpu/group/regions.h"

namespace freshet::backend::cpu {
namespace {

// Bits of a variant's strategy.
constexpr uint64_t kAligned = 1;
constexpr uint64_t kLongAxis = 2;

// Tiles are rarely narrower than this, so most turns stay in one row of theirs.
constexpr uint32_t kMaxGroupLanes = 16;

uint32_t lanes_for(const InstructionSet& instructions) {
  return std::min(2 * instructions.vector_bytes / 4, kMaxGroupLanes);
}

}  // namespace

plan::Variant group_variant(const ir::Kernel& kernel, const plan::Shape& space,
                            const InstructionSet& instructions) {
  const bool is_aligned = (kernel.group_size | space.extents[0]) % lanes_for(instructions) == 0;
  const bool is_long = std::ranges::max(space.extents) > INT32_MAX;
  return {.rank = space.spanned_rank(),
          .strategy = (is_aligned ? kAligned : 0) | (is_long ? kLongAxis : 0)};
}

ir::Kernel gang_kernel(const ir::Kernel& kernel, const plan::Variant& variant,
                       const InstructionSet& instructions) {
  const GroupLayout layout{lanes_for(instructions), variant.rank,
                           (variant.strategy & kAligned) != 0, (variant.strategy & kLongAxis) != 0};
  return split_at_barriers(exchange_through_memory(kernel, layout), layout);
}

void run_groups(const ir::Kernel& kernel, const Executable& executable, const plan::Step& step,
                const Team& team, uint64_t work) {
  const uint64_t instances = step.space.count();
  const uint64_t size = kernel.group_size;
  const uint64_t place_offset = round_up(kernel.scalar_bytes, uint64_t{8});
  team.share(divide_up(instances, size), work, [&](Runner& runner, uint64_t first, uint64_t count) {
    std::byte* scalars = runner.scalars.reserve(place_offset + sizeof(GroupPlace));
    std::copy_n(step.scalars, kernel.scalar_bytes, scalars);
    runner.bind(executable, step);
    for (uint64_t group = first; group < first + count; group++) {
      const GroupPlace place{position_of(group * size, step.space.extents),
                             static_cast<uint32_t>(std::min(size, instances - group * size))};
      std::memcpy(scalars + place_offset, &place, sizeof place);
      runner.run_gang(scalars);
    }
  });
}

}  // namespace freshet::backend::cpu
