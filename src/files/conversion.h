// From a file's elements to a stream's.
#pragma once

#include "files/dtype.h"

namespace freshet::files {

// Whether each complex number becomes a pair of numbers, which are the last axis of `to`.
bool splits_complex(const Dtype& from, const Dtype& to);

// Fields are matched by name, and those that `to` lacks are left out. Padding becomes zeros.
class Conversion {
 public:
  // Throws Error unless each number of `to` has a counterpart.
  Conversion(const Dtype& from, const Dtype& to);

  // Of some elements of an array. Throws Error, which names the element by its place in `shape`, if
  // more than rounding would change a value.
  Bytes apply(Bytes data, const Shape& shape, Slice slice) const;

 private:
  // One real number of an element.
  struct Move {
    Number from;
    bool is_big_endian;
    uint64_t from_offset;
    Number to;
    uint64_t to_offset;
    bool is_dropped;    // an imaginary part, which must be zero
    std::string field;  // its path within the element: "position[1]"
  };

  void match(const Dtype& from, const Dtype& to, uint64_t from_offset, uint64_t to_offset,
             const std::string& field);
  void match_fields(const Dtype& from, const Dtype& to, uint64_t from_offset, uint64_t to_offset,
                    const std::string& field);
  bool changes_nothing() const;

  uint64_t from_bytes_;
  uint64_t to_bytes_;
  std::vector<Move> moves_;
};

}  // namespace freshet::files
