#include "lang/hints.h"

#include <fmt/core.h>

#include <cctype>
#include <map>

#include "lang/library.h"
#include "lang/outline.h"
#include "lang/preprocessor.h"

namespace freshet::lang {
namespace {

// A shorter name without one of its letters is too often another name.
constexpr size_t kMinLengthToDrop = 6;

using Homes = std::map<std::string, std::string_view, std::less<>>;

// The file that declares each of the library's public names.
Homes find_homes() {
  Homes homes;
  for (const std::string_view file : library_names()) {
    if (file.starts_with("detail/")) continue;
    Sources sources;
    Reporter reporter(sources);
    Preprocessed preprocessed;
    preprocess({"#include " + library_path(file), "<hint>"}, sources, reporter, preprocessed);
    const Outline outline = outline_of(preprocessed.tokens);
    for (const auto* table : {&outline.names, &outline.tags}) {
      for (const auto& [name, declared] : *table) homes.emplace(name, file);
    }
    for (const Item& item : outline.items) homes.emplace(item.kernel_name, file);
  }
  std::erase_if(homes, [](const auto& home) { return home.first.starts_with("freshet_"); });
  return homes;
}

// Without case, underscores, doubled letters, or the difference between -ise and -ize.
std::string sound_of(std::string_view name) {
  std::string sound;
  for (const char written : name) {
    const auto letter = static_cast<char>(std::tolower(static_cast<uint8_t>(written)));
    const bool is_doubled = sound.ends_with(letter) && std::isalpha(static_cast<uint8_t>(letter));
    if (letter != '_' && !is_doubled) sound += letter;
  }
  if (sound.ends_with("ise")) sound[sound.size() - 2] = 'z';
  return sound;
}

bool is_slip(const std::string& written, const std::string& meant) {
  const size_t at = std::ranges::mismatch(written, meant).in2 - meant.begin();
  if (at + 1 >= meant.size()) return written == meant;
  std::string swapped = meant;
  std::swap(swapped[at], swapped[at + 1]);
  return written == swapped ||
         (at > 0 && meant.size() >= kMinLengthToDrop && written == std::string(meant).erase(at, 1));
}

}  // namespace

std::string suggest_include(std::string_view name) {
  static const Homes& homes = *new Homes(find_homes());  // for use at exit too
  const auto home = homes.find(name);
  return home == homes.end() ? "" : "add #include " + library_path(home->second);
}

std::string suggest_function(std::string_view name, std::span<const std::string_view> functions) {
  const std::string written = sound_of(name);
  for (const std::string_view function : functions) {
    if (function != name && is_slip(written, sound_of(function)))
      return fmt::format("did you mean '{}'?", function);
  }
  return {};
}

}  // namespace freshet::lang
