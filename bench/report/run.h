// Timing one workload in a process of its own.
#pragma once

#include <optional>
#include <string>

namespace bench {

struct Run {
  std::string program;
  std::string workload;
  std::string environment;  // NAME=value, as the shell would take it
};

bool is_built(const std::string& program);

// The median in milliseconds. If the run fails or its result is wrong, says so on standard error
// and returns nothing.
std::optional<double> time_of(const Run& run, const std::string& backend, const std::string& scale);

}  // namespace bench
