#include "lang/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace freshet::lang {
namespace {

constexpr uint32_t kMaxErrors = 50;
constexpr uint32_t kMaxWarnings = 200;
constexpr size_t kMaxSuggestedLength = 64;

bool same_letter(char a, char b) {
  return std::tolower(static_cast<uint8_t>(a)) == std::tolower(static_cast<uint8_t>(b));
}

// Insertions, deletions, replacements and swaps of neighbours; case is free.
size_t edit_distance(std::string_view a, std::string_view b) {
  const size_t width = b.size() + 1;
  std::vector<size_t> table((a.size() + 1) * width);
  const auto cost = [&](size_t i, size_t j) -> size_t& { return table[i * width + j]; };
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost(i, j) = i + j;
        continue;
      }
      cost(i, j) = std::min({cost(i - 1, j) + 1, cost(i, j - 1) + 1,
                             cost(i - 1, j - 1) + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost(i, j) = std::min(cost(i, j), cost(i - 2, j - 2) + 1);
      }
    }
  }
  return table.back();
}

}  // namespace

Diagnostic diagnose(const Sources& sources, Problem problem, Location location, std::string message,
                    std::string cure) {
  const Position position = sources.position(location);
  return {.name = problem.kind().name,
          .severity = problem.kind().severity,
          .file = std::string(position.path),
          .line = position.line,
          .column = position.column,
          .message = std::move(message),
          .source_line = std::string(sources.line_at(location)),
          .cure = std::move(cure)};
}

void Reporter::add(Problem problem, Location location, std::string message, std::string cure) {
  if (problem.kind().severity == Severity::Error) {
    ++error_count_;
  } else if (++warning_count_ > kMaxWarnings) {
    return;
  }
  // A message may quote any bytes of the source.
  std::ranges::replace_if(message, [](char c) { return static_cast<uint8_t>(c) < ' '; }, '?');
  Diagnostic added = diagnose(sources_, problem, location, std::move(message), std::move(cure));
  // One mistake in a macro, in a generic kernel or at the end of a file can be met many times.
  const auto is_known = [&] {
    return std::ranges::find(diagnostics_, added) != diagnostics_.end();
  };
  if (is_known()) return;
  if (added.severity == Severity::Error && !context_.empty())
    added.message += fmt::format(" ({})", context_);
  if (!is_known()) diagnostics_.push_back(std::move(added));
}

void Reporter::report(Problem problem, Location location, std::string message, std::string cure) {
  if (error_count_ >= kMaxErrors) abandon("too-many-errors", location, "too many errors; stopping");
  add(problem, location, std::move(message), std::move(cure));
}

void Reporter::abandon(Problem problem, Location location, std::string message, std::string cure) {
  add(problem, location, std::move(message), std::move(cure));
  throw Abandoned();
}

bool Reporter::passes_quietly(const std::function<void()>& attempt) {
  const size_t kept = diagnostics_.size();
  const uint32_t errors = error_count_;
  attempt();
  diagnostics_.resize(kept);
  return std::exchange(error_count_, errors) == errors;
}

std::vector<Diagnostic> Reporter::take() {
  std::map<std::string, size_t> file_order;
  for (const Diagnostic& each : diagnostics_) file_order.emplace(each.file, file_order.size());
  std::ranges::stable_sort(diagnostics_, {}, [&](const Diagnostic& each) {
    return std::tuple(each.name == "too-many-errors", file_order[each.file], each.line,
                      each.column);
  });
  return std::move(diagnostics_);
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string suggest(std::string_view name, std::span<const std::string_view> candidates) {
  if (name.size() > kMaxSuggestedLength) return {};
  std::string_view nearest;
  size_t bound = std::min<size_t>(name.size() / 3, 3) + 1;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() >= name.size() + bound || name.size() >= candidate.size() + bound)
      continue;
    const size_t distance = edit_distance(name, candidate);
    if (distance < bound && candidate != name) {
      bound = distance;
      nearest = candidate;
    }
  }
  return nearest.empty() ? std::string() : fmt::format("did you mean '{}'?", nearest);
}

}  // namespace freshet::lang
