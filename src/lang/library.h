// The kernels' standard library: the files of include/freshet/std, built into the compiler.
#pragma once

#include "lang/token.h"

namespace freshet::lang {

struct LibraryFile {
  std::string_view name;  // "random.br"
  std::string_view text;
};

// Defined in a source that the build generates.
std::span<const LibraryFile> library_files();

std::optional<std::string_view> library_text(std::string_view name);
std::vector<std::string_view> library_names();

// The file's name, if the directive is #include <freshet/std/NAME>, or the same in quotes.
std::optional<std::string> library_file_in(TokenSpan directive);

// The path that diagnostics and line markers give to a file. So embedded source, too, shows which
// of its kernels are the library's.
std::string library_path(std::string_view name);
bool is_in_library(const Sources& sources, Location location);

}  // namespace freshet::lang
