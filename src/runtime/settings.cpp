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

void refuse_to_run(std::string_view reason) {
  fmt::print(stderr, "freshet: error: {}\n", reason);
  std::fflush(nullptr);
  // Destructors would come back here through any static stream.
  std::_Exit(EXIT_FAILURE);
}

}  // namespace freshet::runtime
