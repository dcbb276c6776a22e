// How long a user waits for the tools. Each gives milliseconds, or says on standard error what
// failed and gives nothing.
#pragma once

#include <optional>
#include <string>

namespace bench {

// An empty folder, removed with all that it holds.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& path() const { return path_; }
  // Makes it a command's kernel cache.
  std::string as_cache() const;

 private:
  std::string path_;
};

// `freshet check` on 2,000 lines of kernels.
std::optional<double> time_check();
// `freshet build` on a ten-line program, with an empty cache.
std::optional<double> time_build();
// `freshet run` on that program once it is cached. It fails if it compiles a kernel.
std::optional<double> time_start();

}  // namespace bench
