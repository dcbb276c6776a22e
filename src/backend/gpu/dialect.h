// All that CUDA C++ and OpenCL C spell differently. Patterns take their operands as {0}, {1}...
#pragma once

#include <array>
#include <string_view>

#include "backend/gpu/driver.h"

namespace freshet::backend::gpu {

struct Dialect {
  std::string_view prelude;       // defines the types that the languages name differently
  std::string_view doubles;       // enables them
  std::string_view wide_atomics;  // likewise
  std::string_view halves;        // defines `to_half` and `from_half`
  std::string_view entry;         // (group size, name, resident groups)
  std::string_view opening;       // its first statement

  // Address spaces.
  std::string_view global;
  std::string_view constant_buffer;
  std::string_view uniform_table;
  std::string_view varying_table;
  std::string_view shared;
  std::string_view shared_pointer;
  std::string_view restrict;
  bool has_volatile_vectors;  // otherwise they take inline PTX
  bool passes_offsets;        // a buffer is a pointer and an offset

  std::string_view thread_id;
  std::string_view group_id;     // (axis letter, axis number)
  std::string_view group_count;  // likewise
  std::string_view vector;       // (length, words)
  std::string_view barrier;
  std::string_view fence;
  std::string_view ballot;  // (result, condition), on a device that reports a shuffle width

  // Pairs are for 32 bits and for 64.
  std::array<std::string_view, 2> atomic_prefix;
  std::array<std::string_view, 8> atomics;  // by ir::Atomic
  std::array<bool, 2> adds_floats;          // atomically, in global memory at least
  bool has_float_add_call;                  // otherwise that takes inline PTX
  std::array<std::string_view, 2> popcount;
  std::array<std::string_view, 2> clz;
  std::array<std::string_view, 2> wide_mul_hi;  // unsigned and signed

  std::string_view f32_of_bits;
  std::string_view bits_of_f32;
  std::string_view f64_of_bits;
  std::string_view bits_of_f64;
  std::string_view f32_suffix;   // of a library function
  std::string_view fast_prefix;  // of its approximation, unless a compiler flag brings that
  std::string_view f32_to_word;  // ("int" or "uint", value), saturating; may be empty
  // Defines `exact_divide` and `exact_sqrt`, if the device's own are not correctly rounded.
  std::string_view exact_division;
  bool orders_zeros;             // fmin and fmax put -0 before +0
  bool jumps_past_declarations;  // a goto may, as in C
  bool is_nvidia;                // takes inline PTX, and its fence reaches the whole device
  // PoCL's `ceil` of what its compiler knows to be NaN folds to an undefined value.
  bool hides_non_finite;
  bool resumes;  // the thread's code returns at each barrier, and is called again
};

Dialect dialect_of(Language language, const schedule::Limits& limits);
// For kernels that start early: see driver.h.
Dialect early_dialect(const schedule::Limits& limits);
// For kernels with barriers on PoCL: see pocl.h.
Dialect resuming_dialect(const schedule::Limits& limits);

}  // namespace freshet::backend::gpu
