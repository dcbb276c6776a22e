// Names for the element types that the host's code declares (brook/detail/element_type.h).
#pragma once

#include <optional>
#include <string>

#include "brook/detail/component.h"
#include "ir/type.h"

namespace freshet::runtime {

// For messages: "float2", "Particle".
std::string element_name(brook::detail::Component component, uint32_t element_bytes);

std::string scalar_name(ir::Type type);

brook::detail::Component component_of(ir::Type type);
// Opaque, unless it lies in memory as a number or a vector does.
brook::detail::Component component_in(const ir::Layout& layout);
// None for a struct, a half or a fixed-point type.
std::optional<ir::Type> number_type(brook::detail::Component component);

}  // namespace freshet::runtime
