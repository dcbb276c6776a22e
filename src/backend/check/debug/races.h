// Finds accesses to one scatter or shared element, by two instances, whose order matters and is
// not fixed.
//
// A barrier orders a group's accesses. A Fence orders earlier accesses before those of whoever then
// does an atomic operation. Atomics do not race with each other, nor do stores of one value.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "backend/check/debug/findings.h"

namespace freshet::backend::check::debug {

class Races {
 public:
  Races(const Interpreter& interpreter, Findings& findings);

  void start_group(std::span<const Instance> group);
  // `changes` says that a plain store alters the element.
  void before(const Code& code, const Instance& instance, bool changes);
  void pass_barrier();

 private:
  using Time = uint32_t;  // counts barriers and fences

  struct Touch {
    const Code* code = nullptr;
    uint32_t instance = 0;  // in row-major order
    Time time = 0;
  };
  // The latest, and one by another instance: between them they race with all that any could.
  using Touches = std::array<Touch, 2>;

  struct History {
    Touch store;
    Touches loads;
    Touches atomics;
  };

  void touch(History& history, const Code& code, const Instance& instance, bool changes);
  void remember(Touches& touches, const Touch& now) const;
  bool races(const Touch& earlier, const Touch& now) const;
  void report(const Touch& earlier, const Code& code, const Instance& instance);

  const Interpreter& interpreter_;
  Findings& findings_;
  uint32_t group_size_;
  std::unordered_map<const std::byte*, History> scattered_;
  std::vector<std::vector<History>> shared_;  // by slot

  Time now_ = 1;
  uint32_t first_member_ = 0;
  uint32_t next_group_ = 0;  // its first member
  Time last_barrier_ = 0;
  std::vector<bool> has_acquired_;  // by member: it has done an atomic operation, or heard of one
  // What an instance, or all of a group, did before these times is behind a Fence.
  std::unordered_map<uint32_t, Time> instance_fences_;
  std::unordered_map<uint32_t, Time> group_fences_;
};

// "a[2][7]": slowest first, as a kernel writes it.
std::string spell_element(const Interpreter& interpreter, const Code& code,
                          const Instance& instance);

}  // namespace freshet::backend::check::debug
