// Conversion between NumPy's real number types, which loses nothing but digits that a float has no
// room for.
#pragma once

#include <optional>
#include <string>

#include "files/array.h"

namespace freshet::files {

// Equally spaced numbers, which need no alignment.
template <class Byte>
struct Strided {
  Number number;
  Byte* first;
  size_t stride;
  bool is_big_endian = false;
};

struct Misfit {
  size_t index;
  std::string value;
  bool has_fraction;  // and would fit without it
};

// Stops at the first number that has no counterpart. It writes in the host's byte order, and only
// types that kernels have.
std::optional<Misfit> convert_numbers(const Strided<const std::byte>& from,
                                      const Strided<std::byte>& to, size_t count);

// The first that is not zero.
std::optional<Misfit> find_nonzero(const Strided<const std::byte>& numbers, size_t count);

}  // namespace freshet::files
