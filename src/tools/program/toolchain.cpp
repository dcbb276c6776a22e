#include "tools/program/toolchain.h"

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "tools/generate/error.h"
#include "tools/program/manifest.h"

namespace freshet::tools {
namespace {

// What GCC and Clang read to find headers, libraries and their own parts.
constexpr const char* kCompilerVariables[] = {"CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH",
                                              "COMPILER_PATH", "GCC_EXEC_PREFIX"};

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

Command words_of(const std::string& text) {
  Command words;
  std::istringstream stream(text);
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

Command find_compiler() {
  const std::string chosen = environment("CXX");
  Command words = words_of(chosen);
  if (words.empty()) {
    for (const char* name : {FRESHET_DEFAULT_CXX, "c++", "g++", "clang++"}) {
      if (const auto path = find_program(name)) return {*path};
    }
    throw Error("no C++ compiler found; install g++, or name one in CXX");
  }
  // One path with spaces in it, or else a command such as "ccache g++".
  if (const auto path = find_program(chosen)) return {*path};
  const auto path = find_program(words[0]);
  if (!path) throw Error("CXX names '" + chosen + "', which is not a program");
  words[0] = *path;
  return words;
}

}  // namespace

Toolchain find_toolchain() {
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
  const std::filesystem::path home = self.parent_path().parent_path();
  for (const char* part : {"include/brook/brook.h", "lib/libbrook.so"}) {
    if (!std::filesystem::exists(home / part)) {
      throw Error("'" + (home / part).string() +
                  "' is missing; freshet's bin folder must stay beside include and lib");
    }
  }

  Toolchain toolchain{find_compiler(), home / "include", home / "lib", stamp_of(self)};
  for (const std::string& word : toolchain.compiler) {
    if (const auto path = find_program(word)) toolchain.identity += '\0' + stamp_of(*path);
  }
  // Without contraction, host arithmetic gives the same bits on every processor.
  for (std::string& flag :
       words_of("-std=gnu++20 -O2 -ffp-contract=off -pthread " + environment("CXXFLAGS"))) {
    toolchain.compiler.push_back(std::move(flag));
  }
  for (const std::string& word : toolchain.compiler) toolchain.identity += '\0' + word;
  for (const char* name : kCompilerVariables) toolchain.identity += '\0' + environment(name);
  toolchain.identity += '\0' + home.string();
  return toolchain;
}

}  // namespace freshet::tools
