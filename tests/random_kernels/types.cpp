#include "types.h"

#include <algorithm>

namespace freshet::test {
namespace {

struct ScalarInfo {
  const char* name;
  uint32_t bytes;
  bool is_signed;
};

constexpr ScalarInfo kScalars[kScalarCount] = {
    {"bool", 1, false},   {"char", 1, true},  {"uchar", 1, false}, {"short", 2, true},
    {"ushort", 2, false}, {"int", 4, true},   {"uint", 4, false},  {"long", 8, true},
    {"ulong", 8, false},  {"float", 4, true}, {"double", 8, true}};

const ScalarInfo& info(Scalar scalar) { return kScalars[static_cast<size_t>(scalar)]; }

void align(Layout& layout, uint32_t alignment) {
  layout.alignment = std::max(layout.alignment, alignment);
  layout.size = (layout.size + alignment - 1) / alignment * alignment;
}

void append(Layout& layout, const Layout& part, uint32_t count) {
  align(layout, part.alignment);
  for (uint32_t i = 0; i < count; i++, layout.size += part.size) {
    for (const Field& field : part.fields) {
      layout.fields.push_back({field.scalar, layout.size + field.offset});
    }
  }
}

}  // namespace

uint32_t bytes_of(Scalar scalar) { return info(scalar).bytes; }

bool is_signed(Scalar scalar) { return info(scalar).is_signed; }

std::string Numeric::name() const {
  return info(scalar).name + (width > 1 ? std::to_string(width) : "");
}

std::string Type::element_name() const { return structure ? structure->name : numeric.name(); }

std::string Variable::declaration() const {
  std::string text = type.element_name() + " " + name;
  for (const uint32_t length : type.lengths) {
    text += "[" + (length > 0 ? std::to_string(length) : "") + "]";
  }
  return text;
}

Layout layout_of(const Type& type) {
  Layout layout;
  if (!type.structure) {
    const auto [scalar, width] = type.numeric;
    append(layout, {{{scalar, 0}}, bytes_of(scalar), bytes_of(scalar)}, width);
    return layout;
  }
  for (const Variable& member : type.structure->members) {
    uint32_t count = 1;
    for (const uint32_t length : member.type.lengths) count *= length;
    append(layout, layout_of(member.type), count);
  }
  align(layout, layout.alignment);
  return layout;
}

}  // namespace freshet::test
