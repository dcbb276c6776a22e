#include "tools/program/program.h"

#include <fcntl.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>

#include "backend/cache.h"
#include "backend/store.h"
#include "tools/generate/error.h"
#include "tools/generate/files.h"
#include "tools/program/manifest.h"

namespace freshet::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScratchPrefix = "freshet-build-";

// A folder that lasts for one build.
class Scratch {
 public:
  explicit Scratch(const fs::path& parent) : path_(parent / kScratchPrefix) {
    path_ += "XXXXXX";
    if (!mkdtemp(path_.data())) fail_with_errno("cannot build in '" + parent.string() + "'");
  }
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// Builds that were killed leave their folders behind.
void sweep_scratch(const fs::path& parent) {
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(24);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, ignored)) {
    if (entry.path().filename().string().starts_with(kScratchPrefix) &&
        entry.last_write_time(ignored) < long_ago && !ignored) {
      fs::remove_all(entry.path(), ignored);
    }
  }
}

std::string key_of(const Recipe& recipe, const Toolchain& toolchain) {
  const lang::Options& preprocessor = recipe.options.preprocessor;
  std::string text = toolchain.identity + '\0' + fs::current_path().string() + '\0' +
                     std::to_string(static_cast<int>(recipe.options.float_mode));
  for (const auto* list : {&recipe.files, &preprocessor.include_dirs, &preprocessor.defines,
                           &recipe.library_dirs, &recipe.libraries}) {
    text += '\0' + std::to_string(list->size());
    for (const std::string& word : *list) text += '\0' + word;
  }
  return backend::cache::digest(text);
}

// Holding the file open keeps it whole, whatever happens to the cache.
int open_program(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) fail_with_errno("cannot open '" + path + "'");
  return file;
}

int build_uncached(const Recipe& recipe, const Toolchain& toolchain) {
  const Scratch scratch(fs::absolute(fs::temp_directory_path()));
  const std::string program = scratch.path() + "/program";
  compile(recipe, toolchain, scratch.path(), program);
  return open_program(program);
}

int build_cached(const Recipe& recipe, const Toolchain& toolchain, const fs::path& entry) {
  sweep_scratch(entry.parent_path());
  const Scratch scratch(entry.parent_path());
  const int64_t start = change_time(scratch.path());
  const std::string program = scratch.path() + "/program";
  const std::set<std::string> inputs = compile(recipe, toolchain, scratch.path(), program);
  const int file = open_program(program);

  std::string manifest = manifest_entry(entry, program);
  for (const std::string& path : inputs) {
    manifest += manifest_entry(path, path);
    // After an edit during the build, nobody knows which version the compiler saw.
    if (change_time(path) > start) return file;
  }
  fs::rename(program, entry);
  write_file(entry.string() + ".manifest", manifest);
  return file;
}

int obtain_program(const Recipe& recipe) {
  const Toolchain toolchain = find_toolchain();
  if (backend::cache::folder().empty()) return build_uncached(recipe, toolchain);
  const fs::path folder = fs::absolute(backend::cache::folder()) / "programs";
  if (backend::cache::claim_folder(folder).has_value()) return build_uncached(recipe, toolchain);
  const fs::path entry = folder / key_of(recipe, toolchain);
  if (is_current(read_file(entry.string() + ".manifest").value_or(""))) return open_program(entry);
  return build_cached(recipe, toolchain, entry);
}

}  // namespace

void run_program(const Recipe& recipe, const std::vector<std::string>& arguments) {
  Command command = {stem_of(recipe.files.front())};
  command.insert(command.end(), arguments.begin(), arguments.end());
  become(obtain_program(recipe), command);
}

void save_program(const Recipe& recipe, const std::string& output) {
  for (const std::string& file : recipe.files) {
    if (same_file(file, output)) throw Error("the output would overwrite the input '" + file + "'");
  }
  const auto bytes = read_file("/proc/self/fd/" + std::to_string(obtain_program(recipe)));
  if (!bytes) fail_with_errno("cannot read the built program");
  write_file(output, *bytes, Access::Executable);
}

}  // namespace freshet::tools
