#include "runtime/process/settings.h"

#include <fmt/format.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>

#include "freshet/exceptions.h"

namespace freshet::runtime {

PlanMode plan_mode() {
  const char* setting = std::getenv("FRESHET_PLAN");
  const std::string_view name = setting != nullptr ? setting : "";
  if (name.empty() || name == "auto") return PlanMode::Auto;
  if (name == "off") return PlanMode::Off;
  if (name == "always") return PlanMode::Always;
  refuse_to_run(fmt::format("FRESHET_PLAN is '{}'; use auto, off or always", name));
}

uint32_t positive_number(std::string_view text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? number : 0;
}

uint64_t memory_limit() {
  const char* setting = std::getenv("FRESHET_MEMORY_MB");
  const std::string_view text = setting != nullptr ? setting : "";
  if (text.empty()) return UINT64_MAX;
  const uint32_t megabytes = positive_number(text);
  if (megabytes == 0) {
    refuse_to_run(fmt::format("FRESHET_MEMORY_MB is '{}'; use a positive number of MiB", text));
  }
  return uint64_t{megabytes} << 20;
}

bool shows_plans() {
  static const bool is_on = [] {
    const char* setting = std::getenv("FRESHET_SHOW_PLANS");
    return setting != nullptr && *setting != '\0' && std::string_view(setting) != "0";
  }();
  return is_on;
}

bool may_resize() {
  static const bool is_allowed = std::getenv("BRT_DISABLE_STREAM_RESIZE") == nullptr;
  return is_allowed;
}

void log_error(std::string_view message) {
  static std::FILE* const log = []() -> std::FILE* {
    const char* level = std::getenv("BRT_LOG_LEVEL");
    if (level == nullptr || std::atoi(level) <= 0) return nullptr;
    const char* folder = std::getenv("BRT_LOG_PATH");
    const char* prefix = std::getenv("BRT_LOG_PREFIX");
    if (folder == nullptr && prefix == nullptr) return stderr;
    const std::string path =
        fmt::format("{}/{}.log", folder ? folder : ".", prefix ? prefix : "brook");
    if (std::FILE* file = std::fopen(path.c_str(), "ae")) return file;
    std::perror(("freshet: logging here instead of to " + path).c_str());
    return stderr;
  }();
  if (log == nullptr) return;
  std::fputs(fmt::format("freshet: log: {}\n", message).c_str(), log);
  std::fflush(log);
}

void refuse_to_run(std::string_view reason) {
  if (throws_refusals) throw Exception(brook::BR_ERROR_NOT_SUPPORTED, std::string(reason));
  fmt::print(stderr, "freshet: error: {}\n", reason);
  std::fflush(nullptr);
  // Destructors would come back here through any static stream.
  std::_Exit(EXIT_FAILURE);
}

}  // namespace freshet::runtime
