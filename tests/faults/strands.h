// A program of independent strands, which between them use each way to reach a device.
#pragma once

#include <brook/Stream.h>

#include <string>
#include <vector>

namespace freshet::test {

struct Expectation {
  brook::Stream<int> stream;
  std::vector<int> values;
};

struct Strand {
  std::string name;
  std::vector<Expectation> inputs;  // those that were uploaded without an error
  std::vector<Expectation> results;
};

// Records all their calls, and waits for little.
std::vector<Strand> start_strands();

}  // namespace freshet::test
