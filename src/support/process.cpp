#include "support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

namespace freshet {
namespace {

[[noreturn]] void throw_error(int error, const std::string& attempt) {
  throw std::system_error(error, std::generic_category(), attempt);
}

bool is_program(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

void redirect(posix_spawn_file_actions_t& actions, int standard, int file) {
  if (file == Surroundings::kNothing) {
    posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_RDWR, 0);
  } else if (file != standard) {
    posix_spawn_file_actions_adddup2(&actions, file, standard);
  }
}

std::string read_to_end(int file) {
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(file, buffer.data(), buffer.size())) != 0;) {
    if (count < 0 && errno != EINTR) break;
    text.append(buffer.data(), std::max<ssize_t>(count, 0));
  }
  return text;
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

pid_t start_process(const Command& command, const Surroundings& surroundings) {
  const auto& environment = surroundings.environment;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!surroundings.folder.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, surroundings.folder.c_str());
  }
  redirect(actions, STDIN_FILENO, surroundings.input);
  redirect(actions, STDOUT_FILENO, surroundings.output);
  redirect(actions, STDERR_FILENO, surroundings.errors);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, command[0].c_str(), &actions, nullptr, pointers_to(command).data(),
                   environment ? pointers_to(*environment).data() : environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw_error(error, "cannot start '" + command[0] + "'");
  return child;
}

Ending wait_for_process(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw_error(errno, "cannot wait for a program");
  }
  if (WIFSIGNALED(status)) return {128 + WTERMSIG(status), WTERMSIG(status)};
  return {WEXITSTATUS(status), 0};
}

int start_orphan(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child < 0) return errno;
  if (child > 0) return wait_for_process(child).status;
  if (const pid_t orphan = fork(); orphan != 0) _exit(orphan < 0 ? errno : 0);
  work();
  _exit(0);
}

Printed printed_by(const Command& command, Surroundings surroundings) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  surroundings.output = ends[1];
  Printed printed;
  try {
    const pid_t child = start_process(command, surroundings);
    close(std::exchange(ends[1], -1));
    printed.text = read_to_end(ends[0]);
    printed.has_succeeded = wait_for_process(child).status == 0;
  } catch (const std::system_error&) {
    // It did not start, or this process ignores SIGCHLD and cannot learn how it ended.
  }
  for (const int end : ends) {
    if (end >= 0) close(end);
  }
  return printed;
}

void become(const Command& command) {
  execvp(command[0].c_str(), pointers_to(command).data());
  const int error = errno;
  throw_error(error, "cannot start '" + command[0] + "'");
}

void become(int program, const Command& command) {
  fexecve(program, pointers_to(command).data(), environ);
  const int error = errno;
  throw_error(error, "cannot run the program (does the cache folder allow execution?)");
}

}  // namespace freshet
