#include "runtime/profile/advice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "runtime/profile/figures.h"

namespace freshet::runtime::profile {
namespace {

constexpr size_t kMostLossesShown = 3;
constexpr double kLeastShareOfEach = 0.01;
constexpr double kLeastShareOfAll = 0.05;
// Memory delivers so much for each element that is far from its neighbours'.
constexpr double kLineBytes = 64;
// The device drains, the host wakes, and the next launch finds the device idle.
constexpr double kLaunchesInAWait = 4;

// A piece of advice in words. Several may come to the same, since a compiler copies calls.
struct Remark {
  std::string text;
  std::string cure;
  uint64_t count = 0;
  uint64_t bytes = 0;
  double seconds = 0;
};

double in_seconds(int64_t nanoseconds) { return 1e-9 * static_cast<double>(nanoseconds); }

double seconds_to_move(double bytes, double speed) { return speed > 0 ? bytes / speed : 0; }

// Without the waits for the device, for code and for memory.
int64_t own_time(const Record& record, Request request) {
  const Requests& all = record.requests[static_cast<size_t>(request)];
  return std::max<int64_t>(all.time - all.delays[0] - all.delays[1] - all.delays[2], 0);
}

double seconds_to_transfer(const Record& record, Request request, uint64_t bytes) {
  const uint64_t all = record.requests[static_cast<size_t>(request)].bytes;
  return seconds_to_move(static_cast<double>(bytes), speed_of(all, own_time(record, request)));
}

// What shares are shares of: the program's own work and the compiler's are not Freshet's to save.
double busy_seconds(const Record& record) {
  int64_t time = own_time(record, Request::Read) + own_time(record, Request::Write);
  for (const auto& [label, work] : record.work) time += work.time;
  return in_seconds(time);
}

bool had_a_part(const Label& label, const Advice& advice) {
  return std::ranges::find_first_of(label.kernels, advice.kernels) != label.kernels.end();
}

// The launches that had a part in it, as one.
Work work_behind(const Record& record, const Advice& advice) {
  Work sum;
  for (const auto& [label, work] : record.work) {
    if (!had_a_part(label, advice)) continue;
    sum.time += work.time;
    sum.bytes += work.bytes;
  }
  return sum;
}

// Of one call of a kernel: its share, by size, of what its launches take beyond their traffic.
double seconds_of_arithmetic(const Record& record, const std::string& kernel, double speed) {
  double seconds = 0;
  uint64_t launches = 0;
  for (const auto& [label, work] : record.work) {
    if (std::ranges::count(label.kernels, kernel) == 0) continue;
    double size = 0;
    for (const std::string& each : label.kernels) size += record.kernel_sizes.at(each);
    const double beyond_memory =
        in_seconds(work.time) - seconds_to_move(static_cast<double>(work.bytes), speed);
    seconds += std::max(beyond_memory, 0.0) * record.kernel_sizes.at(kernel) / std::max(size, 1.0);
    launches += work.launches;
  }
  return launches > 0 ? seconds / static_cast<double>(launches) : 0;
}

double seconds_of_reruns(const Record& record, const Advice& advice) {
  // The loop's fastest launch shows what its streams can deliver, from a cache if they stay in one.
  double speed = record.peak_bytes_per_second;
  for (const auto& [label, work] : record.work) {
    if (had_a_part(label, advice)) speed = std::max(speed, speed_of(work.bytes, work.time));
  }
  double seconds = 0;
  for (const auto& [kernel, count] : advice.reruns)
    seconds += static_cast<double>(count) * seconds_of_arithmetic(record, kernel, speed);
  return seconds;
}

double seconds_lost(const Record& record, const Advice& advice) {
  const Work work = work_behind(record, advice);
  // Streams that stay in a cache move faster than the peak.
  const double speed = std::max(record.peak_bytes_per_second, speed_of(work.bytes, work.time));
  const double beyond_memory =
      in_seconds(work.time) - seconds_to_move(static_cast<double>(work.bytes), speed);
  const auto bytes = static_cast<double>(advice.bytes);
  const double launches = static_cast<double>(advice.count) * record.seconds_per_launch;
  switch (advice.loss) {
    case Loss::Upload: return seconds_to_transfer(record, Request::Read, advice.bytes);
    case Loss::Download: return seconds_to_transfer(record, Request::Write, advice.bytes);
    case Loss::StoreAndLoad:
      return std::min(seconds_to_move(2 * bytes, speed) + launches, in_seconds(work.time));
    case Loss::Stride:
      return std::min(seconds_to_move(bytes * kLineBytes / sizeof(float), speed), beyond_memory);
    case Loss::Arithmetic: return beyond_memory;
    case Loss::Wait: return kLaunchesInAWait * launches + seconds_of_reruns(record, advice);
  }
  return 0;
}

// "line 7", if it is in the same file as `from`.
std::string relative(const std::string& place, const std::string& from) {
  const size_t colon = place.rfind(':');
  if (place == from) return "this line";
  return from.starts_with(place.substr(0, colon + 1)) ? "line " + place.substr(colon + 1) : place;
}

// If the host computes constants from what it waits for, it cannot wait less often.
bool is_beyond_cure(const Record& record, const Advice& advice) {
  if (advice.loss != Loss::StoreAndLoad || advice.other == Site()) return false;
  return std::ranges::any_of(record.advice, [&](const auto& each) {
    const Advice& wait = each.second;
    return wait.loss == Loss::Wait &&
           (wait.site == advice.other || wait.kernels.front() == advice.kernels.back());
  });
}

// Those that run twice in most turns of the loop.
std::string note_on_reruns(const Advice& advice) {
  std::vector<std::string> names;
  for (const auto& [kernel, count] : advice.reruns) {
    if (2 * count > advice.count) names.push_back("'" + kernel + "'");
  }
  if (names.empty()) return "";
  return fmt::format(", so {} must run twice", fmt::join(names, " and "));
}

// The largest loss first.
std::vector<Remark> remarks_on(const Record& record, bool& lacks_lines) {
  std::vector<Site> sites;
  for (const auto& [key, advice] : record.advice)
    sites.insert(sites.end(), {advice.site, advice.other});
  const std::map<Site, std::string> lines = lines_of(sites);
  std::vector<Remark> remarks;
  for (const auto& [key, advice] : record.advice) {
    if (advice.count < advice.least_count) continue;
    const auto line = lines.find(advice.site);
    const auto other = lines.find(advice.other);
    const std::string& place = line != lines.end() ? line->second : advice.fallback;
    lacks_lines |= line == lines.end() && advice.site != Site();
    const std::string text =
        fmt::format("{}{}{}{}{}{}", place, place.empty() ? "" : ": ", advice.text,
                    other != lines.end() ? " at " + relative(other->second, place) : "",
                    advice.rest, note_on_reruns(advice));
    const auto same = std::ranges::find(remarks, text, &Remark::text);
    Remark& sum = same != remarks.end() ? *same : remarks.emplace_back(Remark{text});
    if (!is_beyond_cure(record, advice)) sum.cure = advice.cure;
    sum.count += advice.count;
    sum.bytes += advice.bytes;
    sum.seconds += seconds_lost(record, advice);
  }
  std::ranges::stable_sort(remarks, std::greater(), &Remark::seconds);
  return remarks;
}

std::string spell_remark(const Remark& remark, double busy) {
  std::string text = fmt::format("{} ({}{})\n", remark.text,
                                 remark.count == 1 ? "once" : fmt::format("{} times", remark.count),
                                 remark.bytes > 0 ? ", " + size_of(remark.bytes) : "");
  if (remark.cure.empty()) return text;
  if (!(remark.seconds > 0 && busy > 0)) return text + fmt::format("    {}\n", remark.cure);
  return text + fmt::format("    Could save about {} ({}). {}\n",
                            time_of(static_cast<int64_t>(1e9 * remark.seconds) + 1),
                            remark.seconds < 0.01 * busy
                                ? "under 1%"
                                : percent(std::min(remark.seconds / busy, 1.0)),
                            remark.cure);
}

// Brings the largest losses that have a cure to the front, and returns their number. Several small
// ones count if they add up.
size_t select_largest(std::vector<Remark>& remarks, double busy) {
  const auto rest = std::ranges::stable_partition(remarks, [&](const Remark& remark) {
    return !remark.cure.empty() && remark.seconds >= kLeastShareOfEach * busy;
  });
  const size_t count = std::min(remarks.size() - rest.size(), kMostLossesShown);
  double seconds = 0;
  for (const Remark& remark : std::span(remarks).first(count)) seconds += remark.seconds;
  return seconds >= kLeastShareOfAll * busy ? count : 0;
}

}  // namespace

std::string advice_section(const Record& record, Detail detail) {
  std::string text = record.merges ? "" : "\nNo calls merge on check, or under FRESHET_PLAN=off.\n";
  bool lacks_lines = false;
  std::vector<Remark> remarks = remarks_on(record, lacks_lines);
  const double busy = busy_seconds(record);
  const size_t largest = select_largest(remarks, busy);
  const size_t shown = detail == Detail::All ? remarks.size() : largest;
  text += shown == 0 ? "\nNo advice.\n" : "\nAdvice\n";
  for (const Remark& remark : std::span(remarks).first(shown)) text += spell_remark(remark, busy);
  if (shown < remarks.size()) {
    text +=
        fmt::format("`freshet profile --all`, or FRESHET_ADVICE=all, adds {} lesser remark{}.\n",
                    remarks.size() - shown, remarks.size() - shown == 1 ? "" : "s");
  }
  if (shown > 0 && lacks_lines)
    text += "To see the lines of host code, build with -g and install addr2line.\n";
  return text;
}

}  // namespace freshet::runtime::profile
