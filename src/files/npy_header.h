// The header of a NumPy .npy file, of format versions 1 to 3.
#pragma once

#include <string>

#include "files/array.h"

namespace freshet::files {

// A longer header describes records with thousands of fields, or nothing.
inline constexpr size_t kMaxNpyHeaderBytes = 1 << 17;

struct NpyHeader {
  Number number;
  bool is_big_endian = false;
  bool is_fortran_order = false;
  Shape shape;
  uint64_t data_offset = 0;
  uint64_t data_bytes = 0;
};

// A pure function of the file's first kMaxNpyHeaderBytes, or of all of a shorter file. Whatever
// they are, it returns or throws Error.
NpyHeader parse_npy_header(ByteSpan start);

// All that precedes row-major, little-endian data.
std::string make_npy_header(Number number, const Shape& shape);

// As Python spells them: "float32", "(3, 4)".
std::string describe(Number number);
std::string describe(const Shape& shape);

}  // namespace freshet::files
