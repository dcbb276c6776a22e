// Timing one workload in a process of its own.
#pragma once

#include <cstdio>
#include <optional>
#include <string>

namespace bench {

struct Run {
  std::string program;
  std::string workload;
  std::string environment;  // NAME=value, as the shell would take it
};

bool is_built(const std::string& program);

std::string shell_word(const std::string& text);
std::string command_of(const Run& run, const std::string& backend, const std::string& scale);
// Reads the last line of what popen started, closes it, and gives what time_of does.
std::optional<double> result_of(std::FILE* output, const std::string& command);

// The median in milliseconds. If the run fails or its result is wrong, says so on standard error
// and returns nothing.
std::optional<double> time_of(const Run& run, const std::string& backend, const std::string& scale);

}  // namespace bench
