// Asking for an input to be resized, whatever its shape.
#ifndef FRESHET_RESAMPLED_H
#define FRESHET_RESAMPLED_H

#include "../brook/Stream.h"

namespace freshet {
namespace detail {

FRESHET_API brook::detail::View* resampled(brook::detail::View* view);

}  // namespace detail

// The same stream or domain, which any call may stretch or thin as an input: along each axis,
// position i reads element i * in / out, rounded down. No element is copied.
template <class Handle>
Handle resampled(const Handle& input) {
  return brook::stream::adopt(detail::resampled(input.view()));
}

}  // namespace freshet

#endif
