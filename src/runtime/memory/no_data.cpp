#include "runtime/memory/no_data.h"

#include <bit>

namespace freshet::runtime {

using brook::detail::Component;

static_assert(std::endian::native == std::endian::little);

void fill_with_no_data(std::byte* element, const ir::Layout& layout) {
  for (const auto [type, offset] : layout.fields) {
    const Component::Kind kind = is_float(type) || layout.is_half ? Component::kReal
                                 : is_signed(type)                ? Component::kSigned
                                                                  : Component::kUnsigned;
    fill_with_no_data({element + offset, size_of(type)},
                      {kind, static_cast<unsigned char>(size_of(type))});
  }
}

void fill_with_no_data(std::span<std::byte> elements, Component component) {
  const bool is_struct = component.kind == Component::kOpaque;
  const size_t width = is_struct ? sizeof(float) : component.bytes;
  const std::byte low{component.kind == Component::kSigned ? uint8_t{0} : uint8_t{0xff}};
  const bool has_sign =
      is_struct || component.kind == Component::kReal || component.kind == Component::kSigned;
  const std::byte top = has_sign ? low ^ std::byte{0x80} : low;
  for (size_t at = 0; at < elements.size(); at++) {
    elements[at] = at % width == width - 1 ? top : low;
  }
}

}  // namespace freshet::runtime
