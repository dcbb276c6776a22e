// NumPy's .npy files. A vector's components are the file's last axis.
#pragma once

#include <functional>
#include <string>

#include "files/disk.h"
#include "files/dtype.h"

namespace freshet::files {

struct Elements {
  Shape shape;  // one that a stream can have
  Bytes data;   // dense and row-major; only the slice that was chosen
};

// Says which elements of a stream of this shape to read: whole slices along its slowest axis that
// has more than one.
using ChooseSlice = std::function<Slice(const Shape&)>;

Slice all_elements(const Shape& shape);

// These convert to `element`, as conversion.h says. The data is not touched until the header has
// been checked against that and the size of the file.
Elements read_npy(const InputFile& file, const Dtype& element,
                  const ChooseSlice& choose = all_elements);
Elements read_npy(ByteSpan file, const Dtype& element, const ChooseSlice& choose = all_elements);

// A file is this header, and then its elements as `as_saved` gives them.
std::string npy_header_for(const Dtype& element, Shape shape);
Bytes as_saved(const Dtype& element, Bytes elements);

}  // namespace freshet::files
