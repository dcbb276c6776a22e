// How an element lies in memory or in a file: NumPy's data type.
#pragma once

#include <string>
#include <vector>

#include "files/array.h"

namespace freshet::files {

inline constexpr char kRecord = 'R';  // a Number's kind, beside NumPy's own

// A number or a record, or an array of them, which may be a field of a record itself.
struct Dtype {
  Number item;  // a record's bytes include its padding
  Shape shape;
  bool is_big_endian = false;
  std::vector<Dtype> fields;

  std::string name;  // these two place a field in its record
  uint64_t offset = 0;

  bool is_record() const { return item.kind == kRecord; }
  bool is_number() const;
  uint64_t bytes() const;
  bool operator==(const Dtype&) const = default;
};

// Whether NumPy has such a type.
bool is_known(Number item);

// Of an array of such items. Throws Error if that is absurd.
uint64_t bytes_of(uint64_t item_bytes, const Shape& shape);

// As Python spells them: "float32", "(3, 4)". What is no number has a name such as "strings".
std::string describe(Number item);
std::string describe(const Shape& shape);

// Text from a file, in quotes and fit for a message.
std::string excerpt(std::string_view text);

}  // namespace freshet::files
