// What the host gets in place of data that a failure has spoiled: NaN for a float, the least value
// for a signed integer, and the greatest for an unsigned one.
#pragma once

#include <span>

#include "brook/detail/component.h"
#include "ir/type.h"

namespace freshet::runtime {

void fill_with_no_data(std::byte* element, const ir::Layout& layout);
// A struct's members are unknown here, so it gets words that are NaN as a float or a double.
void fill_with_no_data(std::span<std::byte> elements, brook::detail::Component component);

}  // namespace freshet::runtime
