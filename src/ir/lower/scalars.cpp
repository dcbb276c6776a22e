#include "ir/lower/scalars.h"

#include <array>

namespace freshet::ir::lowering {
namespace {

void split(const lang::Type* type, uint32_t offset, uint32_t leaf, std::vector<ScalarPart>& parts) {
  for (uint32_t i = 0; i < type->width; ++i) {
    const Type stored = stored_type(type_of(type->packed.value_or(type->scalar)));
    parts.push_back({type_of(type->scalar), stored, offset + i * size_of(stored), leaf + i});
  }
  for (const lang::Member& member : type->members) {
    split(member.type, offset + member.offset, leaf + member.first_leaf, parts);
  }
  for (uint32_t i = 0; i < type->length; ++i)
    split(type->element, offset + i * type->element->size, leaf, parts);
}

}  // namespace

Type type_of(lang::Scalar scalar) {
  using enum Type;
  static constexpr std::array kTypes = {Bool, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64};
  return kTypes[static_cast<size_t>(scalar)];
}

std::vector<ScalarPart> scalars_of(const lang::Type* type) {
  std::vector<ScalarPart> parts;
  parts.reserve(type->scalar_count);
  split(type, 0, 0, parts);
  return parts;
}

Layout layout_of(const lang::Type* type) {
  Layout layout{.size = type->size, .is_half = type->is_half()};
  for (const ScalarPart& part : scalars_of(type))
    layout.fields.push_back({part.stored, part.offset});
  return layout;
}

}  // namespace freshet::ir::lowering
