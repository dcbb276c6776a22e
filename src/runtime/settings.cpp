#include "runtime/settings.h"

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>

namespace freshet::runtime {

PlanMode plan_mode() {
  const char* setting = std::getenv("FRESHET_PLAN");
  const std::string_view name = setting != nullptr ? setting : "";
  if (name.empty() || name == "auto") return PlanMode::Auto;
  if (name == "off") return PlanMode::Off;
  if (name == "always") return PlanMode::Always;
  refuse_to_run(fmt::format("FRESHET_PLAN is '{}'; use auto, off or always", name));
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
  fmt::print(stderr, "freshet: error: {}\n", reason);
  std::fflush(nullptr);
  // Destructors would come back here through any static stream.
  std::_Exit(EXIT_FAILURE);
}

}  // namespace freshet::runtime
