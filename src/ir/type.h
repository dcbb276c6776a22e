// Scalar types, and how stream elements made of them lie in memory.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace freshet::ir {

enum class Type : uint8_t { Bool, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64 };

constexpr bool is_float(Type type) { return type == Type::F32 || type == Type::F64; }
constexpr bool is_integer(Type type) { return type != Type::Bool && !is_float(type); }
constexpr bool is_signed(Type type) {
  return type == Type::I8 || type == Type::I16 || type == Type::I32 || type == Type::I64;
}

constexpr uint32_t size_of(Type type) {
  switch (type) {
    case Type::Bool:
    case Type::I8:
    case Type::U8: return 1;
    case Type::I16:
    case Type::U16: return 2;
    case Type::I32:
    case Type::U32:
    case Type::F32: return 4;
    default: return 8;
  }
}

std::string_view name_of(Type type);

// One scalar of an element. Never Bool: a bool is stored as U8.
struct Field {
  Type type;
  uint32_t offset;

  bool operator==(const Field&) const = default;
};

// A scalar, vector or struct, flattened, with C's offsets and padding.
struct Layout {
  uint32_t size = 0;
  std::vector<Field> fields;
  bool is_half = false;  // or a vector of them, whose bits the fields hold

  static Layout of(Type type, uint32_t count = 1);
  bool operator==(const Layout&) const = default;
};

}  // namespace freshet::ir
