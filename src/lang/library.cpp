#include "lang/library.h"

#include <fmt/core.h>

namespace freshet::lang {
namespace {

constexpr std::string_view kFolder = "freshet/std/";

bool is_in_folder(std::string_view delimited) {
  return delimited.size() > kFolder.size() + 1 && delimited.substr(1).starts_with(kFolder);
}

}  // namespace

std::optional<std::string_view> library_text(std::string_view name) {
  for (const LibraryFile& file : library_files()) {
    if (file.name == name) return file.text;
  }
  return std::nullopt;
}

std::vector<std::string_view> library_names() {
  std::vector<std::string_view> names;
  for (const LibraryFile& file : library_files()) names.push_back(file.name);
  return names;
}

std::optional<std::string> library_file_in(TokenSpan directive) {
  if (!token_at(directive, 1).is("include")) return std::nullopt;
  const std::string header = spell(directive.subspan(2));
  if (!is_in_folder(header)) return std::nullopt;
  return header.substr(kFolder.size() + 1, header.size() - kFolder.size() - 2);
}

std::string library_path(std::string_view name) { return fmt::format("<{}{}>", kFolder, name); }

bool is_in_library(const Sources& sources, Location location) {
  const std::string_view path = sources.position(location).path;
  return path.starts_with('<') && is_in_folder(path);
}

}  // namespace freshet::lang
