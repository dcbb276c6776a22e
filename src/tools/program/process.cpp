#include "tools/program/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <thread>

#include "tools/generate/error.h"

namespace freshet::tools {
namespace {

bool is_program(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

std::vector<char*> argv_of(const Command& command) {
  std::vector<char*> argv;
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  return argv;
}

// Standard input and output belong to the program that is being built.
pid_t start(const Command& command) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, command[0].c_str(), &actions, nullptr, argv_of(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error("cannot start '" + command[0] + "': " + std::strerror(error));
  return child;
}

bool succeeds(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail_with_errno("cannot wait for the compiler");
  }
  if (WIFSIGNALED(status)) fmt::print(stderr, "compiler: {}\n", strsignal(WTERMSIG(status)));
  return status == 0;
}

}  // namespace

std::optional<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_program(name) ? std::optional(name) : std::nullopt;
  }
  const char* variable = std::getenv("PATH");
  const std::string folders = variable ? variable : "/usr/bin:/bin";
  for (size_t begin = 0, end = 0; begin <= folders.size(); begin = end + 1) {
    end = std::min(folders.find(':', begin), folders.size());
    std::string path = (end > begin ? folders.substr(begin, end - begin) : ".") + '/' + name;
    if (is_program(path)) return path;
  }
  return std::nullopt;
}

bool run_commands(const std::vector<Command>& commands) {
  const size_t cores = std::max(1U, std::thread::hardware_concurrency());
  std::deque<pid_t> running;
  bool ok = true;
  const auto wait_until_below = [&](size_t limit) {
    for (; running.size() >= limit; running.pop_front()) ok = succeeds(running.front()) && ok;
  };
  for (const Command& command : commands) {
    wait_until_below(cores);
    if (ok) running.push_back(start(command));
  }
  wait_until_below(1);
  return ok;
}

void become(int program, const Command& command) {
  fexecve(program, argv_of(command).data(), environ);
  fail_with_errno("cannot run the program (does the cache folder allow execution?)");
}

}  // namespace freshet::tools
