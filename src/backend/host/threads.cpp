#include "backend/host/threads.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

#include "backend/device.h"

namespace freshet::backend::host {
namespace {

constexpr uint32_t kMaxThreads = 1024;

std::atomic<uint32_t> sharing_processes = 1;

std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// Version 2 keeps both numbers in one file and version 1 in two. No limit is "max" or -1.
std::optional<uint32_t> quota_in(const std::string& group) {
  std::istringstream numbers(contents_of(group + "/cpu.max") +
                             contents_of(group + "/cpu.cfs_quota_us") + ' ' +
                             contents_of(group + "/cpu.cfs_period_us"));
  int64_t quota = 0;
  int64_t period = 0;
  if (!(numbers >> quota >> period) || quota <= 0 || period <= 0) return std::nullopt;
  return std::min<int64_t>((quota + period - 1) / period, kMaxThreads);
}

uint32_t processors_in_affinity_mask() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace

std::optional<uint32_t> processor_quota(std::string_view membership, const std::string& mount) {
  std::optional<uint32_t> tightest;
  std::istringstream lines{std::string(membership)};
  std::string number;
  std::string controllers;
  std::string group;
  while (getline(lines, number, ':') && getline(lines, controllers, ':') && getline(lines, group)) {
    const bool names_cpu = fmt::format(",{},", controllers).find(",cpu,") != std::string::npos;
    if (!controllers.empty() && !names_cpu) continue;
    while (true) {
      const auto quota = quota_in(fmt::format("{}/{}{}", mount, controllers, group));
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      const size_t slash = group.rfind('/');
      if (slash == std::string::npos) break;
      group.resize(slash);
    }
  }
  return tightest;
}

uint32_t usable_processors() {
  static const std::optional<uint32_t> quota =
      processor_quota(contents_of("/proc/self/cgroup"), "/sys/fs/cgroup");
  return std::min(processors_in_affinity_mask(), quota.value_or(kMaxThreads));
}

void share_processors(uint32_t processes) { sharing_processes = processes; }

uint32_t thread_count() {
  const char* setting = std::getenv("FRESHET_THREADS");
  if (setting == nullptr || *setting == '\0')
    return std::max(usable_processors() / sharing_processes, 1U);
  const std::string_view text = setting;
  uint32_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc{} || *end != '\0' || count == 0 || count > kMaxThreads) {
    throw Error(fmt::format("FRESHET_THREADS is '{}', but must be a whole number from 1 to {}",
                            text, kMaxThreads));
  }
  return count;
}

}  // namespace freshet::backend::host
