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

// To kernels. Their char is signed, also where the host's is not.
template <class Scalar>
struct IsSigned : std::integral_constant<bool, std::is_signed<Scalar>::value ||
                                                   std::is_same<const Scalar, const char>::value> {
};

// Also `half`.
template <class Scalar>
struct IsReal : std::is_floating_point<Scalar> {};

template <class Element>
struct ComponentOf {
  typedef typename ScalarOf<Element>::Type Scalar;

  static constexpr Component get() {
    return !std::is_integral<Scalar>::value && !IsReal<Scalar>::value
               ? Component{Component::kOpaque, 0}
               : Component{IsReal<Scalar>::value     ? Component::kReal
                           : IsSigned<Scalar>::value ? Component::kSigned
                                                     : Component::kUnsigned,
                           static_cast<unsigned char>(sizeof(Scalar))};
  }
};

// Notes the component of a stream that has just been created, and returns the stream.
FRESHET_API View* made_of(Component component, View* created);

// BrookGPU's names for these are in brt.hpp.
enum FieldType : int;
class StreamInterface;

}  // namespace detail
}  // namespace brook

#endif
