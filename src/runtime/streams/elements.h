// The kernel language's types for what the host knows of a stream's elements.
#pragma once

#include <string>

#include "brook/detail/component.h"
#include "lang/type.h"

namespace freshet::runtime {

// The number or vector of this size. Null for a struct or a fixed-point type.
const lang::Type* numeric_type_of(brook::detail::Component component, size_t bytes);

// As a kernel spells so many of these components, which must not be opaque: "float2", "fixed".
std::string type_name(brook::detail::Component component, uint32_t length);

}  // namespace freshet::runtime
