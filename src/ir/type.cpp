#include "ir/type.h"

#include <array>

namespace freshet::ir {

std::string_view name_of(Type type) {
  static constexpr std::array<std::string_view, 11> kNames = {
      "bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64"};
  return kNames[static_cast<size_t>(type)];
}

Layout Layout::of(Type type, uint32_t count) {
  Layout layout{.size = size_of(type) * count};
  for (uint32_t i = 0; i < count; i++) layout.fields.push_back({type, i * size_of(type)});
  return layout;
}

}  // namespace freshet::ir
