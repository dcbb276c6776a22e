// Source text, and places in it.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::lang {

struct Location {
  uint32_t file = 0;
  uint32_t offset = 0;
};

// A location as the user knows it, after #line.
struct Position {
  std::string_view path;
  uint32_t line;
  uint32_t column;
};

// Owns all text that tokens point into.
class Sources {
 public:
  uint32_t add(std::string path, std::string text);
  // Gives a lasting home to text that is in no file.
  std::string_view keep(std::string text) { return kept_.emplace_back(std::move(text)); }

  const std::string& path(uint32_t file) const { return files_[file].path; }
  const std::string& text(uint32_t file) const { return files_[file].text; }

  // The line after `location` becomes this line of this file. `path` must be text that we own.
  void renumber(Location location, std::string_view path, uint32_t line);

  Position position(Location location) const;
  std::string_view line_at(Location location) const;

 private:
  struct Numbering {
    std::string_view path;
    uint32_t line;
  };

  struct File {
    std::string path;
    std::string text;
    std::vector<uint32_t> line_starts;
    std::map<uint32_t, Numbering> numberings;  // by the index of their first line
  };

  uint32_t line_index(Location location) const;

  std::deque<File> files_;
  std::deque<std::string> kept_;
};

inline constexpr size_t kMaxFileBytes = size_t{16} << 20;

// The contents of a regular file. Of one that is too large, only enough to show that it is.
std::optional<std::string> read_file(const std::string& path);

}  // namespace freshet::lang
