#include "runtime/record/element_types.h"

#include <cxxabi.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

#include "brook/detail/element_type.h"
#include "runtime/process/fork.h"
#include "runtime/streams/elements.h"

namespace freshet::runtime {
namespace {

struct StructNames {
  ForkSafeMutex mutex;
  std::vector<std::string> mangled;  // by number, from 1
};

StructNames& struct_names() {
  static auto& all = *new StructNames;  // outlives static streams
  return all;
}

std::string struct_name(unsigned number) {
  const std::lock_guard lock(struct_names().mutex);
  const std::string& mangled = struct_names().mangled.at(number - 1);
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  return name != nullptr ? name.get() : mangled;
}

}  // namespace

std::string element_name(brook::detail::Component component, uint32_t element_bytes) {
  if (component.kind == brook::detail::Component::kOpaque) {
    return component.bytes != 0 ? struct_name(component.bytes) : "a struct";
  }
  if (component.bytes > sizeof(double)) return "a number wider than a double";
  return type_name(component, std::clamp(element_bytes / component.bytes, 1U, 4U));
}

std::string scalar_name(ir::Type type) { return type_name(component_of(type), 1); }

brook::detail::Component component_of(ir::Type type) {
  using brook::detail::Component;
  return {is_float(type)    ? Component::kReal
          : is_signed(type) ? Component::kSigned
                            : Component::kUnsigned,
          static_cast<unsigned char>(size_of(type))};
}

brook::detail::Component component_in(const ir::Layout& layout) {
  if (layout.is_half) return {brook::detail::Component::kReal, 2};
  const ir::Type first = layout.fields.front().type;
  const bool is_numbers =
      layout.fields.size() <= 4 && layout == ir::Layout::of(first, layout.fields.size());
  return is_numbers ? component_of(first) : brook::detail::Component{};
}

std::optional<ir::Type> number_type(brook::detail::Component component) {
  using enum ir::Type;
  for (const ir::Type type : {F32, F64, I32, U32, I64, U64, I16, U16, I8, U8}) {
    if (code_of(component_of(type)) == code_of(component)) return type;
  }
  return std::nullopt;
}

}  // namespace freshet::runtime

unsigned char brook::detail::struct_number(const char* mangled_name) {
  const std::lock_guard lock(freshet::runtime::struct_names().mutex);
  std::vector<std::string>& names = freshet::runtime::struct_names().mangled;
  const size_t index = std::ranges::find(names, mangled_name) - names.begin();
  if (index == UCHAR_MAX) return 0;
  if (index == names.size()) names.emplace_back(mangled_name);
  return index + 1;
}
