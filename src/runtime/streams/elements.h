// The kernel language's types for what the host knows of a stream's elements.
#pragma once

#include <string>

#include "brook/detail/component.h"
#include "lang/type.h"

namespace freshet::runtime {

struct Stream;

// The number or vector of this size. Null for a struct or a fixed-point type.
const lang::Type* numeric_type_of(brook::detail::Component component, size_t bytes);

// As a kernel spells so many of these components, which must not be opaque: "float2", "fixed".
std::string type_name(brook::detail::Component component, uint32_t length);

// The same for an element of any kind, in messages.
std::string element_name(brook::detail::Component component, size_t bytes);
std::string element_name(const Stream& stream);

// Whether a transfer may take the bytes of one for the other. Integers may differ in sign, of a
// struct nothing is known, and old programs may do as they please.
bool may_stand_for(brook::detail::Component given, brook::detail::Component wanted);

}  // namespace freshet::runtime
