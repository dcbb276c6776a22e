#include "backend/check/debug/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <mutex>

namespace freshet::backend::check::debug {
namespace {

enum class Severity : uint8_t { Error, Warning, Note };

struct FindingInfo {
  std::string_view name;
  Severity severity;
};

// In the order of Finding.
constexpr std::array kFindings = {
    FindingInfo{"scatter-range", Severity::Error},
    FindingInfo{"array-range", Severity::Error},
    FindingInfo{"scatter-race", Severity::Error},
    FindingInfo{"shared-race", Severity::Error},
    FindingInfo{"uninitialised", Severity::Error},
    FindingInfo{"uninitialised-shared", Severity::Error},
    FindingInfo{"division-by-zero", Severity::Error},
    FindingInfo{"float-division-by-zero", Severity::Warning},
    FindingInfo{"never-written", Severity::Warning},
    FindingInfo{"divergent-barrier", Severity::Error},
    FindingInfo{"endless-loop", Severity::Error},
    FindingInfo{"clamped-gather", Severity::Note},
};

struct Summary {
  struct Entry {
    Severity severity;
    std::string message;
    uint64_t count = 0;
    uint64_t calls = 0;
  };

  std::mutex mutex;
  // By file, line, kernel, kind and slot.
  std::map<std::tuple<std::string, uint32_t, std::string, Finding, uint32_t>, Entry> entries;
};

Summary& summary() {
  static auto& all = *new Summary;  // outlives static streams
  return all;
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

void Findings::publish() const {
  static constexpr std::array kSeverities = {"error", "warning", "note"};
  const std::string& kernel = interpreter_.kernel().name;
  const std::lock_guard lock(summary().mutex);
  for (const auto& [key, entry] : entries_) {
    const auto [file_number, line, kind, slot] = key;
    const std::string file = file_of({file_number, line});
    const auto [name, severity] = kFindings[static_cast<size_t>(kind)];
    Summary::Entry& total = summary().entries[{file, line, kernel, kind, slot}];
    total.count += entry.count;
    if (total.calls++ > 0) continue;
    total.severity = severity;
    total.message = fmt::format("{}:{}: {}: {} [{}]\n  in kernel '{}', instance {}", file, line,
                                kSeverities[static_cast<size_t>(severity)], entry.text, name,
                                kernel, spell(entry.position));
    if (severity == Severity::Note) continue;
    std::fflush(stdout);
    fmt::print(stderr, "{}{}\n", total.message,
               entry.count > 1 ? fmt::format("; {} times in this call", entry.count) : "");
  }
}

std::string Findings::spell(const Position& position) const {
  const uint32_t rank = interpreter_.operands().space().rank;
  return fmt::format("({})", fmt::join(position.begin(), position.begin() + rank, ", "));
}

std::string Findings::spell(ir::Location location, ir::Location from) const {
  if (location.file == from.file) return fmt::format("line {}", location.line);
  return fmt::format("{}:{}", file_of(location), location.line);
}

std::string Findings::file_of(ir::Location location) const {
  const ir::Kernel& kernel = interpreter_.kernel();
  return location.file < kernel.files.size() ? kernel.files[location.file] : kernel.name;
}

size_t print_summary(size_t unasked_failures, size_t asked_failures) {
  std::fflush(stdout);
  const std::lock_guard lock(summary().mutex);
  size_t errors = unasked_failures;
  size_t warnings = 0;
  for (const auto& [key, entry] : summary().entries) {
    errors += entry.severity == Severity::Error ? 1 : 0;
    warnings += entry.severity == Severity::Warning ? 1 : 0;
    if (entry.severity != Severity::Note) continue;
    fmt::print(stderr, "{}; {} in {}\n", entry.message, counted(entry.count, "time"),
               counted(entry.calls, "call"));
  }
  const std::string asked =
      ", " + counted(asked_failures, "failure") + " that the program asked about";
  fmt::print(stderr, "freshet debug: {}, {}{}\n", counted(errors, "error"),
             counted(warnings, "warning"), asked_failures > 0 ? asked : "");
  return errors;
}

void end_with_failure() {
  std::cout.flush();
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace freshet::backend::check::debug
