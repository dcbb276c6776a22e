// Starts programs under MPI's launchers, on this machine alone.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/process.h"

namespace freshet::test {

struct Outcome {
  int status;
  std::string output;
  std::string errors;
};

struct Job {
  Command command;
  unsigned ranks = 0;  // 0 is one process, with no launcher
  std::map<std::string, std::string> settings =
      {};  // on ranks, FRESHET_SPLIT is `always` unless here
  std::string family = families().front();

  static std::vector<std::string> families();
  // Ends it if it hangs.
  Outcome run() const;
};

// Of a file in the build folder.
std::string built(const std::string& path);
std::string backend_in_use();

}  // namespace freshet::test
