// Writing names and text as C++.
#pragma once

#include <string>
#include <string_view>

namespace freshet::tools {

// One string literal that stands for exactly these bytes.
std::string string_literal(std::string_view bytes);

// The text with all that cannot be in an identifier replaced by underscores.
std::string identifier_from(std::string_view text);

// A macro's name that differs when `content` does.
std::string guard_macro(std::string_view label, std::string_view content);
std::string guarded(const std::string& macro, const std::string& text);

// What host code calls a kernel: its name, with an underscore added if C++ reserves it.
std::string host_name(const std::string& kernel);
// A signature's type, qualified where `using namespace std` would make it ambiguous.
std::string host_type(const std::string& type);

// Whether an object of this name would collide with the C library, or with an algorithm of C++11 or
// later under `using namespace std`.
bool is_library_name(const std::string& name);
// The same for the algorithms of C++98.
bool is_old_algorithm(const std::string& name);

}  // namespace freshet::tools
