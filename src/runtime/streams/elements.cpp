#include "runtime/streams/elements.h"

#include "runtime/process/settings.h"
#include "runtime/streams/stream.h"

namespace freshet::runtime {

using brook::detail::Component;

const lang::Type* numeric_type_of(Component component, size_t bytes) {
  using enum lang::Scalar;
  if (component.kind == Component::kReal && component.bytes == 2)
    return lang::find_packed_type(bytes == 2 ? "half" : "half" + std::to_string(bytes / 2));
  for (const lang::Scalar scalar :
       {Char, UChar, Short, UShort, Int, UInt, Long, ULong, Float, Double}) {
    const Component::Kind kind = is_real(scalar)     ? Component::kReal
                                 : is_signed(scalar) ? Component::kSigned
                                                     : Component::kUnsigned;
    if (kind == component.kind && size_of(scalar) == component.bytes) {
      return lang::numeric_type(scalar, bytes / component.bytes);
    }
  }
  return nullptr;
}

std::string type_name(Component component, uint32_t length) {
  if (component.kind != Component::kFixed) {
    return std::string(numeric_type_of(component, size_t{length} * component.bytes)->name);
  }
  return (component.bytes == 1 ? "fixed" : "shortfixed") +
         (length > 1 ? std::to_string(length) : "");
}

std::string element_name(Component component, size_t bytes) {
  const bool has_name = component.kind == Component::kFixed ||
                        (component.kind != Component::kOpaque && numeric_type_of(component, bytes));
  return has_name ? type_name(component, bytes / component.bytes)
                  : "elements of " + std::to_string(bytes) + " bytes";
}

std::string element_name(const Stream& stream) {
  return element_name(stream.component, stream.element_bytes);
}

bool may_stand_for(Component given, Component wanted) {
  return (given.bytes == wanted.bytes &&
          (given.kind == Component::kReal) == (wanted.kind == Component::kReal)) ||
         given.kind == Component::kOpaque || wanted.kind == Component::kOpaque || has_old_habits;
}

}  // namespace freshet::runtime

brook::detail::View* brook::detail::made_of(Component component, View* created) {
  created->stream->component = component;
  return created;
}
