// How a report writes its numbers.
#pragma once

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>

namespace freshet::runtime::profile {

// Three digits, in the first unit under which the figure is less than a thousand.
inline std::string scaled(double figure, std::span<const char* const> units) {
  size_t unit = 0;
  for (; figure >= 999.5 && unit + 1 < units.size(); unit++) figure /= 1000;
  const int decimals = unit == 0 || figure >= 99.95 ? 0 : figure >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f} {}", figure, decimals, units[unit]);
}

inline std::string time_of(int64_t nanoseconds) {
  static constexpr std::array kUnits = {"us", "ms", "s"};
  return nanoseconds > 0 ? scaled(static_cast<double>(nanoseconds) / 1000, kUnits) : "-";
}

inline std::string size_of(uint64_t bytes) {
  static constexpr std::array kUnits = {"B", "kB", "MB", "GB", "TB"};
  return scaled(static_cast<double>(bytes), kUnits);
}

// In bytes a second.
inline double speed_of(uint64_t bytes, int64_t nanoseconds) {
  return nanoseconds > 0 ? 1e9 * static_cast<double>(bytes) / static_cast<double>(nanoseconds) : 0;
}

inline std::string percent(double share) {
  return share > 0 ? fmt::format("{:.0f}%", 100 * share) : "-";
}

}  // namespace freshet::runtime::profile
