// The types of the kernel language, with C's layout.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lang/scalar.h"

namespace freshet::lang {

struct Type;

struct Member {
  std::string_view name;
  const Type* type;
  uint32_t offset = 0;  // in bytes
  uint32_t first_scalar = 0;
  uint32_t first_leaf = 0;
};

struct Enumerator {
  std::string_view name;
  int64_t value;
};

struct Type {
  // Error is the type of what has already been reported, and of what depends on a placeholder.
  enum class Kind : uint8_t { Error, Void, Numeric, Struct, Array };

  Kind kind = Kind::Error;
  std::string_view name;  // as host code spells it; none for an Array

  Scalar scalar = Scalar::Int;  // Numeric
  uint32_t width = 0;           // Numeric: 1 for a scalar, up to 4 for a vector
  // Of a type that is Float but for how streams store it. A fixed-point number is a fraction of the
  // largest UChar or UShort, and a half has its bits in a Short.
  std::optional<Scalar> packed;
  bool is_placeholder = false;  // Error: stands for a type parameter, while no type is given

  std::string_view tag;                 // Struct, or an enum
  std::vector<Member> members;          // Struct
  std::vector<Enumerator> enumerators;  // Numeric: of an enum

  const Type* element = nullptr;  // Array
  uint32_t length = 0;            // Array; 0 for an axis of a gather or scatter

  uint32_t size = 0;
  uint32_t alignment = 1;
  uint32_t scalar_count = 0;
  uint32_t leaf_count = 0;  // the scalars there would be if every array had one element
  uint32_t depth = 0;       // of structs and arrays within each other

  bool is_error() const { return kind == Kind::Error; }
  bool is_void() const { return kind == Kind::Void; }
  bool is_numeric() const { return kind == Kind::Numeric; }
  bool is_struct() const { return kind == Kind::Struct; }
  bool is_array() const { return kind == Kind::Array; }
  bool is_scalar() const { return width == 1; }
  bool is_vector() const { return width > 1; }
  bool is_half() const { return packed == Scalar::Short; }
  bool is_integer() const { return is_scalar() && !is_real(scalar); }
};

const Type* error_type();
const Type* void_type();
const Type* numeric_type(Scalar scalar, uint32_t width = 1);

// A type that needs no declaration, by its name or C spelling: "float4", "unsigned long long".
const Type* find_builtin_type(std::string_view name);
std::vector<std::string_view> builtin_type_names();
// "half", "fixed4", "shortfixed". A program's own use of such a name comes first.
const Type* find_packed_type(std::string_view name);

Type array_of(const Type* element, uint32_t length);
// Lays out the member after those that the struct has.
void add_member(Type& structure, std::string_view name, const Type* type);

// Types that host code spells differently, such as wchar_t and int, may be the same here.
bool same_type(const Type* a, const Type* b);

// How many arrays are nested at the top of a type, and what they hold.
uint32_t rank_of(const Type* type);
const Type* element_of(const Type* type);

// "float4", "int[3][2]", or with a name "int name[3][2]".
std::string spell(const Type* type, std::string_view name = {});
// "[3][2]", or nothing.
std::string spell_lengths(const Type* type);

}  // namespace freshet::lang
