// NumPy's .npy files. A vector's components are the file's last axis.
#pragma once

#include <string>

#include "files/array.h"
#include "files/disk.h"

namespace freshet::files {

// The array has a shape that a stream can have. The data is not touched until the header has been
// checked against `element` and the size of the file.
Array read_npy(const InputFile& file, Element element);

void write_npy(const std::string& path, const Array& array);

}  // namespace freshet::files
