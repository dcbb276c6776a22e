// Whose rules a program follows: Freshet's, or those of one of the two original compilers.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace freshet::lang {

enum class Dialect : uint8_t { Freshet, BrookPlus, BrookGpu };

inline constexpr std::array<std::string_view, 3> kDialectNames = {"freshet", "brook+", "brookgpu"};

constexpr bool is_old(Dialect dialect) { return dialect != Dialect::Freshet; }

constexpr std::string_view name_of(Dialect dialect) {
  return kDialectNames[static_cast<size_t>(dialect)];
}

constexpr std::optional<Dialect> dialect_named(std::string_view name) {
  const auto* const found = std::ranges::find(kDialectNames, name);
  if (found == kDialectNames.end()) return std::nullopt;
  return static_cast<Dialect>(found - kDialectNames.begin());
}

}  // namespace freshet::lang
