// Finds a loop that never ends.
//
// An instance that comes back to a state that it was in, with no memory changed, is certain to go
// round for ever. States are compared with one that is saved ever more rarely (Brent's method). Any
// other loop is given a limit.
#pragma once

#include <vector>

#include "backend/check/debug/findings.h"

namespace freshet::backend::check::debug {

class Loops {
 public:
  Loops(uint64_t max_rounds, Findings& findings) : max_rounds_(max_rounds), findings_(findings) {}

  void start_group();
  // Memory has changed, or other instances have run.
  void note_change() { saved_at_ = nullptr; }
  // At a Repeat. False if the loop should be given up.
  bool repeat(const Code& code, const Instance& instance);

 private:
  uint64_t max_rounds_;
  Findings& findings_;
  uint64_t rounds_ = 0;  // of all the group's loops
  std::vector<uint64_t> saved_;
  const Code* saved_at_ = nullptr;
  const Code* outermost_ = nullptr;  // of the loops that have repeated since then
};

}  // namespace freshet::backend::check::debug
