// Whole numbers: rounding them, and reading them.
#pragma once

#include <charconv>
#include <concepts>
#include <optional>
#include <string_view>
#include <type_traits>

namespace freshet {

// How many units hold `count`, which is not negative.
template <std::integral Count, std::integral Unit>
constexpr std::common_type_t<Count, Unit> divide_up(Count count, Unit unit) {
  return count / unit + (count % unit != 0 ? 1 : 0);
}

template <std::integral Count, std::integral Unit>
constexpr std::common_type_t<Count, Unit> round_up(Count count, Unit unit) {
  return divide_up(count, unit) * unit;
}

// Nothing unless all of the text is a decimal number that fits.
template <std::integral Number>
std::optional<Number> whole_number(std::string_view text) {
  Number number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

}  // namespace freshet
