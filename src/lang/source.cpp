#include "lang/source.h"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>

namespace freshet::lang {

uint32_t Sources::add(std::string path, std::string text) {
  File& file = files_.emplace_back(File{std::move(path), std::move(text), {0}});
  for (uint32_t at = 0; at < file.text.size(); ++at) {
    const char c = file.text[at];
    if (c == '\n' || (c == '\r' && file.text[at + 1] != '\n')) file.line_starts.push_back(at + 1);
  }
  file.numberings[0] = {file.path, 1};
  return static_cast<uint32_t>(files_.size() - 1);
}

void Sources::renumber(Location location, std::string_view path, uint32_t line) {
  files_[location.file].numberings[line_index(location) + 1] = {path, line};
}

uint32_t Sources::line_index(Location location) const {
  const std::vector<uint32_t>& starts = files_[location.file].line_starts;
  return static_cast<uint32_t>(std::ranges::upper_bound(starts, location.offset) - starts.begin()) -
         1;
}

Position Sources::position(Location location) const {
  const File& file = files_[location.file];
  const uint32_t index = line_index(location);
  const auto& [first, numbering] = *std::prev(file.numberings.upper_bound(index));
  return {numbering.path, numbering.line + (index - first),
          location.offset - file.line_starts[index] + 1};
}

std::string_view Sources::line_at(Location location) const {
  const File& file = files_[location.file];
  const auto rest = std::string_view(file.text).substr(file.line_starts[line_index(location)]);
  return rest.substr(0, rest.find_first_of("\r\n"));
}

std::optional<std::string> read_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  std::string text(std::min<size_t>(status.st_size, kMaxFileBytes + 1), '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text)))
    return std::nullopt;
  return text;
}

}  // namespace freshet::lang
