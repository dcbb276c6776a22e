#include "runtime/record/region.h"

#include <fmt/format.h>

#include <algorithm>

namespace freshet::runtime {
namespace {

using ir::Role;

bool is_positional(const ir::Param& param) {
  return param.role == Role::Input || param.role == Role::Output;
}

// A kernel that only gathers and scatters ties no element to an instance, so its region may be
// larger than its first output.
ir::Box box_of(const brook::detail::Region& region, const plan::Shape& space, bool is_bounded) {
  ir::Box box{.shape = space};
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
    const uint64_t origin = region.origin[axis];
    const uint64_t end =
        region.extents[axis] != 0 ? origin + region.extents[axis] : uint64_t{space.extents[axis]};
    const uint64_t limit = is_bounded ? space.extents[axis] : INT32_MAX;
    if (origin >= end || end > limit || __builtin_mul_overflow(count, end - origin, &count)) {
      throw BadCall(brook::BR_ERROR_INVALID_PARAMATER,
                    fmt::format("its domainOffset and domainSize run from {} to {} along {}, which "
                                "is empty or not within 0 to {}",
                                origin, end, kAxisNames[axis], limit));
    }
    box.origin[axis] = origin;
    box.shape.extents[axis] = end - origin;
    if (end > 1) box.shape.rank = std::max(box.shape.rank, axis + 1);
  }
  return box;
}

}  // namespace

RegionCall::RegionCall(const brook::detail::Region& region, Kernel& kernel, Arguments arguments,
                       const plan::Shape& space)
    : arguments_(arguments.begin(), arguments.end()) {
  if (kernel.routine().reduces) {
    throw BadCall(brook::BR_ERROR_NOT_SUPPORTED,
                  "a reduction takes no domainOffset or domainSize; give it a domain of its input");
  }
  box_ = box_of(region, space, std::ranges::any_of(kernel.lowered().params, is_positional));
  confinement_ = {box_.origin, space.extents};
  std::vector<ir::Resize> resizes;
  find_resizes(kernel, arguments, space, resizes);
  kernel_ = &kernel.confined(resizes);
  for (size_t i = 0; i < arguments.size(); i++) {
    if (is_positional(kernel_->lowered().params[i])) {
      arguments_[i].view = &narrowed(*arguments[i].view);
    }
  }
  arguments_.push_back({nullptr, &confinement_, sizeof confinement_});
}

View& RegionCall::narrowed(const View& view) {
  ir::Box box = view.box();
  box.shape.extents = box_.shape.extents;
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) box.origin[axis] += box_.origin[axis];
  return domains_.emplace_back(*view.stream, box);
}

}  // namespace freshet::runtime
