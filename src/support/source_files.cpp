#include "support/source_files.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "support/draft.h"

namespace freshet {
namespace {

constexpr std::string_view kSourceExtensions[] = {
    ".br",  ".brh", ".bri", ".c",   ".cc",  ".cp",  ".cpp", ".cxx", ".c++", ".h",  ".hh", ".hpp",
    ".hxx", ".h++", ".inc", ".inl", ".ipp", ".tcc", ".tpp", ".cu",  ".cuh", ".cl", ".py", ".cmake"};
constexpr std::string_view kBuildFiles[] = {"makefile", "gnumakefile", "cmakelists.txt"};
constexpr std::string_view kSourceOpenings[] = {"//",      "/*",      "#include", "#define", "#if",
                                                "#pragma", "typedef", "struct",   "template"};

bool has_source_name(const std::filesystem::path& path) {
  std::string name = path.filename();
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::ranges::count(kBuildFiles, name) != 0 ||
         std::ranges::any_of(kSourceExtensions, [&](auto end) { return name.ends_with(end); });
}

// A header may have any name.
bool opens_like_source(const std::string& path) {
  std::string word;
  std::ifstream file(path);
  file.width(16);
  file >> word;
  if (word.starts_with("\xef\xbb\xbf")) word.erase(0, 3);
  return std::ranges::any_of(kSourceOpenings, [&](auto start) { return word.starts_with(start); });
}

}  // namespace

bool is_source_file(const std::string& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return false;
  return has_source_name(path) || has_source_name(std::filesystem::canonical(path, absent)) ||
         opens_like_source(path);
}

void save_report(const std::string& path, std::string_view text) {
  if (is_source_file(path)) throw std::runtime_error("it is source code, which would be lost");
  replace_file(path, text);
}

}  // namespace freshet
