#include "backend/survey.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "backend/cpu/device.h"
#include "backend/cpu/plugin.h"
#include "backend/host/threads.h"

namespace freshet::backend {
namespace {

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  // The first processor's entry ends at an empty line.
  for (std::string line; getline(info, line) && !line.empty();) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "host processor";
}

std::string details() {
  const double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  std::string threads;
  try {
    const uint32_t count = host::thread_count();
    threads = fmt::format("{} thread{}", count, count == 1 ? "" : "s");
  } catch (const Error& error) {
    threads = error.what();
  }
  return fmt::format("{:.1f} GiB, {}", bytes / (1 << 30), threads);
}

// Large processors report the sum of caches that no one thread can use together.
uint64_t last_level_cache_bytes() {
  constexpr int64_t kAssumed = 8 << 20;
  constexpr int64_t kMost = 64 << 20;
  const int64_t reported = sysconf(_SC_LEVEL3_CACHE_SIZE);
  return reported > 0 ? std::min(reported, kMost) : kAssumed;
}

uint64_t own_cache_bytes() {
  constexpr int64_t kAssumed = 512 << 10;
  constexpr int64_t kMost = 2 << 20;
  const int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return reported > 0 ? std::min(reported, kMost) : kAssumed;
}

std::unique_ptr<Device> open_host() {
  return cpu::open_device(cpu::host_target(), own_cache_bytes(), last_level_cache_bytes());
}

}  // namespace

Survey survey_cpu() {
  std::string absence = cpu::plugin_absence();
  if (!absence.empty()) return {.absence = std::move(absence)};
  return {.devices = {{.name = processor_name(), .details = details(), .open = open_host}}};
}

}  // namespace freshet::backend
