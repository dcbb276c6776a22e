#include "tools/program/compile.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <map>
#include <sstream>
#include <thread>

#include "lang/text.h"
#include "tools/generate/compiler_flags.h"
#include "tools/generate/error.h"
#include "tools/generate/files.h"

namespace freshet::tools {
namespace {

constexpr std::string_view kExtensions[] = {".br", ".cpp", ".cc", ".cxx"};

std::string folder_of(const std::string& path) {
  return std::filesystem::absolute(path).parent_path();
}

void append(Command& command, const Command& words) {
  command.insert(command.end(), words.begin(), words.end());
}

bool succeeds(pid_t compiler) {
  const Ending ending = wait_for_process(compiler);
  if (ending.signal != 0) fmt::print(stderr, "compiler: {}\n", strsignal(ending.signal));
  return ending.status == 0;
}

// Runs as many at once as there are cores, and returns whether all succeeded. Standard input and
// output belong to the program that is being built.
bool run_commands(const std::vector<Command>& commands) {
  const Surroundings aside = {.input = Surroundings::kNothing, .output = STDERR_FILENO};
  const size_t cores = std::max(1U, std::thread::hardware_concurrency());
  std::deque<pid_t> running;
  bool ok = true;
  const auto wait_until_below = [&](size_t limit) {
    for (; running.size() >= limit; running.pop_front()) ok = succeeds(running.front()) && ok;
  };
  for (const Command& command : commands) {
    wait_until_below(cores);
    if (ok) running.push_back(start_process(command, aside));
  }
  wait_until_below(1);
  return ok;
}

// The C++ compiler takes some of them for letters, and then its errors make no sense.
void name_pasted_characters(const std::string& path) {
  lang::Sources sources;
  const uint32_t file = sources.add(path, read_file(path).value_or(""));
  for (const lang::Lookalike& found : lang::find_lookalikes(sources.text(file))) {
    const lang::Position place = sources.position({file, found.offset});
    fmt::print(stderr, "{}:{}:{}: note: here is {}; retype it\n", path, place.line, place.column,
               found.description);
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
    if (!run_commands(compilations)) {
      for (const std::string& file : recipe_.files) {
        if (!is_brook(file)) name_pasted_characters(file);
      }
      throw Error("the host code did not compile");
    }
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
    if (!predefined_) predefined_ = predefined_macros(toolchain_);
    for (const std::string& path : generate_for_host(file, scratch_, recipe_.options, *predefined_))
      inputs_.insert(path);
    return fmt::format("{}/{}.cpp", scratch_, stem_of(file));
  }

  Command compile_command(size_t unit, const std::string& source) const {
    Command command = host_command(recipe_, toolchain_, {scratch_}, recipe_.files[unit]);
    append(command, {"-MD", "-MT", "unit", "-MF", output(unit, ".d"), "-c", source, "-o",
                     output(unit, ".o")});
    return command;
  }

  Command link_command(const std::string& program) const {
    Command command = toolchain_.compiler;
    for (size_t unit = 0; unit < recipe_.files.size(); unit++) {
      command.push_back(output(unit, ".o"));
    }
    append(command, toolchain_.flags);  // after the objects, for the sake of its libraries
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
    lang::Options options = recipe_.options.preprocessor;
    for (const std::string& file : follow_compiler(flags_in_environment(), options))
      inputs_.insert(absolute_path(file));
    for (const auto* list : {&options.include_dirs, &options.host.quote_dirs,
                             &options.host.include_dirs, &options.host.system_dirs}) {
      for (const std::string& dir : *list) dirs.insert(std::filesystem::absolute(dir) / "");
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
    Command dirs = recipe_.library_dirs;
    Command libraries = recipe_.libraries;
    std::istringstream path(std::getenv("LIBRARY_PATH") ? std::getenv("LIBRARY_PATH") : "");
    for (std::string dir; std::getline(path, dir, ':');) dirs.push_back(dir.empty() ? "." : dir);
    dirs.emplace_back("/usr/local/lib");
    const Command& flags = toolchain_.flags;
    for (size_t at = 0; at < flags.size(); at++) {
      const std::string& flag = flags[at];
      if (flag.starts_with("-L") || flag.starts_with("-l")) {
        const bool is_apart = flag.size() == 2 && at + 1 < flags.size();
        (flag[1] == 'L' ? dirs : libraries).push_back(is_apart ? flags[++at] : flag.substr(2));
      } else if (is_regular_file(flag)) {
        inputs_.insert(absolute_path(flag));
      }
    }
    for (const std::string& dir : dirs) {
      const std::string folder = absolute_path(dir.empty() ? "." : dir);
      for (const std::string& library : libraries) {
        if (library.starts_with(':'))
          inputs_.insert(fmt::format("{}/{}", folder, library.substr(1)));
        for (const char* extension : {".a", ".so"})
          inputs_.insert(fmt::format("{}/lib{}{}", folder, library, extension));
      }
    }
  }

  const Recipe& recipe_;
  const Toolchain& toolchain_;
  const std::string& scratch_;
  std::set<std::string> inputs_;
  std::optional<std::string> predefined_;
};

}  // namespace

bool is_brook(const std::string& path) { return extension_of(path) == ".br"; }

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

lang::Options as_host_sees(const std::string& file, lang::Options options) {
  options.host.quote_dirs.push_back(folder_of(file));
  follow_compiler(flags_in_environment(), options);
  return options;
}

std::string predefined_macros(const Toolchain& toolchain) {
  Command command = toolchain.compiler;
  std::ranges::copy_if(toolchain.flags, std::back_inserter(command), [](std::string_view flag) {
    return flag != "-mllvm" &&
           (flag.starts_with("-m") || flag.starts_with("-f") || flag.starts_with("-O") ||
            flag.starts_with("-std=") || flag == "-pthread");
  });
  append(command, {"-w", "-dM", "-E", "-x", "c++", "/dev/null"});
  const Printed list = printed_by(command, {.input = Surroundings::kNothing});
  if (!list.has_succeeded) throw Error("the C++ compiler does not work with these flags");
  std::string macros;
  std::istringstream lines(list.text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("#define _")) macros += line + '\n';  // not `linux` or `unix`
  }
  return macros;
}

std::vector<std::string> generate_for_host(const std::string& file, const std::string& folder,
                                           KernelOptions options, const std::string& predefined) {
  options.preprocessor = as_host_sees(file, options.preprocessor);
  options.preprocessor.host.predefined = predefined;
  return generate(file, folder + '/' + stem_of(file), options);
}

Command host_command(const Recipe& recipe, const Toolchain& toolchain,
                     const std::vector<std::string>& header_dirs, const std::string& file) {
  Command command = toolchain.compiler;
  // With -iquote, "math.h" can be generated from math.br while <math.h> stays the system's.
  for (const std::string& dir : header_dirs) append(command, {"-iquote", dir});
  append(command, {"-iquote", folder_of(file)});
  const lang::Options& options = recipe.options.preprocessor;
  for (const std::string& dir : options.include_dirs) append(command, {"-I", absolute_path(dir)});
  append(command, toolchain.flags);
  append(command, recipe.host_flags);
  for (const std::string& define : options.defines) command.push_back("-D" + define);
  append(command, {"-I", toolchain.include_dir});
  return command;
}

std::set<std::string> compile(const Recipe& recipe, const Toolchain& toolchain,
                              const std::string& scratch, const std::string& program) {
  validate(recipe);
  return Build(recipe, toolchain, scratch).make(program);
}

}  // namespace freshet::tools
