// Reading parts of a file, and replacing a file whole. Failures throw Error.
#pragma once

#include <initializer_list>
#include <string>

#include "files/array.h"

namespace freshet::files {

class Descriptor {
 public:
  explicit Descriptor(int opened);  // throws for what a failed `open` returns
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

// A regular file, since only its size can show that a header lies.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  uint64_t size() const { return size_; }
  // Fewer bytes if the file's size allows no more.
  Bytes read(uint64_t offset, uint64_t count) const;

 private:
  Descriptor descriptor_;
  uint64_t size_;
};

// Readers see the old file until the new one is wholly on disk: see support/draft.h.
void save_parts(const std::string& path, std::initializer_list<ByteSpan> parts);

}  // namespace freshet::files
