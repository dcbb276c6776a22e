// The language's types and their layout, restated here so that the compiler's are put to the test.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace freshet::test {

enum class Scalar : uint8_t {
  Bool,
  Char,
  UChar,
  Short,
  UShort,
  Int,
  UInt,
  Long,
  ULong,
  Float,
  Double
};
inline constexpr uint32_t kScalarCount = 11;

uint32_t bytes_of(Scalar scalar);
bool is_signed(Scalar scalar);
inline bool is_real(Scalar scalar) { return scalar >= Scalar::Float; }
inline bool is_integer(Scalar scalar) { return scalar != Scalar::Bool && !is_real(scalar); }

struct Numeric {
  Scalar scalar = Scalar::Int;
  uint32_t width = 1;

  std::string name() const;
  bool operator==(const Numeric&) const = default;
};

struct Struct;

struct Type {
  Numeric numeric;  // unless it is a struct
  std::shared_ptr<const Struct> structure;
  std::vector<uint32_t> lengths;  // slowest first; 0 is an axis of a gather

  std::string element_name() const;
};

struct Variable {
  std::string name;
  Type type;
  bool is_writable = false;

  std::string declaration() const;
};

struct Struct {
  std::string name;
  std::vector<Variable> members;
};

struct Field {
  Scalar scalar;
  uint32_t offset;
};

struct Layout {
  std::vector<Field> fields;
  uint32_t size = 0;
  uint32_t alignment = 1;
};

// Of one element, whatever the type's own lengths.
Layout layout_of(const Type& type);

}  // namespace freshet::test
