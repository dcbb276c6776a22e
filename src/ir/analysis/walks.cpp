#include "ir/analysis/walks.h"

#include <algorithm>

#include "ir/analysis/shared_gathers.h"

namespace freshet::ir {
namespace {

constexpr double kLeastRowLength = 8;

}  // namespace

Walk walk_of(const Instr& gather, const Strides& instances, const Strides& trips) {
  const auto keeps_row = [&](const Strides& strides) {
    return std::ranges::all_of(std::span(gather.args).subspan(1),
                               [&](Value index) { return strides[index].is_zero(); });
  };
  const Stride across = instances[gather.args[0]];
  const bool is_beside = keeps_row(instances) && across.kind <= Stride::Kind::Rough &&
                         std::abs(across.step) < kLeastRowLength;
  if (trips[gather.args[0]].is_short() && keeps_row(trips)) {
    return is_beside ? Walk::Other : Walk::Apart;
  }
  return is_beside && !across.is_zero() ? Walk::Abreast : Walk::Other;
}

std::vector<const Instr*> gathers_along_rows(const Kernel& kernel) {
  if (!can_jam(kernel)) return {};
  const std::vector<const Instr*> origins = definitions(kernel);
  const Strides instances = Strides::along(kernel, 0);
  std::vector<const Instr*> gathers;
  walk(kernel, [&](const Instr& instr) {
    const auto loop = instr.op == Op::Loop ? CountedLoop::of(instr, origins) : std::nullopt;
    if (!loop) return;
    const Strides trips = Strides::over_trips(*loop);
    walk(loop->body(), [&](const Instr& inner) {
      if (inner.op == Op::Gather && walk_of(inner, instances, trips) == Walk::Apart) {
        gathers.push_back(&inner);
      }
    });
  });
  return gathers;
}

std::vector<const Instr*> turned_gathers(const Kernel& kernel, uint32_t axis) {
  const Strides across = Strides::along(kernel, 0);
  const Strides down = Strides::along(kernel, axis);
  std::vector<const Instr*> gathers;
  walk(kernel, [&](const Instr& instr) {
    if (instr.op == Op::Gather && down[instr.args[0]].is_unit() &&
        walk_of(instr, across, down) == Walk::Apart) {
      gathers.push_back(&instr);
    }
  });
  return gathers;
}

bool may_turn_as_rows(const Kernel& kernel) {
  bool divides = false;
  std::vector<const Instr*> gathers;
  walk(kernel, [&](const Instr& instr) {
    divides |= instr.op == Op::Div && is_integer(instr.result().type);
    if (instr.op == Op::Gather) gathers.push_back(&instr);
  });
  if (!divides || gathers.empty() || !can_jam(kernel)) return false;
  const Strides across = Strides::along(kernel, 0);
  return std::ranges::any_of(gathers, [&](const Instr* gather) {
    const Stride stride = across[gather->args[0]];
    return stride.kind == Stride::Kind::Scaled || std::abs(stride.step) >= kLeastRowLength ||
           (gather->args.size() > 1 && across[gather->args[1]].is_unit());
  });
}

}  // namespace freshet::ir
