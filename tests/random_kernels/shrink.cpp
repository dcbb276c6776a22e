#include "shrink.h"

#include <algorithm>
#include <numeric>
#include <sstream>
#include <vector>

namespace freshet::test {
namespace {

using Lines = std::vector<std::string>;

std::string text_of(const Lines& lines) {
  return std::accumulate(lines.begin(), lines.end(), std::string());
}

// The line that closes what this one opens.
ptrdiff_t end_of_block(const Lines& lines, ptrdiff_t at) {
  for (ptrdiff_t depth = 0;; at++) {
    depth += std::ranges::count(lines[at], '{') - std::ranges::count(lines[at], '}');
    if (depth <= 0) return at;
  }
}

std::vector<Lines> cuts_at(const Lines& lines, ptrdiff_t first) {
  if (lines[first][lines[first].find_first_not_of(' ')] == '}') return {};
  const ptrdiff_t last = end_of_block(lines, first);
  Lines removed = lines;
  removed.erase(removed.begin() + first, removed.begin() + last + 1);
  if (first == last) return {removed};
  Lines unwrapped = lines;
  unwrapped.erase(unwrapped.begin() + last);
  unwrapped.erase(unwrapped.begin() + first);
  return {removed, unwrapped};
}

}  // namespace

// Going backwards removes uses before their declarations.
std::string shrink(const std::string& source,
                   const std::function<bool(const std::string&)>& still_fails) {
  Lines lines;
  std::istringstream text(source);
  for (std::string line; std::getline(text, line);) lines.push_back(line + "\n");
  for (size_t before = 0; before != lines.size();) {
    before = lines.size();
    for (ptrdiff_t at = std::ssize(lines); at-- > 0;) {
      const std::vector<Lines> cuts = cuts_at(lines, at);
      const auto cut = std::ranges::find_if(cuts, still_fails, text_of);
      if (cut != cuts.end()) lines = *cut;
    }
  }
  return text_of(lines);
}

}  // namespace freshet::test
