// What a C++ compiler's flags and environment say about macros and headers.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lang/translate.h"

namespace freshet::tools {

// Splits at spaces, minding quotes and backslashes as a shell does. Nothing is expanded.
std::vector<std::string> split_flags(std::string_view text);

// Takes back every definition so far of this macro.
void undefine(lang::Options& options, std::string_view name);

// Adds what the flags of g++ or clang++ say, and then CPATH and CPLUS_INCLUDE_PATH. The options'
// own macros come last, and so win. Returns the files of flags, @FILE, that it read.
std::vector<std::string> follow_compiler(std::span<const std::string> flags,
                                         lang::Options& options);

}  // namespace freshet::tools
