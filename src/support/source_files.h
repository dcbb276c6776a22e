// Keeping outputs off people's source code.
#pragma once

#include <string>
#include <string_view>

namespace freshet {

// Whether `path` leads to an existing file whose name or text is that of source code.
bool is_source_file(const std::string& path);

// Replaces the file, as replace_file does, unless it is source code. Throws std::runtime_error,
// whose text is the cause alone.
void save_report(const std::string& path, std::string_view text);

}  // namespace freshet
