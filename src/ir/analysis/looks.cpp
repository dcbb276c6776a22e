#include "ir/analysis/looks.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "ir/part.h"

namespace freshet::ir {
namespace {

using Guards = Accesses::Guards;

constexpr size_t kMaxLookingGathers = 512;
constexpr int64_t kMaxChoices = 9;  // of neighbours, for a gather whose index picks one
// Tiles reach past the edge, and their positions must fit an I32 there too.
constexpr uint32_t kMaxStencilExtent = (1U << 31) - (1U << 20);
constexpr Interval kNear{-kMaxLookDistance, kMaxLookDistance};

uint64_t operand_bit(const Kernel& kernel, const Instr& gather) {
  const uint32_t operand = kernel.params[gather.slot].binding;
  return operand < 64 ? uint64_t{1} << operand : 0;
}

// The same place on a ring, by the shorter way.
int64_t shortest(int64_t offset, int64_t ring) {
  return offset - floor_quotient(offset + ring / 2, ring) * ring;
}

std::optional<Look> look_of(const AccessMap& map, int64_t most_choices) {
  Look look;
  int64_t choices = 1;
  for (uint32_t axis = 0; axis < kMaxStencilRank; axis++) {
    const Subscript& subscript = map.subscripts[axis];
    if (!subscript.is_shift_along(axis)) return std::nullopt;
    Interval steps = subscript.spread();
    Border border = subscript.border;
    const bool may_wrap = border == Border::None || border == Border::Wrap;
    if (steps.is_single() && may_wrap && !kNear.contains(steps)) {
      steps = Interval::of(shortest(steps.low, map.operand[axis]));
      border = Border::Wrap;
    }
    if (!kNear.contains(steps) || (choices *= steps.count()) > most_choices) return std::nullopt;
    if (steps == Interval{}) continue;
    look.axes[axis] = {static_cast<int8_t>(steps.low), static_cast<int8_t>(steps.high), border};
  }
  return look;
}

// From the map of the line before it was factored.
std::optional<Look> carrying_look_of(const Subscript& line, const Extents& space) {
  if (!line.is_shift_along(0) || !line.is_exact() || line.border > Border::Wrap)
    return std::nullopt;
  int64_t rest = line.offsets.low;
  if (line.border == Border::Wrap) rest = shortest(rest, Shape{space}.count());
  Look look{.carries = true};
  for (uint32_t axis = 0; axis < kMaxStencilRank && space[axis] > 1; axis++) {
    const bool is_slowest = space[axis + 1] == 1;
    const int64_t step = is_slowest ? rest : shortest(rest, space[axis]);
    const int64_t carry = axis > 0 ? 1 : 0;
    if (std::abs(step) + carry > kMaxLookDistance) return std::nullopt;
    look.axes[axis] = {static_cast<int8_t>(step), static_cast<int8_t>(step),
                       is_slowest ? line.border : Border::None};
    rest = (rest - step) / space[axis];
  }
  return look;
}

bool meets_edge(const Look& look) {
  return std::ranges::any_of(look.axes,
                             [](Look::Steps steps) { return steps.border != Border::None; });
}

std::optional<Look> find_look(const Kernel& kernel, const Accesses& accesses, size_t gather,
                              const CallFacts& call, Guards guards, ScalarSet& rests_on) {
  if (guards == Guards::Ignored) {
    if (auto look = look_of(accesses.map_of(gather, call, guards, rests_on), 1)) {
      if (!meets_edge(*look) || !accesses.is_guarded(gather)) return look;
      // A guard that keeps it off the edges spares a sweep the clamp.
      ScalarSet more = rests_on;
      const auto inner = look_of(accesses.map_of(gather, call, Guards::Heeded, more), 1);
      if (!inner || meets_edge(*inner) ||
          (more & ~rests_on & ~sizes_among_scalars(kernel, call)) != 0) {
        return look;
      }
      rests_on = more;
      return inner;
    }
  }
  const AccessMap map = accesses.map_of(gather, call, Guards::Heeded, rests_on);
  if (auto look = look_of(map, call.is_flat ? 1 : kMaxChoices); look || !call.is_flat) return look;
  const CallFacts line{
      {static_cast<uint32_t>(Shape{call.space}.count()), 1, 1, 1}, call.operands, call.scalars};
  return carrying_look_of(accesses.map_of(gather, line, Guards::Heeded, rests_on).subscripts[0],
                          call.space);
}

// A step of about a row's length, as in a[i + n - 1], shows that length.
void add_row_length(int64_t offset, int64_t length, std::vector<int64_t>& strides) {
  const int64_t distance = std::abs(shortest(offset, length));
  for (int64_t miss = 0; miss <= kMaxLookDistance && distance - miss > kMaxLookDistance; miss++) {
    for (const int64_t stride : {distance - miss, distance + miss}) {
      if (length % stride == 0) return strides.push_back(stride);
    }
  }
}

}  // namespace

ScalarSet sizes_among_scalars(const Kernel& kernel, const CallFacts& call) {
  std::vector<int64_t> extents(call.space.begin(), call.space.end());
  for (const Param& param : kernel.params) {
    if (!describes_part(param) || call.scalars == nullptr) continue;
    PartScalar part{};
    std::memcpy(&part, call.scalars + param.binding, sizeof part);
    extents.push_back(part.extent);
  }
  ScalarSet sizes = 0;
  for (uint32_t slot = 0; slot < std::min<size_t>(kernel.params.size(), 63); slot++) {
    const Param& param = kernel.params[slot];
    const auto is_size = [&](Field field) {
      if (call.scalars == nullptr || size_of(field.type) != sizeof(int32_t)) return false;
      int32_t value = 0;
      std::memcpy(&value, call.scalars + param.binding + field.offset, sizeof value);
      return std::ranges::any_of(extents, [&](int64_t extent) {
        return extent > 1 && extent - value >= 0 && extent - value <= 2;
      });
    };
    if (param.role == Role::Scalar &&
        (describes_part(param) || std::ranges::all_of(param.layout.fields, is_size))) {
      sizes |= scalar_bit(slot);
    }
  }
  return sizes;
}

Looks find_looks(const Kernel& kernel, const Accesses& accesses, const CallFacts& call,
                 uint64_t candidates, Guards guards, ScalarSet& rests_on) {
  Looks looks(accesses.gather_count());
  if (kernel.reduction || looks.size() > kMaxLookingGathers || call.space[kMaxStencilRank] > 1 ||
      std::ranges::max(call.space) > kMaxStencilExtent) {
    return looks;
  }
  for (size_t i = 0; i < looks.size(); i++) {
    const uint64_t bit = operand_bit(kernel, accesses.gather(i));
    if ((candidates & bit) != 0) looks[i] = find_look(kernel, accesses, i, call, guards, rests_on);
    if (!looks[i]) candidates &= ~bit;
  }
  for (size_t i = 0; i < looks.size(); i++) {
    if ((candidates & operand_bit(kernel, accesses.gather(i))) == 0) looks[i].reset();
  }
  return looks;
}

Shape find_factors(const Kernel& kernel, const Accesses& accesses, const CallFacts& call,
                   uint64_t candidates, ScalarSet& rests_on) {
  Shape factors{call.space};
  const int64_t length = call.space[0];
  if (length > kMaxStencilExtent || accesses.gather_count() > kMaxLookingGathers) return factors;
  std::vector<int64_t> strides = accesses.divisors(call, rests_on);
  for (size_t i = 0; i < accesses.gather_count(); i++) {
    if ((candidates & operand_bit(kernel, accesses.gather(i))) == 0) continue;
    const Subscript line = accesses.map_of(i, call, Guards::Ignored, rests_on).subscripts[0];
    if (line.is_shift_along(0) && line.is_exact())
      add_row_length(line.offsets.low, length, strides);
  }
  std::ranges::sort(strides);
  // Each axis is longer than a look, so that an offset is made up in one way only.
  int64_t faster = 1;
  for (const int64_t stride : strides) {
    if (factors.rank == kMaxStencilRank || stride == length || length % stride != 0) continue;
    if (stride % faster != 0 || stride / faster <= kMaxLookDistance) continue;
    factors.extents[factors.rank - 1] = stride / faster;
    factors.extents[factors.rank++] = length / stride;
    faster = stride;
  }
  return factors;
}

}  // namespace freshet::ir
