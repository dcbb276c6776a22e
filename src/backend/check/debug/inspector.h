// Watches one call for every kind of Finding.
#pragma once

#include "backend/check/debug/loops.h"
#include "backend/check/debug/races.h"
#include "backend/check/debug/suspects.h"

namespace freshet::backend::check::debug {

struct Conditions {
  uint64_t max_rounds;  // of the loops of one instance, or of one group
  Blanks blanks;
};

// A loop that never ends would hang the program, so that finding ends it.
class Inspector final : public Observer {
 public:
  Inspector(const Interpreter& interpreter, const Conditions& conditions);

  void start_group(std::span<const Instance> group) override;
  void before(const Code& code, const Instance& instance) override;
  void met(const Code& meeting, std::span<const Instance> group) override;
  void yielded(const Listing& listing, const Instance& instance) override;

  void publish() const { findings_.publish(); }

 private:
  void access(const Code& code, const Instance& instance);
  bool changes_memory(const Code& code, const Instance& instance) const;
  void check_range(const Code& code, const Instance& instance);

  const Interpreter& interpreter_;
  Findings findings_;
  Suspects suspects_;
  Races races_;
  Loops loops_;
};

}  // namespace freshet::backend::check::debug
