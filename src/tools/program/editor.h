// What clangd and its like need to understand a program's C++ files.
#pragma once

#include <optional>
#include <string>

#include "tools/program/compile.h"

namespace freshet::tools {

// Writes the header of each .br file under FOLDER/.freshet, and an entry for each C++ file in
// FOLDER/compile_commands.json. An entry that somebody else wrote or changed stays as it is. The
// default is the working folder, unless a database there would hide another.
//
// A .br file with errors keeps its old header; then all else is done, and the result is 1.
int prepare_editor(const Recipe& recipe, const std::optional<std::string>& folder);

}  // namespace freshet::tools
