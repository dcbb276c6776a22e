#include "runtime/record/resizing.h"

#include <fmt/format.h>

#include <algorithm>

#include "freshet/resampled.h"

namespace freshet::runtime {
namespace {

// Whether the input has a lower rank, and the extents of the space's axes from this one on.
bool has_extents_from(uint32_t axis, const plan::Shape& input, const plan::Shape& space) {
  return input.rank < space.rank &&
         std::equal(input.extents.begin(), input.extents.begin() + input.rank,
                    space.extents.begin() + axis);
}

// As when <w> meets <h, w>: it would be stretched down the columns, but fits a row.
bool is_meant_for_rows(const plan::Shape& input, const plan::Shape& space) {
  return input.count() > 1 && has_extents_from(0, input, space) &&
         !has_extents_from(space.rank - input.rank, input, space);
}

}  // namespace

bool is_resampled(const View& view) {
  return &view != view.stream && static_cast<const Domain&>(view).is_resampled;
}

// Across ranks nothing is thinned: <h * w> meeting <h, w> would lose all but one column.
bool resizes_evenly(const plan::Shape& input, const plan::Shape& space) {
  for (uint32_t axis = 0; axis < input.rank; axis++) {
    const uint32_t from = input.extents[axis];
    const uint32_t to =
        axis + space.rank < input.rank ? 1 : space.extents[axis + space.rank - input.rank];
    if (to % from != 0 && (from % to != 0 || input.rank != space.rank)) return false;
  }
  return !is_meant_for_rows(input, space);
}

std::string cure_for_resize(const plan::Shape& input, const plan::Shape& space) {
  if (is_meant_for_rows(input, space)) {
    return fmt::format("declare it {} to repeat it in every row",
                       describe({input.extents, space.rank}));
  }
  return fmt::format("give it {}, or pass freshet::resampled(stream) to stretch or thin it to fit",
                     input.rank == space.rank ? "extents that divide those or are multiples of them"
                                              : "the same rank");
}

}  // namespace freshet::runtime

brook::detail::View* freshet::detail::resampled(brook::detail::View* view) {
  if (view == nullptr) return nullptr;
  view->stream->retain();
  auto* domain = new runtime::Domain(*view->stream, view->box());
  domain->is_resampled = true;
  return domain;
}
