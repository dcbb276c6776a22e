#include "runtime/ranks/settings.h"

#include <fmt/format.h>

#include <cstdlib>

#include "runtime/process/settings.h"

namespace freshet::runtime {

std::optional<SplitMode> split_mode() {
  const char* setting = std::getenv("FRESHET_SPLIT");
  const std::string_view name = setting != nullptr ? setting : "";
  if (name.empty()) return std::nullopt;
  if (name == "off") return SplitMode::Off;
  if (name == "auto") return SplitMode::Auto;
  if (name == "always") return SplitMode::Always;
  refuse_to_run(fmt::format("FRESHET_SPLIT is '{}'; use off, auto or always", name));
}

}  // namespace freshet::runtime
