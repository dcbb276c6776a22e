#include "lang/header_search.h"

#include <algorithm>
#include <filesystem>

namespace freshet::lang {
namespace {

bool is_systems_own(const std::string& folder) {
  std::error_code absent;
  const std::string path = std::filesystem::canonical(folder, absent);
  return path == "/usr/include" || path.find("/include/c++/") != std::string::npos ||
         (path.starts_with("/usr/include/") && path.ends_with("-linux-gnu"));
}

}  // namespace

std::vector<HeaderPlace> places_of_header(std::string_view delimited, const std::string& includer,
                                          const Options& options) {
  const bool is_quoted = delimited.starts_with('"') && delimited.ends_with('"');
  const bool is_angled = delimited.starts_with('<') && delimited.ends_with('>');
  if (delimited.size() < 3 || (!is_quoted && !is_angled)) return {};
  std::string name(delimited.substr(1, delimited.size() - 2));
  std::ranges::replace(name, '\\', '/');
  // The runtime's own headers are host code.
  if (name.starts_with("brook/") || name.starts_with("freshet/")) return {};
  if (name.starts_with('/')) return {{name, is_angled}};

  std::vector<HeaderPlace> places;
  const auto search = [&](const std::vector<std::string>& folders, bool is_optional) {
    for (const std::string& folder : folders) {
      if (!is_optional || !is_systems_own(folder))
        places.push_back({std::string(folder).append("/").append(name), is_optional});
    }
  };
  if (is_quoted) {
    places.push_back({includer.substr(0, includer.rfind('/') + 1) + name, false});
    search(options.host.quote_dirs, true);
  }
  search(options.include_dirs, is_angled);
  search(options.host.include_dirs, true);
  search(options.host.system_dirs, true);
  return places;
}

}  // namespace freshet::lang
