// Starting other programs. No shell is involved, so any path or argument is safe. Failures throw
// std::system_error.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace freshet {

// A program, then its arguments. It is sought along PATH unless its name has a slash.
using Command = std::vector<std::string>;

std::optional<std::string> find_program(const std::string& name);

// What a child starts with. By default, that is whatever this process has.
struct Surroundings {
  static constexpr int kNothing = -1;  // in place of an open file: /dev/null

  int input = 0;
  int output = 1;
  int errors = 2;
  std::string folder;
  std::optional<std::vector<std::string>> environment;  // NAME=value
};

struct Ending {
  int status;  // as a shell gives it: 128 plus the signal, if there was one
  int signal;
};

pid_t start_process(const Command& command, const Surroundings& surroundings = {});
Ending wait_for_process(pid_t child);

// Runs `work` in a copy of this process, which must have one thread. The copy is not its child, so
// nobody need wait for it. Returns 0, or the errno of a fork that failed.
[[nodiscard]] int start_orphan(const std::function<void()>& work);

struct Printed {
  std::string text;
  bool has_succeeded = false;
};

// Runs the command to its end, and collects its standard output. This one does not throw: a program
// that cannot start has not succeeded.
Printed printed_by(const Command& command, Surroundings surroundings = {});

// These replace this process. In the second the program is an open file, and `command[0]` is only
// its name.
[[noreturn]] void become(const Command& command);
[[noreturn]] void become(int program, const Command& command);

}  // namespace freshet
