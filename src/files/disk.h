// Reading and writing parts of a file. Failures throw Error.
#pragma once

#include <string>
#include <utility>

#include "files/array.h"

namespace freshet::files {

class Descriptor {
 public:
  explicit Descriptor(int opened);  // throws for what a failed `open` returns
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  ~Descriptor();

  int number() const { return number_; }
  int release() { return std::exchange(number_, -1); }  // the caller closes it

 private:
  int number_;
};

// A regular file, since only its size can show that a header lies.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  int release() { return descriptor_.release(); }
  uint64_t size() const { return size_; }
  uint64_t time_of_change() const { return time_of_change_; }  // in nanoseconds
  // Fewer bytes if the file's size allows no more.
  Bytes read(uint64_t offset, uint64_t count) const;

 private:
  Descriptor descriptor_;
  uint64_t size_;
  uint64_t time_of_change_;
};

// Returns once the bytes are on disk.
void write_durably(int descriptor, uint64_t offset, ByteSpan bytes);

}  // namespace freshet::files
