// What a stream remembers of its element's type, for the operations that take untyped handles.
#ifndef FRESHET_BROOK_DETAIL_COMPONENT_H
#define FRESHET_BROOK_DETAIL_COMPONENT_H

#include <type_traits>

#include "../VectorDataType.h"
#include "runtime.h"

namespace brook {
namespace detail {

// The scalar that a number or a vector is made of. Structs are opaque.
struct Component {
  enum Kind : unsigned char { kOpaque, kSigned, kUnsigned, kReal, kFixed };

  Kind kind;
  unsigned char bytes;
};

template <class Element>
struct ComponentOf {
  static constexpr Component get() {
    return !std::is_arithmetic<Element>::value ? Component{Component::kOpaque, 0}
           : std::is_floating_point<Element>::value
               ? Component{Component::kReal, static_cast<unsigned char>(sizeof(Element))}
               : Component{
                     std::is_signed<Element>::value ? Component::kSigned : Component::kUnsigned,
                     static_cast<unsigned char>(sizeof(Element))};
  }
};

template <class Element, unsigned Length>
struct ComponentOf<Vector<Element, Length>> : ComponentOf<Element> {};

// Notes the component of a stream that has just been created, and returns the stream.
FRESHET_API View* made_of(Component component, View* created);

// BrookGPU's names for these are in brt.hpp.
enum FieldType : int;
class StreamInterface;

}  // namespace detail
}  // namespace brook

#endif
