#include "lang/type.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

namespace freshet::lang {
namespace {

using enum Scalar;

constexpr uint32_t kMaxWidth = 4;

// By Scalar, then by width.
constexpr auto kNumericNames = std::to_array<std::array<std::string_view, kMaxWidth>>({
    {"bool", "bool2", "bool3", "bool4"},
    {"char", "char2", "char3", "char4"},
    {"unsigned char", "uchar2", "uchar3", "uchar4"},
    {"short", "short2", "short3", "short4"},
    {"unsigned short", "ushort2", "ushort3", "ushort4"},
    {"int", "int2", "int3", "int4"},
    {"unsigned int", "uint2", "uint3", "uint4"},
    {"long long", "long2", "long3", "long4"},
    {"unsigned long long", "ulong2", "ulong3", "ulong4"},
    {"float", "float2", "float3", "float4"},
    {"double", "double2", "double3", "double4"},
});

// By kPackings, then by width.
constexpr auto kPackedNames = std::to_array<std::string_view>(
    {"fixed", "fixed2", "fixed3", "fixed4", "shortfixed", "shortfixed2", "shortfixed3",
     "shortfixed4", "half", "half2", "half3", "half4"});
constexpr std::array kPackings = {UChar, UShort, Short};

struct Alias {
  std::string_view name;
  Scalar scalar;
  std::string_view host_name;
};

constexpr auto kAliases = std::to_array<Alias>({
    {"signed char", Char, "signed char"},
    {"long", Long, "long"},
    {"unsigned long", ULong, "unsigned long"},
    {"uchar", UChar, "unsigned char"},
    {"ushort", UShort, "unsigned short"},
    {"uint", UInt, "unsigned int"},
    {"ulong", ULong, "unsigned long"},
    {"wchar_t", kWideChar, "wchar_t"},
    {"char16_t", UShort, "char16_t"},
    {"char32_t", UInt, "char32_t"},
    {"int8_t", Char, "signed char"},
    {"uint8_t", UChar, "unsigned char"},
    {"int16_t", Short, "short"},
    {"uint16_t", UShort, "unsigned short"},
    {"int32_t", Int, "int"},
    {"uint32_t", UInt, "unsigned int"},
    {"int64_t", Long, "long"},
    {"uint64_t", ULong, "unsigned long"},
    {"size_t", ULong, "unsigned long"},
});

Type make_numeric(std::string_view name, Scalar scalar, uint32_t width) {
  return {.kind = Type::Kind::Numeric,
          .name = name,
          .scalar = scalar,
          .width = width,
          .size = size_of(scalar) * width,
          .alignment = size_of(scalar),
          .scalar_count = width,
          .leaf_count = width};
}

struct Builtins {
  Builtins() {
    by_name["void"] = {.kind = Type::Kind::Void, .name = "void"};
    for (size_t scalar = 0; scalar < kNumericNames.size(); ++scalar) {
      for (uint32_t width = 1; width <= kMaxWidth; ++width) {
        const std::string_view name = kNumericNames[scalar][width - 1];
        numeric.push_back(
            &(by_name[name] = make_numeric(name, static_cast<Scalar>(scalar), width)));
      }
    }
    for (const Alias& alias : kAliases)
      by_name[alias.name] = make_numeric(alias.host_name, alias.scalar, 1);
    for (uint32_t i = 0; i < kPackedNames.size(); ++i) {
      Type& type = packed[i] =
          make_numeric(kPackedNames[i], kPackings[i / kMaxWidth], i % kMaxWidth + 1);
      type.packed = std::exchange(type.scalar, Float);
    }
  }

  Type error{.name = "<error>"};
  std::map<std::string_view, Type> by_name;
  std::vector<const Type*> numeric;
  std::array<Type, kPackedNames.size()> packed;
};

// Never destroyed: a program may call its first kernel while it exits.
const Builtins& builtins() {
  static const Builtins& table = *new Builtins;
  return table;
}

uint32_t round_up(uint32_t size, uint32_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

}  // namespace

const Type* error_type() { return &builtins().error; }
const Type* void_type() { return find_builtin_type("void"); }

const Type* numeric_type(Scalar scalar, uint32_t width) {
  return builtins().numeric[static_cast<uint32_t>(scalar) * kMaxWidth + width - 1];
}

const Type* find_builtin_type(std::string_view name) {
  const auto found = builtins().by_name.find(name);
  return found == builtins().by_name.end() ? nullptr : &found->second;
}

std::vector<std::string_view> builtin_type_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, type] : builtins().by_name) names.push_back(name);
  return names;
}

const Type* find_packed_type(std::string_view name) {
  const auto* found = std::ranges::find(builtins().packed, name, &Type::name);
  return found == builtins().packed.end() ? nullptr : found;
}

Type array_of(const Type* element, uint32_t length) {
  return {.kind = Type::Kind::Array,
          .element = element,
          .length = length,
          .size = element->size * length,
          .alignment = element->alignment,
          .scalar_count = element->scalar_count * length,
          .leaf_count = element->leaf_count,
          .depth = element->depth + 1};
}

void add_member(Type& structure, std::string_view name, const Type* type) {
  const Member* last = structure.members.empty() ? nullptr : &structure.members.back();
  const uint32_t offset =
      last == nullptr ? 0 : round_up(last->offset + last->type->size, type->alignment);
  structure.members.push_back({name, type, offset, structure.scalar_count, structure.leaf_count});
  structure.alignment = std::max(structure.alignment, type->alignment);
  structure.size = round_up(offset + type->size, structure.alignment);
  structure.scalar_count += type->scalar_count;
  structure.leaf_count += type->leaf_count;
  structure.depth = std::max(structure.depth, type->depth + 1);
}

bool same_type(const Type* a, const Type* b) {
  if (a->kind != b->kind) return false;
  if (a->is_numeric()) return a->scalar == b->scalar && a->width == b->width;
  if (a->is_array()) return a->length == b->length && same_type(a->element, b->element);
  return a == b;
}

uint32_t rank_of(const Type* type) { return type->is_array() ? 1 + rank_of(type->element) : 0; }

const Type* element_of(const Type* type) {
  return type->is_array() ? element_of(type->element) : type;
}

std::string spell(const Type* type, std::string_view name) {
  const std::string_view element = element_of(type)->name;
  std::string text(element.empty() ? "struct" : element);
  if (!name.empty()) text += fmt::format(" {}", name);
  return text + spell_lengths(type);
}

std::string spell_lengths(const Type* type) {
  std::string text;
  for (; type->is_array(); type = type->element) {
    text += type->length == 0 ? "[]" : fmt::format("[{}]", type->length);
  }
  return text;
}

}  // namespace freshet::lang
