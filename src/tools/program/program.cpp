#include "tools/program/program.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "backend/cache.h"
#include "support/leftovers.h"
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
  explicit Scratch(const fs::path& parent) : path_(parent / temporary_name(kScratchPrefix)) {
    sweep_leftovers(parent, kScratchPrefix);
    if (mkdir(path_.c_str(), S_IRWXU) != 0)
      fail_with_errno("cannot build in '" + parent.string() + "'");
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

// While this lasts, the compiler's own temporary files go where they will be swept too.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const std::string& path) {
    if (const char* old = std::getenv("TMPDIR")) old_ = old;
    setenv("TMPDIR", path.c_str(), 1);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { old_ ? setenv("TMPDIR", old_->c_str(), 1) : unsetenv("TMPDIR"); }

 private:
  std::optional<std::string> old_;
};

std::string key_of(const Recipe& recipe, const Toolchain& toolchain) {
  const lang::Options& preprocessor = recipe.options.preprocessor;
  std::string text = toolchain.identity + '\0' + fs::current_path().string() + '\0' +
                     std::to_string(static_cast<int>(recipe.options.float_mode)) +
                     std::string(name_of(preprocessor.dialect));
  for (const auto* list : {&recipe.files, &preprocessor.include_dirs, &preprocessor.defines,
                           &recipe.library_dirs, &recipe.libraries, &recipe.host_flags}) {
    text += '\0' + std::to_string(list->size());
    for (const std::string& word : *list) text += '\0' + word;
  }
  return backend::cache::digest(text);
}

// Holding the file open keeps it whole, whatever happens to the cache. Negative on failure.
int open_program(const std::string& path) { return open(path.c_str(), O_RDONLY | O_CLOEXEC); }

int open_cached(const backend::cache::Store* store, const std::string& key) {
  const bool is_there = store != nullptr && is_current(store->get(key).value_or(""));
  return is_there ? open_program(store->program_path(key)) : -1;
}

// Not in the cache, so that a full or read-only one cannot fail a build, unless it must be.
fs::path place_to_build() {
  const char* chosen = std::getenv("TMPDIR");
  const std::string temporary = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  const std::string& cache = backend::cache::folder();
  return fs::absolute(access(temporary.c_str(), W_OK) == 0 || cache.empty() ? temporary : cache);
}

void keep(const std::string& program, const std::set<std::string>& inputs, int64_t start,
          backend::cache::Store& store, const std::string& key) {
  std::string manifest = manifest_entry(store.program_path(key), program);
  for (const std::string& path : inputs) {
    manifest += manifest_entry(path, path);
    // After an edit during the build, nobody knows which version the compiler saw.
    if (change_time(path) > start) return;
  }
  std::optional<std::string> failure = store.put_program(key, read_file(program).value_or(""));
  if (!failure) failure = store.put(key, manifest);
  if (failure) backend::cache::warn(failure);
}

// A copy that can be run even if the folder that it was built in allows no programs.
int copy_in_memory(const std::string& program) {
  const std::optional<std::string> bytes = read_file(program);
  const int file = memfd_create("program", MFD_CLOEXEC);
  if (!bytes || file < 0 || write(file, bytes->data(), bytes->size()) != std::ssize(*bytes)) {
    fail_with_errno("cannot load the built program");
  }
  return file;
}

void protect(const auto& inputs, const std::vector<std::string>& outputs) {
  for (const std::string& output : outputs) {
    if (!is_regular_file(output)) continue;
    for (const std::string& input : inputs) refuse_to_replace(input, output);
  }
}

// Throws if one of `outputs`, which are yet to be written, is source code or went into the program.
int obtain_program(const Recipe& recipe, const std::vector<std::string>& outputs) {
  protect(recipe.files, outputs);
  for (const std::string& output : outputs) refuse_to_replace_source(output);
  const Toolchain toolchain = find_toolchain();
  const std::string key = key_of(recipe, toolchain);
  backend::cache::Store* store = backend::cache::programs();
  if (const int file = open_cached(store, key); file >= 0) {
    if (!outputs.empty()) protect(paths_in(store->get(key).value_or("")), outputs);
    return file;
  }

  const Scratch scratch(place_to_build());
  const TemporaryFolder for_compiler(scratch.path());
  const int64_t start = change_time(scratch.path());
  const std::string program = scratch.path() + "/program";
  const std::set<std::string> inputs = compile(recipe, toolchain, scratch.path(), program);
  store != nullptr ? keep(program, inputs, start, *store, key) : backend::cache::warn();
  protect(inputs, outputs);
  if (const int file = open_cached(store, key); file >= 0) return file;
  return access(program.c_str(), X_OK) == 0 ? open_program(program) : copy_in_memory(program);
}

}  // namespace

void run_program(const Recipe& recipe, const std::vector<std::string>& arguments) {
  Command command = {stem_of(recipe.files.front())};
  command.insert(command.end(), arguments.begin(), arguments.end());
  std::vector<std::string> reports;
  for (const char* variable : {"FRESHET_PROFILE", "FRESHET_TRACE", "FRESHET_STATS"}) {
    if (const char* path = std::getenv(variable)) reports.emplace_back(path);
  }
  const int program = obtain_program(recipe, reports);
  backend::cache::pass_on_silence();
  become(program, command);
}

void build_program(const Recipe& recipe) { close(obtain_program(recipe, {})); }

void save_program(const Recipe& recipe, const std::string& output) {
  const auto bytes = read_file("/proc/self/fd/" + std::to_string(obtain_program(recipe, {output})));
  if (!bytes) fail_with_errno("cannot read the built program");
  write_file(output, *bytes, Access::Executable);
}

}  // namespace freshet::tools
