#include "tools/program/editor.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "backend/cache.h"
#include "tools/generate/error.h"
#include "tools/generate/files.h"

namespace freshet::tools {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr const char* kDatabase = "compile_commands.json";

std::string short_digest(std::string_view text) {
  return backend::cache::digest(text).substr(0, 12);
}

// Clangd allows an entry no other keys, so the name of its output signs it.
std::string signature_of(const Json& entry) {
  return ".freshet/" + short_digest(entry.value("arguments", Json()).dump()) + ".o";
}

bool is_ours(const Json& entry) { return entry.value("output", Json()) == signature_of(entry); }

class Database {
 public:
  explicit Database(std::string path) : path_(std::move(path)) {
    if (!fs::exists(path_)) return;
    const std::optional<std::string> text = read_file(path_);
    if (!text) fail_with_errno("cannot read '" + path_ + "'");
    entries_ = Json::parse(*text, nullptr, /*allow_exceptions=*/false);
    const auto is_entry = [](const Json& entry) {
      return entry.is_object() && entry.value("file", Json()).is_string() &&
             entry.value("directory", Json()).is_string();
    };
    if (!entries_.is_array() || !std::all_of(entries_.begin(), entries_.end(), is_entry))
      throw Error("'" + path_ + "' is not a compile database; mend it, or name a folder with -o");
  }

  // Returns false, and changes nothing, if the file has an entry that is not ours.
  bool set(const std::string& file, const Command& command) {
    Json entry = {
        {"directory", fs::current_path().string()}, {"file", file}, {"arguments", command}};
    entry["output"] = signature_of(entry);
    Json* place = nullptr;
    for (Json& old : entries_) {
      std::error_code missing;
      const fs::path its_file =
          fs::path(old["directory"].get<std::string>()) / old["file"].get<std::string>();
      if (!fs::equivalent(its_file, file, missing)) continue;
      if (!is_ours(old)) return false;
      place = &old;
    }
    if (place == nullptr) place = &entries_.emplace_back();
    has_changed_ |= *place != entry;
    *place = std::move(entry);
    return true;
  }

  void save() const {
    if (has_changed_) write_file(path_, entries_.dump(2) + '\n');
  }

 private:
  std::string path_;
  Json entries_ = Json::array();
  bool has_changed_ = false;
};

// Clangd takes the first that it finds, in the folders from a source file upwards.
void refuse_to_hide_another() {
  if (fs::exists(kDatabase)) return;
  for (fs::path folder = fs::current_path();; folder = folder.parent_path()) {
    for (const char* name : {kDatabase, "build/compile_commands.json", "compile_flags.txt"}) {
      if (!is_regular_file(folder / name)) continue;
      throw Error(fmt::format(
          "a {} here would hide '{}' from clangd; name the folder of the database with -o",
          kDatabase, (folder / name).string()));
    }
    if (folder == folder.root_path()) return;
  }
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw Error("cannot make '" + path.string() + "': " + error.message());
}

// Each has its own folder, since two programs may both have a kernels.br.
std::string header_folder(const fs::path& home, const std::string& file) {
  if (!fs::exists(home)) {
    make_folder(home);
    write_file(home / ".gitignore", "*\n");
  }
  const fs::path folder = home / (stem_of(file) + '-' + short_digest(fs::canonical(file).string()));
  make_folder(folder);
  return folder;
}

}  // namespace

int prepare_editor(const Recipe& recipe, const std::optional<std::string>& folder) try {
  validate(recipe);
  if (!folder) refuse_to_hide_another();
  const fs::path root = fs::absolute(folder.value_or(".")).lexically_normal();
  Database database(root / kDatabase);
  const Toolchain toolchain = find_toolchain();
  const std::string macros = predefined_macros(toolchain);
  make_folder(root);

  int status = 0;
  std::vector<std::string> header_dirs;
  for (const std::string& file : recipe.files) {
    if (!is_brook(file)) continue;
    const std::string& dir = header_dirs.emplace_back(header_folder(root / ".freshet", file));
    status |= report_errors("freshet", [&] {
      generate_for_host(file, dir, recipe.options, macros);
      return 0;
    });
  }
  for (const std::string& file : recipe.files) {
    if (is_brook(file)) continue;
    Command command = host_command(recipe, toolchain, header_dirs, file);
    command.insert(command.end(), {"-c", absolute_path(file)});
    if (database.set(absolute_path(file), command)) continue;
    fmt::print(stderr, "freshet: note: '{}' keeps its own entry, which must search these:\n  {}\n",
               file, toolchain.include_dir);
    for (const std::string& dir : header_dirs) fmt::print(stderr, "  {}\n", dir);
  }
  database.save();
  if (std::ranges::all_of(recipe.files, is_brook))
    fmt::print(stderr, "freshet: note: clangd reads only C++ files, and none was named\n");
  fmt::print("The grammar for .br files is in {}\n",
             (fs::path(toolchain.include_dir).parent_path() / "share/freshet/editors").string());
  return status;
} catch (const Json::type_error&) {
  throw Error("a compile database can hold only paths and flags that are UTF-8");
}

}  // namespace freshet::tools
