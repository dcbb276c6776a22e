// Whole files in and out.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::tools {

std::optional<std::string> read_file(const std::string& path);

enum class Access : bool { Data, Executable };

// Readers see the old file or the new one, never a part. Throws Error.
void write_file(const std::string& path, std::string_view bytes, Access access = Access::Data);

bool is_regular_file(const std::string& path);

// Throws Error if both paths lead to one existing file.
void refuse_to_replace(const std::string& input, const std::string& output);
// Throws Error if the path leads to source code, whether or not this command reads it.
void refuse_to_replace_source(const std::string& output);

std::string absolute_path(const std::string& path);
// The name without its folder or extension.
std::string stem_of(const std::string& path);

// In lower case, with its dot.
std::string extension_of(const std::string& path);

// Dependency files hold one rule in Make's syntax, as compilers write them.
std::string format_depfile(const std::string& target, std::span<const std::string> prerequisites);
std::vector<std::string> parse_depfile(std::string_view text);

}  // namespace freshet::tools
