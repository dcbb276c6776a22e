#include "lang/diagnostic.h"

#include <fmt/core.h>

#include <algorithm>

namespace freshet::lang {
namespace {

// How much of a very long line is shown on each side of the caret.
constexpr size_t kContext = 120;

bool continues_character(char c) { return (c & 0xc0) == 0x80; }

std::string excerpt(std::string_view line, size_t caret) {
  caret = std::min(caret, line.size());
  const size_t begin = caret > kContext ? caret - kContext : 0;
  std::string shown = begin > 0 ? "..." : "";
  std::string margin(shown.size(), ' ');
  for (const char c : line.substr(begin, caret - begin + kContext)) {
    const bool is_control = static_cast<uint8_t>(c) < ' ' && c != '\t';
    shown += is_control ? '?' : c;
  }
  if (caret + kContext < line.size()) shown += "...";
  for (const char c : line.substr(begin, caret - begin)) {
    if (!continues_character(c)) margin += c == '\t' ? '\t' : ' ';
  }
  return fmt::format("  {}\n  {}^\n", shown, margin);
}

}  // namespace

std::string render(const Diagnostic& diagnostic) {
  std::string text =
      fmt::format("{}:{}:{}: {}: {} [{}]\n", diagnostic.file, diagnostic.line, diagnostic.column,
                  diagnostic.severity == Severity::Error ? "error" : "warning", diagnostic.message,
                  diagnostic.name);
  text += excerpt(diagnostic.source_line, diagnostic.column - 1);
  if (!diagnostic.cure.empty()) text += fmt::format("  help: {}\n", diagnostic.cure);
  return text;
}

std::string render(std::span<const Diagnostic> diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) text += render(diagnostic);
  return text;
}

bool has_errors(std::span<const Diagnostic> diagnostics) {
  return std::ranges::count(diagnostics, Severity::Error, &Diagnostic::severity) > 0;
}

}  // namespace freshet::lang
