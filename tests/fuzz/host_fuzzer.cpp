// Any .br file, with any headers, is either refused or turned into C++ for each dialect, in which
// the host code keeps its line numbers.
//
// Form feeds divide an input into the files main.br, a.h, b.h and c.h.
#include <algorithm>
#include <filesystem>
#include <fstream>

#include "lang/load.h"
#include "tools/generate/error.h"
#include "tools/generate/generate.h"
#include "tools/generate/host_code.h"

namespace freshet::tools {
namespace {

namespace fs = std::filesystem;

class Folder {
 public:
  Folder() : path_((fs::temp_directory_path() / "freshet-fuzz-XXXXXX").string()) {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("no temporary folder");
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { fs::remove_all(path_); }

  std::string operator/(const char* name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

void write_files(const Folder& folder, std::string_view text) {
  for (const char* name : {"main.br", "a.h", "b.h", "c.h"}) {
    const std::string_view part = text.substr(0, text.find('\f'));
    std::ofstream(folder / name, std::ios::binary) << part;
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    if (text.empty()) break;
  }
}

void check_lines(const lang::Translation& translation, bool has_c_linkage) {
  constexpr ptrdiff_t kAdded = 3;  // a line marker, and two at the end
  const std::string& text = translation.files.front().text;
  if (!translation.assumptions.checkpoints.empty()) return;
  if (translation.files.size() > 1 || text.find("pragma") != std::string::npos) return;
  if (std::ranges::count(host_code(translation, has_c_linkage), '\n') !=
      std::ranges::count(text, '\n') + kAdded) {
    throw std::logic_error("the host code has another number of lines");
  }
}

void generate_all(std::string_view text) {
  const Folder folder;
  write_files(folder, text);
  const std::string path = folder / "main.br";
  const lang::Options options = {.defines = {"GIVEN", "TWICE(x)=(2 * (x))"},
                                 .dialect = static_cast<Dialect>(text.size() % 3)};
  const bool has_c_linkage = text.size() % 2 == 0;
  lang::Translation translation;
  try {
    translation = check_file(path, options);
    generate(path, folder / "out", {.preprocessor = options, .has_c_linkage = has_c_linkage});
    if (options.dialect == Dialect::BrookGpu)
      generate_prototypes(path, folder / "out.hpp", options);
  } catch (const lang::CompileError&) {
    return;
  } catch (const Error&) {
    return;
  }
  check_lines(translation, has_c_linkage);
  // What was accepted now must be accepted when the program runs.
  lang::load(translation.embedded_source);
}

}  // namespace
}  // namespace freshet::tools

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  freshet::tools::generate_all(std::string_view(reinterpret_cast<const char*>(data), size));
  return 0;
}
