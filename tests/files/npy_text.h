// The bytes of .npy files, written out by hand.
#pragma once

#include <fmt/format.h>

#include "folder.h"

namespace freshet::test {

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

inline std::string with_header(const std::string& dictionary, char version = 1) {
  const std::string length = bytes_of<uint32_t>({static_cast<uint32_t>(dictionary.size())});
  return std::string("\x93NUMPY") + version + '\0' + length.substr(0, version == 1 ? 2 : 4) +
         dictionary;
}

// A list of fields takes no quotes.
inline std::string header(const std::string& type, const std::string& shape,
                          const char* fortran = "False", char version = 1) {
  return with_header(fmt::format("{{'descr': {0}{1}{0}, 'fortran_order': {2}, 'shape': {3}, }}  \n",
                                 type.starts_with('[') ? "" : "'", type, fortran, shape),
                     version);
}

template <class T>
std::string npy_of(const char* type, const std::vector<T>& values) {
  return header(type, fmt::format("({},)", values.size())) + bytes_of(values);
}

class NpyFolder : public Folder {
 protected:
  template <class T = float>
  testing::AssertionResult refuses(const std::string& file, std::string_view cause) {
    return fails_with(cause, [&] { load_npy<T>(file_of(file)); });
  }

  template <class T>
  testing::AssertionResult loads(const std::string& file, const std::vector<T>& values) {
    return holds(load_npy<T>(file_of(file)), values);
  }
};

}  // namespace freshet::test
