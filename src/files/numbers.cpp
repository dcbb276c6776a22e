#include "files/numbers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "brook/half.h"

namespace freshet::files {
namespace {

struct Truth {
  uint8_t byte;
};

float value_of(half number) { return number; }

uint8_t value_of(Truth truth) { return truth.byte != 0 ? 1 : 0; }

template <class Plain>
Plain value_of(Plain number) {
  return number;
}

template <class Stored>
auto number_at(const Strided<const std::byte>& numbers, size_t index) {
  std::array<std::byte, sizeof(Stored)> bytes;
  std::memcpy(bytes.data(), numbers.first + index * numbers.stride, bytes.size());
  if (numbers.is_big_endian) std::ranges::reverse(bytes);
  return value_of(std::bit_cast<Stored>(bytes));
}

// A long double holds every number of every type.
template <class Integer>
bool is_in_range_of(long double number) {
  using Limits = std::numeric_limits<Integer>;
  return Limits::is_integer && number >= Limits::min() && number <= Limits::max();
}

template <class To, class From>
To nearest(From number) {
  if constexpr (std::is_same_v<To, half>) {
    // The float in between is rounded to odd, or it could land on a tie that the number misses.
    auto near = static_cast<float>(number);
    const auto exact = static_cast<long double>(number);
    if (near != exact && std::bit_cast<uint32_t>(near) % 2 == 0)
      near = std::nexttoward(near, exact);
    return near;
  } else {
    return static_cast<To>(number);
  }
}

template <class To, class From>
bool has_counterpart(From number) {
  if constexpr (!std::is_integral_v<To>) {
    return !std::isinf(value_of(nearest<To>(number))) || std::isinf(number);
  } else {
    return is_in_range_of<To>(number) && static_cast<From>(static_cast<To>(number)) == number;
  }
}

template <class Stored, class To>
std::optional<Misfit> convert_all(const Strided<const std::byte>& from,
                                  const Strided<std::byte>& to, size_t count) {
  for (size_t i = 0; i < count; i++) {
    const auto number = number_at<Stored>(from, i);
    if (!has_counterpart<To>(number)) {
      return Misfit{i, fmt::format("{}", number), is_in_range_of<To>(number)};
    }
    const auto converted = nearest<To>(number);
    std::memcpy(to.first + i * to.stride, &converted, sizeof converted);
  }
  return std::nullopt;
}

template <class... Types, class Visit>
std::optional<Misfit> with_size(uint32_t bytes, const Visit& visit) {
  std::optional<Misfit> misfit;
  if (!((sizeof(Types) == bytes && (misfit = visit(Types()), true)) || ...)) {
    throw std::logic_error("no number has this size");
  }
  return misfit;
}

template <class Bool, class... Reals, class Visit>
std::optional<Misfit> with_type(Number number, const Visit& visit) {
  switch (number.kind) {
    case 'b': return visit(Bool());
    case 'i': return with_size<int8_t, int16_t, int32_t, int64_t>(number.bytes, visit);
    case 'u': return with_size<uint8_t, uint16_t, uint32_t, uint64_t>(number.bytes, visit);
    default: return with_size<Reals...>(number.bytes, visit);
  }
}

template <class Visit>
std::optional<Misfit> with_stored_type(Number number, const Visit& visit) {
  return with_type<Truth, half, float, double, long double>(number, visit);
}

}  // namespace

std::optional<Misfit> convert_numbers(const Strided<const std::byte>& from,
                                      const Strided<std::byte>& to, size_t count) {
  return with_stored_type(from.number, [&]<class Stored>(Stored) {
    return with_type<bool, half, float, double>(
        to.number, [&]<class To>(To) { return convert_all<Stored, To>(from, to, count); });
  });
}

std::optional<Misfit> find_nonzero(const Strided<const std::byte>& numbers, size_t count) {
  return with_stored_type(numbers.number, [&]<class Stored>(Stored) -> std::optional<Misfit> {
    for (size_t i = 0; i < count; i++) {
      const auto number = number_at<Stored>(numbers, i);
      if (number != 0) return Misfit{i, fmt::format("{}", number), false};
    }
    return std::nullopt;
  });
}

}  // namespace freshet::files
