// NumPy's .npz files: zip archives of .npy files. They are read by libzip, which is loaded on first
// use. Without it, these throw Error.
#pragma once

#include <optional>
#include <string>

#include "files/array.h"

namespace freshet::files {

// In the file's order, and without ".npy".
std::vector<std::string> list_npz(const std::string& path);

// The whole of one .npy file, once its checksum has been found right. The only one needs no name.
Bytes unpack_npz(const std::string& path, const std::optional<std::string>& name);

}  // namespace freshet::files
