// What the debugger finds, and how it says so.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "backend/check/interpreter.h"

namespace freshet::backend::check::debug {

enum class Finding : uint8_t {
  ScatterOutOfRange,
  ArrayOutOfRange,
  ScatterRace,
  SharedRace,
  UnsetLocal,
  UnsetShared,
  IntegerDivision,
  FloatDivision,
  NeverWritten,
  Divergence,
  EndlessLoop,
  ClampedGather,
};

// Those of one call. Each kind is described once for each line and parameter, and then counted.
class Findings {
 public:
  explicit Findings(const Interpreter& interpreter) : interpreter_(interpreter) {}

  template <class Describe>
  void add(Finding kind, ir::Location location, uint32_t slot, const Instance& instance,
           Describe&& describe) {
    Entry& entry = entries_[{location.file, location.line, kind, slot}];
    if (entry.count++ == 0) entry = {describe(), instance.position, 1};
  }

  // Prints what this process has not yet seen, and adds all to its summary. Thread-safe.
  void publish() const;

  // "(3, 1)": x first, like instance().
  std::string spell(const Position& position) const;
  // "line 7", or "other.br:7" if that is not the file of `from`.
  std::string spell(ir::Location location, ir::Location from) const;

 private:
  struct Entry {
    std::string text;
    Position position{};
    uint64_t count = 0;
  };

  std::string file_of(ir::Location location) const;

  const Interpreter& interpreter_;
  std::map<std::tuple<uint32_t, uint32_t, Finding, uint32_t>, Entry> entries_;
};

// Returns the number of errors.
size_t print_summary(size_t unasked_failures = 0, size_t asked_failures = 0);
[[noreturn]] void end_with_failure();

}  // namespace freshet::backend::check::debug
