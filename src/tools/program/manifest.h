// The record of what a cached program was built from.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::tools {

// Differs after any change to a file, and after some that change nothing. Empty if it is absent.
std::string stamp_of(const std::string& path);

// When the file last changed, in nanoseconds on the file system's clock; 0 if it is absent.
int64_t change_time(const std::string& path);

// A manifest is a run of entries. This one says that `path` holds what the file at `model` does
// now, or is absent if that is.
std::string manifest_entry(const std::string& path, const std::string& model);

// Whether every entry is still true. Reads only the files whose stamps have changed.
bool is_current(std::string_view manifest);

std::vector<std::string> paths_in(std::string_view manifest);

}  // namespace freshet::tools
