#include "huge/fixture.h"

#include <algorithm>
#include <fstream>

namespace freshet::test {
namespace {

constexpr uint32_t kSampleLength = 48;
constexpr uint64_t kSpreadSamples = 11;
constexpr uint64_t kStreamBytes = uint64_t{4200} << 20;
constexpr uint64_t kSpareBytes = uint64_t{3} << 30;

uint64_t number_in(const char* path, uint64_t otherwise) {
  uint64_t number = 0;
  return std::ifstream(path) >> number ? number : otherwise;
}

// What the machine has left, and the control group if it has a limit.
uint64_t free_host_bytes() {
  std::ifstream figures("/proc/meminfo");
  for (std::string word; figures >> word && word != "MemAvailable:";) {
  }
  uint64_t kilobytes = 0;
  figures >> kilobytes;
  const uint64_t limit =
      std::min(number_in("/sys/fs/cgroup/memory.max", UINT64_MAX),
               number_in("/sys/fs/cgroup/memory/memory.limit_in_bytes", UINT64_MAX));
  return std::min(kilobytes << 10, limit);
}

// The pool keeps what earlier tests used until it is asked for a size that it lacks.
void empty_the_pool() {
  static uint32_t turn = 0;
  blank<uchar>(uint64_t{40 + 2 * turn++} << 20).finish();
}

bool device_holds(uint32_t streams) {
  std::vector<Stream<uchar>> held;
  while (held.size() < streams) {
    if (held.emplace_back(blank<uchar>(4, kStreamBytes / 4)).finish()) continue;
    held.back().errorLog();
    return false;
  }
  return true;
}

}  // namespace

std::vector<Stretch> samples_of(const brook::stream& stream, size_t element_bytes) {
  const uint64_t count = stream.size();
  const auto extent = [&](unsigned axis) -> uint64_t {
    return axis < stream.rank() ? stream.extent(axis) : 1;
  };
  std::vector<uint64_t> marks = {0, count};
  for (uint64_t i = 1; i < kSpreadSamples; i++) marks.push_back(count * i / kSpreadSamples);
  for (uint64_t bytes = kTwoGiB; bytes < count * element_bytes; bytes += kTwoGiB) {
    marks.push_back(bytes / element_bytes);
  }

  std::vector<Stretch> samples;
  for (const uint64_t mark : marks) {
    const uint64_t reach = std::min<uint64_t>(kSampleLength, 4 * extent(0));
    const uint64_t end = std::min(mark + reach, count);
    for (uint64_t at = mark - std::min(mark, reach); at < end; at += samples.back().length) {
      const uint64_t row = at / extent(0);
      const uint64_t layer = row / extent(1);
      const uint32_t x = at % extent(0);
      samples.push_back({x, static_cast<uint32_t>(row % extent(1)),
                         static_cast<uint32_t>(layer % extent(2)),
                         static_cast<uint32_t>(layer / extent(2)),
                         static_cast<uint32_t>(std::min(end - at, extent(0) - x))});
    }
  }
  return samples;
}

testing::AssertionResult is_refused(const brook::stream& stream, const std::string& words) {
  const brook::BRerror code = stream.error();
  const std::string log = stream.errorLog();
  if (code == brook::BR_ERROR_NOT_SUPPORTED && log.find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "its error is " << code << ": " << log;
}

bool runs_on_host() {
  const std::string backend = backend_name();
  return backend == "cpu" || backend == "check";
}

bool has_room(uint32_t streams, uint32_t copies) {
  empty_the_pool();
  // An OpenCL device may be the host's own processor.
  const bool is_apart = std::string(backend_name()) == "cuda";
  const uint32_t on_host = copies + (is_apart ? 0 : streams);
  return on_host * kStreamBytes + kSpareBytes <= free_host_bytes() &&
         (runs_on_host() || device_holds(streams));
}

}  // namespace freshet::test
