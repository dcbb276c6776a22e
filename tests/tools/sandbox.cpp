#include "sandbox.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace freshet::test {
namespace {

namespace fs = std::filesystem;

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

testing::AssertionResult expect(bool ok, const Outcome& outcome) {
  return testing::AssertionResult(ok) << "status " << outcome.status << "\nstdout: " << outcome.out
                                      << "\nstderr: " << outcome.err;
}

}  // namespace

testing::AssertionResult printed(const Outcome& outcome, std::string_view out) {
  return expect(outcome.status == 0 && outcome.out == out && outcome.err.empty(), outcome);
}

testing::AssertionResult failed(const Outcome& outcome, int status, std::string_view err_part) {
  return expect(outcome.status == status && occurrences(outcome.err, err_part) > 0, outcome);
}

size_t occurrences(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(part, at)) != std::string_view::npos; at++) count++;
  return count;
}

Sandbox::Sandbox() : folder_(fs::temp_directory_path() / "it's $a tést; #XXXXXX") {
  if (!mkdtemp(folder_.data())) throw std::runtime_error("cannot make " + folder_);
  set("FRESHET_CACHE", path("the cache"));
  set("FRESHET_BACKEND", "check");
  for (const char* name : {"FRESHET_PLAN", "FRESHET_STATS", "BRT_RUNTIME", "BRT_ADAPTER"}) {
    set(name, "");
  }
}

Sandbox::~Sandbox() { fs::remove_all(folder_); }

void Sandbox::write(const std::string& name, std::string_view text) const {
  fs::create_directories(fs::path(path(name)).parent_path());
  std::ofstream(path(name), std::ios::binary) << text;
}

void Sandbox::write_script(const std::string& name, const std::string& text) const {
  write(name, "#!/bin/sh\n" + text + '\n');
  fs::permissions(path(name), fs::perms::owner_all);
}

std::string Sandbox::read(const std::string& name) const {
  std::ostringstream text;
  text << std::ifstream(path(name), std::ios::binary).rdbuf();
  return text.str();
}

Outcome Sandbox::execute(const Words& command) const {
  Words environment;
  for (char** entry = environ; *entry; entry++) {
    const std::string setting = *entry;
    if (!changes_.contains(setting.substr(0, setting.find('=')))) environment.push_back(setting);
  }
  for (const auto& [variable, value] : changes_) {
    if (!value.empty()) environment.push_back(variable + '=' + value);
  }

  static std::atomic<int> runs;
  const std::string out = ".out" + std::to_string(++runs);
  const std::string err = out + ".err";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder_.c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command[0].c_str(), &actions, nullptr,
                                 pointers_to(command).data(), pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return {127, "", "cannot start " + command[0]};
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read(out), read(err)};
}

Outcome Sandbox::freshet(Words arguments) const {
  arguments.insert(arguments.begin(), FRESHET_BIN_DIR "/freshet");
  return execute(arguments);
}

Outcome Sandbox::brcc(Words arguments) const {
  arguments.insert(arguments.begin(), FRESHET_BIN_DIR "/brcc");
  return execute(arguments);
}

}  // namespace freshet::test
