// The header of a NumPy .npy file, of format versions 1 to 3.
#pragma once

#include <string>

#include "files/dtype.h"

namespace freshet::files {

// A longer header describes records with over ten thousand fields, or nothing.
inline constexpr size_t kMaxNpyHeaderBytes = 1 << 18;

struct NpyHeader {
  Dtype type;  // with no shape of its own
  bool is_fortran_order = false;
  Shape shape;
  uint64_t data_offset = 0;
  uint64_t data_bytes = 0;
};

// A pure function of the file's first kMaxNpyHeaderBytes, or of all of a shorter file. Whatever
// they are, it returns or throws Error.
NpyHeader parse_npy_header(ByteSpan start);

// All that precedes row-major, little-endian data, in the oldest version that can say it. The
// type's own shape does not count.
std::string make_npy_header(const Dtype& type, const Shape& shape);

}  // namespace freshet::files
