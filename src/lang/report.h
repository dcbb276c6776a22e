// The catalogue of diagnostics, and their collection during one compilation.
#pragma once

#include <array>
#include <exception>
#include <functional>
#include <utility>

#include "lang/diagnostic.h"
#include "lang/source.h"

namespace freshet::lang {

struct ProblemKind {
  std::string_view name;
  Severity severity = Severity::Error;
};

// Every entry has a file test in tests/diagnostics, and a row in docs/diagnostics.md.
inline constexpr auto kProblemKinds = std::to_array<ProblemKind>({
    // Text and preprocessing.
    {"file-limit"},
    {"unterminated-comment"},
    {"bad-literal"},
    {"bad-directive"},
    {"bad-condition"},
    {"unbalanced-conditional"},
    {"error-directive"},
    {"macro-arguments"},
    {"bad-paste"},
    {"unknown-library"},
    {"include-limit"},
    {"expansion-limit"},
    {"mixed-macro"},
    // Syntax.
    {"syntax"},
    {"nesting-limit"},
    {"pointer"},
    {"goto"},
    {"string"},
    {"unsupported"},
    // Names.
    {"unknown-name"},
    {"unknown-type"},
    {"unknown-member"},
    {"cuda-builtin"},
    {"redefinition"},
    {"mutable-global"},
    {"host-function"},
    {"undefined-kernel"},
    // Declarations.
    {"bad-type"},
    {"missing-kernel"},
    {"bad-parameter"},
    {"bad-reduction"},
    {"not-associative"},
    {"bad-template"},
    {"bad-group"},
    {"missing-group"},
    {"bad-shared"},
    {"local-stream"},
    {"array-size"},
    {"bad-initialiser"},
    {"not-constant"},
    {"no-output", Severity::Warning},
    // Expressions.
    {"type-mismatch"},
    {"bad-operand"},
    {"bad-subscript"},
    {"bad-swizzle"},
    {"vector-condition"},
    {"vector-truncation", Severity::Warning},
    {"vector-extension", Severity::Warning},
    {"assign-to-input"},
    {"assign-to-gather"},
    {"assign-to-constant"},
    {"not-assignable"},
    // Calls.
    {"not-callable"},
    {"argument-count"},
    {"no-overload"},
    {"ambiguous-call"},
    {"bad-atomic"},
    {"bad-push"},
    {"bad-format"},
    {"expected-gather"},
    {"expected-stream"},
    {"recursion"},
    {"position-in-reduction"},
    {"inline-limit"},
    // Statements.
    {"misplaced-jump"},
    {"bad-case"},
    {"bad-return"},
    {"missing-return", Severity::Warning},
    {"too-many-errors"},
});

// An entry of the catalogue. A name that is not listed does not compile.
class Problem {
 public:
  consteval Problem(const char* name) {  // NOLINT(google-explicit-constructor)
    while (kProblemKinds.at(index_).name != name) ++index_;
  }

  const ProblemKind& kind() const { return kProblemKinds[index_]; }

 private:
  size_t index_ = 0;
};

// Ends a compilation that cannot usefully go on. The reason has been reported.
struct Abandoned : std::exception {};

class Reporter {
 public:
  explicit Reporter(const Sources& sources) : sources_(sources) {}

  // Throws Abandoned once there are too many errors.
  void report(Problem problem, Location location, std::string message, std::string cure = {});
  [[noreturn]] void abandon(Problem problem, Location location, std::string message,
                            std::string cure = {});

  // Errors from now on also say how the code being checked came to be needed. Returns what they
  // said before.
  std::string set_context(std::string context) {
    return std::exchange(context_, std::move(context));
  }

  // Whether `attempt` reports no error. Nothing that it reports is kept.
  bool passes_quietly(const std::function<void()>& attempt);

  uint32_t error_count() const { return error_count_; }
  // In order of position within each file.
  std::vector<Diagnostic> take();

 private:
  void add(Problem problem, Location location, std::string message, std::string cure);

  const Sources& sources_;
  std::vector<Diagnostic> diagnostics_;
  std::string context_;
  uint32_t error_count_ = 0;
  uint32_t warning_count_ = 0;
};

Diagnostic diagnose(const Sources& sources, Problem problem, Location location, std::string message,
                    std::string cure);

// "1 argument", "2 arguments".
std::string counted(size_t count, std::string_view noun);

// "did you mean 'x'?" for the candidate nearest to a misspelt name, or nothing if none is near.
std::string suggest(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace freshet::lang
