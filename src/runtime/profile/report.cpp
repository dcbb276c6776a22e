#include "runtime/profile/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "runtime/profile/figures.h"

namespace freshet::runtime::profile {
namespace {

// The report is meant to fit on a screen; the trace has the rest.
constexpr size_t kMaxKernels = 15;
constexpr size_t kMaxLoads = 6;
constexpr size_t kMaxNameLength = 40;

using Row = std::vector<std::string>;

std::string gigabytes(double speed) {
  return speed > 0 ? fmt::format("{:.{}f}", speed / 1e9, speed < 1e11 ? 1 : 0) : "-";
}

std::string clipped(const std::string& name) {
  return name.size() <= kMaxNameLength ? name
                                       : fmt::format("{}...", name.substr(0, kMaxNameLength - 3));
}

// The first columns are words, and the rest figures.
std::string table(const std::vector<Row>& rows, size_t words) {
  std::vector<size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < widths.size(); i++) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text = "\n";
  for (const Row& row : rows) {
    for (size_t i = 0; i < widths.size(); i++) {
      text += i < words ? fmt::format("{:<{}}  ", row[i], widths[i])
                        : fmt::format("{:>{}}  ", row[i], widths[i]);
    }
    text.replace(text.find_last_not_of(' ') + 1, std::string::npos, "\n");
  }
  return text;
}

// The entries with the greatest keys, in order.
template <class Entries, class Key>
auto ranked(const Entries& entries, size_t most, const Key& key) {
  std::vector<const typename Entries::value_type*> order;
  order.reserve(entries.size());
  for (const auto& entry : entries) order.push_back(&entry);
  std::ranges::stable_sort(order, std::greater(), [&](const auto* entry) { return key(*entry); });
  order.resize(std::min(order.size(), most));
  return order;
}

std::string remainder(size_t all, size_t shown) {
  return all > shown ? fmt::format("and {} more\n", all - shown) : "";
}

std::string device_section(const Record& record) {
  const std::string dropped =
      record.dropped_calls == 0
          ? ""
          : fmt::format("Of the calls, {} never ran, since nothing used the result.\n",
                        record.dropped_calls);
  if (record.work.empty()) return "\nNothing ran on the device.\n" + dropped;
  const bool knows_registers = std::ranges::any_of(
      record.work, [](const auto& entry) { return entry.second.largest.registers > 0; });
  std::vector<Row> rows = {{"Device", "ran", "calls", "launches", "time", "waited", "GB/s",
                            "of peak", "registers", "spills", "occupancy"}};
  for (const auto* entry :
       ranked(record.work, kMaxKernels, [](const auto& each) { return each.second.time; })) {
    const auto& [label, work] = *entry;
    const double speed = speed_of(work.bytes, work.time);
    const backend::Occupation& used = work.largest;
    const bool is_known = used.registers > 0 && label.form != Form::Memory;
    rows.push_back(
        {clipped(label.name), kFormNames[static_cast<size_t>(label.form)],
         work.calls > 0 ? std::to_string(work.calls) : "-", std::to_string(work.launches),
         time_of(work.time), time_of(work.waited), gigabytes(speed),
         percent(record.peak_bytes_per_second > 0 ? speed / record.peak_bytes_per_second : 0),
         is_known ? std::to_string(used.registers) : "-",
         is_known ? size_of(used.local_bytes) : "-", is_known ? percent(used.occupancy) : "-"});
  }
  constexpr size_t kColumnsOfEveryDevice = 8;
  if (!knows_registers) rows[0].resize(kColumnsOfEveryDevice);
  std::string text = table(rows, 2) + remainder(record.work.size(), kMaxKernels) + dropped;
  if (record.peak_bytes_per_second > 0) {
    text += fmt::format("The peak is {} GB/s, measured by a large copy.\n",
                        gigabytes(record.peak_bytes_per_second));
  }
  text += fmt::format("Device memory reached {}", size_of(record.peak_bytes));
  if (record.unstored_bytes > 0) {
    text += fmt::format("; {} of intermediate results never reached it",
                        size_of(record.unstored_bytes));
  }
  return text + ".\n";
}

std::string host_section(const Record& record) {
  std::vector<Row> rows = {
      {"Host", "times", "time", "waiting", "code", "allocating", "own", "bytes", "GB/s"}};
  for (size_t request = 0; request < record.requests.size(); request++) {
    const auto& [count, time, delays, bytes] = record.requests[request];
    if (count == 0 && bytes == 0) continue;
    const int64_t own = time - delays[0] - delays[1] - delays[2];
    rows.push_back({kRequestNames[request], std::to_string(count), time_of(time),
                    time_of(delays[0]), time_of(delays[1]), time_of(delays[2]), time_of(own),
                    bytes > 0 ? size_of(bytes) : "-", gigabytes(speed_of(bytes, own))});
  }
  const std::string up = size_of(record.requests[static_cast<size_t>(Request::Read)].bytes);
  const std::string down = size_of(record.requests[static_cast<size_t>(Request::Write)].bytes);
  const bool has_bus = record.traits.host_memory != backend::HostMemory::Unified;
  return table(rows, 1) + fmt::format("{} went to the device and {} came back, {}.\n", up, down,
                                      has_bus ? "across the bus" : "by copies in host memory");
}

std::string exchange_section(const Record& record) {
  const Requests& all = record.exchanges;
  if (all.count == 0) return "";
  return fmt::format(
      "{} exchange{} with other ranks sent {} and took {}, waiting for them included.\n", all.count,
      all.count == 1 ? "" : "s", size_of(all.bytes), time_of(all.time));
}

std::string code_section(const Record& record, int64_t origin) {
  if (record.traits.is_interpreter || record.loads.empty()) return "";
  std::vector<Row> rows = {{"Code", "was", "when", "time"}};
  auto slowest = ranked(record.loads, kMaxLoads, [](const Load& load) { return load.time; });
  std::ranges::sort(slowest, {}, &Load::start);
  for (const Load* load : slowest) {
    rows.push_back({clipped(load->name),
                    fmt::format("{}{}", load->was_cached ? "found in the cache" : "compiled",
                                load->held_up_host ? "" : " in the background"),
                    time_of(load->start - origin), time_of(load->time)});
  }
  std::array<size_t, 2> counts{};
  std::array<int64_t, 2> times{};
  for (const Load& load : record.loads) {
    counts[load.was_cached ? 1 : 0]++;
    times[load.was_cached ? 1 : 0] += load.time;
  }
  const auto total = [&](size_t kind, std::string_view what) {
    return fmt::format("{} {}{}", counts[kind], what,
                       counts[kind] > 0 ? " in " + time_of(times[kind]) : "");
  };
  return table(rows, 2) + remainder(record.loads.size(), kMaxLoads) +
         fmt::format("{}; {}.\n", total(0, "compiled"), total(1, "found in the cache"));
}

}  // namespace

std::string report_of(const Record& record, int64_t origin, Detail detail) {
  return fmt::format(
             "freshet profile: {}\nThe program took {}, and the device was ready after {}.\n",
             record.device, time_of(record.closed - origin), time_of(record.opened - origin)) +
         device_section(record) + host_section(record) + exchange_section(record) + record.detours +
         code_section(record, origin) + advice_section(record, detail);
}

}  // namespace freshet::runtime::profile
