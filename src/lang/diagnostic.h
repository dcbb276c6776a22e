// What the compiler tells the user about their source.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::lang {

enum class Severity : uint8_t { Warning, Error };

struct Diagnostic {
  std::string_view name;  // stable, such as "assign-to-input"
  Severity severity = Severity::Error;
  std::string file;
  uint32_t line = 0;    // from 1
  uint32_t column = 0;  // in bytes, from 1
  std::string message;
  std::string source_line;
  std::string cure;  // may be empty

  bool operator==(const Diagnostic&) const = default;
};

// "file:line:column: error: message [name]", the source line, a caret and the cure, each ending in
// a newline.
std::string render(const Diagnostic& diagnostic);
std::string render(std::span<const Diagnostic> diagnostics);

bool has_errors(std::span<const Diagnostic> diagnostics);

// A mistake in the user's program or request. `what` is ready to print.
class CompileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace freshet::lang
