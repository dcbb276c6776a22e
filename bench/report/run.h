// Timing one workload in a process of its own.
#pragma once

#include <optional>
#include <string>

#include "support/process.h"

namespace bench {

struct Run {
  std::string program;
  std::string workload;
  std::string environment;  // NAME=value, as the shell would take it
};

bool is_built(const std::string& program);

std::string shell_word(const std::string& text);
freshet::Command in_shell(const std::string& command);
std::string command_of(const Run& run, const std::string& backend, const std::string& scale);
// What time_of gives, from the last line of a command that has ended.
std::optional<double> result_of(const freshet::Printed& line, const std::string& command);

// The median in milliseconds. If the run fails or its result is wrong, says so on standard error
// and returns nothing.
std::optional<double> time_of(const Run& run, const std::string& backend, const std::string& scale);

}  // namespace bench
