#include "tools/program/toolchain.h"

#include <cstdlib>
#include <filesystem>

#include "tools/generate/compiler_flags.h"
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

// Without contraction, host arithmetic gives the same bits on every processor.
Command host_flags() {
  return split_flags("-std=gnu++20 -O2 -ffp-contract=off -pthread " + environment("CXXFLAGS"));
}

Command find_compiler() {
  const std::string chosen = environment("CXX");
  Command words = split_flags(chosen);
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

Command flags_in_environment() {
  const std::string compiler = environment("CXX");
  return split_flags((find_program(compiler) ? "" : compiler) + ' ' + environment("CXXFLAGS"));
}

Toolchain find_toolchain() {
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
  const std::filesystem::path home = self.parent_path().parent_path();
  for (const char* part : {"include/brook/brook.h", "lib/libbrook.so"}) {
    if (!std::filesystem::exists(home / part)) {
      throw Error("'" + (home / part).string() +
                  "' is missing; freshet's bin folder must stay beside include and lib");
    }
  }

  Toolchain toolchain{find_compiler(), host_flags(), home / "include", home / "lib",
                      stamp_of(self)};
  for (const std::string& word : toolchain.compiler) {
    if (const auto path = find_program(word)) toolchain.identity += '\0' + stamp_of(*path);
  }
  for (const Command* words : {&toolchain.compiler, &toolchain.flags}) {
    for (const std::string& word : *words) toolchain.identity += '\0' + word;
  }
  for (const char* name : kCompilerVariables) toolchain.identity += '\0' + environment(name);
  toolchain.identity += '\0' + home.string();
  return toolchain;
}

}  // namespace freshet::tools
