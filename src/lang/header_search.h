// Where the C++ compiler would find a header, short of the system's own folders.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lang/translate.h"

namespace freshet::lang {

struct HeaderPlace {
  std::string path;
  // It may well be another project's C++, which the kernels have no use for.
  bool is_optional;
};

// The paths to try, in order, for `"name"` or `<name>` in the file at `includer`.
std::vector<HeaderPlace> places_of_header(std::string_view delimited, const std::string& includer,
                                          const Options& options);

}  // namespace freshet::lang
