#include "runtime/ranks/launcher.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <set>
#include <string>

#include "runtime/process/settings.h"

namespace freshet::runtime {
namespace {

std::ifstream file_about(pid_t process, std::string_view name) {
  return std::ifstream(fmt::format("/proc/{}/{}", process, name));
}

// The settings that it started with, and that say which rank of which job it is.
std::set<std::string> rank_settings_of(pid_t process) {
  constexpr std::array kNames = {
      "OMPI_COMM_WORLD_RANK=", "PMI_RANK=",    "PMI_ID=", "PMIX_NAMESPACE=", "PMIX_RANK=",
      "SLURM_STEP_ID=",        "SLURM_PROCID="};
  std::set<std::string> settings;
  std::ifstream environment = file_about(process, "environ");
  for (std::string setting; getline(environment, setting, '\0');) {
    if (std::ranges::any_of(kNames, [&](const char* name) { return setting.starts_with(name); }))
      settings.insert(setting);
  }
  return settings;
}

bool has_loaded_freshet(pid_t process) {
  std::ifstream maps = file_about(process, "maps");
  for (std::string line; getline(maps, line);) {
    if (line.find("/libbrook.so") != std::string::npos) return true;
  }
  return false;
}

pid_t parent_of(pid_t process) {
  constexpr std::string_view kLabel = "PPid:\t";
  std::ifstream status = file_about(process, "status");
  for (std::string line; getline(status, line);) {
    if (line.starts_with(kLabel))
      return static_cast<pid_t>(positive_number(line.substr(kLabel.size())));
  }
  return 0;
}

}  // namespace

uint32_t launched_processes() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* setting = std::getenv(variable)) return std::max(positive_number(setting), 1U);
  }
  return 1;
}

bool descends_from_a_rank() {
  const std::set<std::string> own = rank_settings_of(getpid());
  if (own.empty()) return false;
  // A launcher gives each rank a process group, which even an orphan stays in.
  for (pid_t elder : {getppid(), getpgrp()}) {
    for (; elder != getpid() && rank_settings_of(elder) == own; elder = parent_of(elder)) {
      if (has_loaded_freshet(elder)) return true;
    }
  }
  return false;
}

}  // namespace freshet::runtime
