// BrookGPU's description of an element: a list of numbers and vectors, laid end to end.
#ifndef FRESHET_BROOK_DETAIL_FIELDS_H
#define FRESHET_BROOK_DETAIL_FIELDS_H

#include "component.h"

namespace brook {
namespace detail {

enum FieldType : int { kNoField = 0 };  // ends a list

constexpr FieldType field_type(Component component, unsigned length) {
  return static_cast<FieldType>(component.kind << 8 | component.bytes << 4 | length);
}

constexpr Component component_of(FieldType field) {
  return Component{static_cast<Component::Kind>(field >> 8),
                   static_cast<unsigned char>(field >> 4 & 15)};
}

constexpr unsigned length_of(FieldType field) { return field & 15; }

// A list that lasts as long as the process. A struct is described only by its size, as floats if
// they fill it and otherwise as bytes.
FRESHET_API const FieldType* fields_of(Component component, size_t element_bytes);

// The extents come slowest first, and end at -1.
FRESHET_API View* create_with_fields(const FieldType* fields, const long long* extents);

// What `->` gives on a handle. It is the handle's view under another name, and is never
// constructed.
class FRESHET_API StreamInterface {
 public:
  StreamInterface(const StreamInterface&) = delete;

  unsigned getDimension() const;
  // Slowest first. The array lasts as long as the process.
  const unsigned* getExtents() const;
  unsigned getFieldCount() const;
  FieldType getIndexedFieldType(unsigned index) const;
};

}  // namespace detail
}  // namespace brook

#endif
