// Telling element types apart while the program runs. Not for programs to use.
#ifndef FRESHET_BROOK_DETAIL_ELEMENT_TYPE_H
#define FRESHET_BROOK_DETAIL_ELEMENT_TYPE_H

#include <type_traits>
#include <typeinfo>

#include "component.h"

namespace brook {
namespace detail {

// The same for equal names, from any library. 0 once the numbers have run out.
FRESHET_API unsigned char struct_number(const char* mangled_name);

template <class Element>
Component element_type(std::false_type /*is_struct*/) {
  return ComponentOf<Element>::get();
}

template <class Element>
Component element_type(std::true_type /*is_struct*/) {
#ifdef __GXX_RTTI
  static const unsigned char number = struct_number(typeid(Element).name());
  return Component{Component::kOpaque, number};
#else
  return Component{Component::kOpaque, 0};
#endif
}

// Its component. A struct has none, and a number of its own in place of the component's size.
template <class Element>
Component element_type() {
  return element_type<Element>(
      std::integral_constant<bool, std::is_class<Element>::value &&
                                       ComponentOf<Element>::get().kind == Component::kOpaque>());
}

// As the `bytes` of a view's Argument. 0 is an unknown type.
constexpr size_t code_of(Component component) { return component.kind | component.bytes << 8U; }

constexpr Component component_with(size_t code) {
  return Component{static_cast<Component::Kind>(code & 255U),
                   static_cast<unsigned char>(code >> 8U)};
}

}  // namespace detail
}  // namespace brook

#endif
