// NumPy's .npy files. A vector's components are the file's last axis.
#pragma once

#include <string>

#include "files/disk.h"
#include "files/dtype.h"

namespace freshet::files {

struct Elements {
  Shape shape;  // one that a stream can have
  Bytes data;   // dense and row-major
};

// These convert to `element`, as conversion.h says. The data is not touched until the header has
// been checked against that and the size of the file.
Elements read_npy(const InputFile& file, const Dtype& element);
Elements read_npy(ByteSpan file, const Dtype& element);

void write_npy(const std::string& path, const Dtype& element, Elements elements);

}  // namespace freshet::files
