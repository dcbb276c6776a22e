#include "tools/program/compile.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "tools/generate/error.h"
#include "tools/generate/files.h"

namespace freshet::tools {
namespace {

constexpr std::string_view kExtensions[] = {".br", ".cpp", ".cc", ".cxx"};

bool is_brook(const std::string& path) { return extension_of(path) == ".br"; }

std::string folder_of(const std::string& path) {
  return std::filesystem::absolute(path).parent_path();
}

void append(Command& command, const Command& words) {
  command.insert(command.end(), words.begin(), words.end());
}

void validate(const Recipe& recipe) {
  std::map<std::string, std::string> providers;
  for (const std::string& file : recipe.files) {
    if (std::ranges::count(kExtensions, extension_of(file)) == 0) {
      throw Error("'" + file + "' is not a .br or .cpp file; a program's own arguments follow --");
    }
    if (access(file.c_str(), R_OK) != 0) fail_with_errno("cannot read '" + file + "'");
    if (!is_brook(file)) continue;
    const auto [earlier, is_new] = providers.emplace(stem_of(file), file);
    if (!is_new) {
      throw Error(fmt::format("'{}' and '{}' would both provide {}.h; rename one", earlier->second,
                              file, earlier->first));
    }
  }
}

class Build {
 public:
  Build(const Recipe& recipe, const Toolchain& toolchain, const std::string& scratch)
      : recipe_(recipe), toolchain_(toolchain), scratch_(scratch) {}

  std::set<std::string> make(const std::string& program) {
    std::vector<Command> compilations;
    for (size_t unit = 0; unit < recipe_.files.size(); unit++) {
      compilations.push_back(compile_command(unit, source_for(recipe_.files[unit])));
    }
    if (!run_commands(compilations)) throw Error("the host code did not compile");
    if (!run_commands({link_command(program)})) throw Error("the program did not link");
    note_headers();
    note_rival_headers();
    note_libraries();
    return std::move(inputs_);
  }

 private:
  std::string output(size_t unit, std::string_view extension) const {
    return fmt::format("{}/{}{}", scratch_, unit, extension);
  }

  std::string source_for(const std::string& file) {
    // The compiler would take these for an option and a file of options.
    if (!is_brook(file)) return file.starts_with('-') || file.starts_with('@') ? "./" + file : file;
    const std::string prefix = scratch_ + '/' + stem_of(file);
    for (const std::string& path : generate(file, prefix, recipe_.options)) inputs_.insert(path);
    return prefix + ".cpp";
  }

  Command compile_command(size_t unit, const std::string& source) const {
    Command command = toolchain_.compiler;
    append(command, recipe_.host_flags);
    // With -iquote, "math.h" can be generated from math.br while <math.h> stays the system's.
    append(command, {"-iquote", scratch_, "-iquote", folder_of(recipe_.files[unit])});
    const lang::Options& options = recipe_.options.preprocessor;
    for (const std::string& dir : options.include_dirs) append(command, {"-I", absolute_path(dir)});
    for (const std::string& define : options.defines) command.push_back("-D" + define);
    append(command, {"-I", toolchain_.include_dir, "-MD", "-MT", "unit", "-MF", output(unit, ".d"),
                     "-c", source, "-o", output(unit, ".o")});
    return command;
  }

  Command link_command(const std::string& program) const {
    Command command = toolchain_.compiler;
    for (size_t unit = 0; unit < recipe_.files.size(); unit++) {
      command.push_back(output(unit, ".o"));
    }
    Command dirs = {toolchain_.library_dir};
    for (const std::string& dir : recipe_.library_dirs) dirs.push_back(absolute_path(dir));
    for (const std::string& dir : dirs) {
      append(command, {"-L", dir, "-Xlinker", "-rpath", "-Xlinker", dir});
    }
    for (const std::string& library : recipe_.libraries) command.push_back("-l" + library);
    append(command, {"-lbrook", "-o", program});
    return command;
  }

  void note_headers() {
    for (size_t unit = 0; unit < recipe_.files.size(); unit++) {
      const auto rule = read_file(output(unit, ".d"));
      if (!rule) throw Error("the compiler wrote no dependency file; CXX must be like g++");
      for (const std::string& path : parse_depfile(*rule)) inputs_.insert(absolute_path(path));
    }
  }

  // A header found in one of the user's folders could later be hidden by its namesake in another.
  void note_rival_headers() {
    std::set<std::string> dirs = {scratch_ + '/'};
    for (const std::string& file : recipe_.files) dirs.insert(folder_of(file) + '/');
    for (const std::string& dir : recipe_.options.preprocessor.include_dirs) {
      dirs.insert(std::filesystem::absolute(dir) / "");
    }
    std::set<std::string> rivals;
    for (const std::string& path : inputs_) {
      for (const std::string& home : dirs) {
        if (!path.starts_with(home)) continue;
        for (const std::string& dir : dirs) rivals.insert(dir + path.substr(home.size()));
      }
    }
    inputs_.merge(rivals);
    std::erase_if(inputs_, [&](const std::string& path) { return path.starts_with(scratch_); });
  }

  void note_libraries() {
    for (const std::string& dir : recipe_.library_dirs) {
      for (const std::string& library : recipe_.libraries) {
        for (const char* extension : {".a", ".so"}) {
          inputs_.insert(fmt::format("{}/lib{}{}", absolute_path(dir), library, extension));
        }
      }
    }
  }

  const Recipe& recipe_;
  const Toolchain& toolchain_;
  const std::string& scratch_;
  std::set<std::string> inputs_;
};

}  // namespace

std::set<std::string> compile(const Recipe& recipe, const Toolchain& toolchain,
                              const std::string& scratch, const std::string& program) {
  validate(recipe);
  return Build(recipe, toolchain, scratch).make(program);
}

}  // namespace freshet::tools
