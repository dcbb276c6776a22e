#include "collectives/binning.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <span>

namespace freshet::collectives {
namespace {

template <class Rule>
Binning binning_of(const lang::Type& item, std::string_view rule_type, std::string_view kernel,
                   const Rule& rule) {
  const auto bytes = std::as_bytes(std::span(&rule, 1));
  return {fmt::format("{}, {}, {}", item.name, rule_type, kernel), {bytes.begin(), bytes.end()}};
}

template <class Level>
void require_ascending(Level low, Level high) {
  if (!(low < high))
    refuse(fmt::format("'low' is {} and 'high' is {}, so there are no bins", low, high));
}

template <class Real>
Binning of_reals(const lang::Type& type, double low, double high, uint32_t bins) {
  const std::array rule = {static_cast<Real>(low), static_cast<Real>(high),
                           static_cast<Real>(bins / (high - low))};
  if (!std::isfinite(rule[1] - rule[0]) || !std::isfinite(rule[2])) {
    refuse(fmt::format("the bins from {} to {} are too wide or too narrow for a {}", low, high,
                       type.name));
  }
  return binning_of(type, lang::numeric_type(type.scalar, 3)->name, "freshet_real_bin", rule);
}

// The first 128 bits of a / b, for a < b, rounded up.
std::array<uint64_t, 2> fraction_of(uint64_t a, uint64_t b) {
  __extension__ using Wide = unsigned __int128;
  const Wide upper = (Wide{a} << 64) / b;
  const Wide rest = (Wide{a} << 64) % b;
  const Wide all = (upper << 64) + ((rest << 64) + b - 1) / b;
  return {static_cast<uint64_t>(all >> 64), static_cast<uint64_t>(all)};
}

Binning of_integers(const Operand& items, uint64_t low, uint64_t range, uint32_t bins) {
  const lang::Type& type = items.numbers();
  if (!type.is_integer()) refuse(fmt::format("'{}' must hold integers", items.name));
  if (low == 0 && range == bins) return binning_of(type, "uint", "freshet_own_bin", bins);
  const auto [upper, lower] = fraction_of(bins % range, range);
  const char* kernel = range <= UINT32_MAX ? "freshet_short_integer_bin" : "freshet_integer_bin";
  return binning_of(type, "ulong4", kernel, std::array{low, range, upper, lower});
}

}  // namespace

Binning Binning::by_value(const Operand& items, const Operand& bins) {
  return of_integers(items, 0, bins.count(), bins.count());
}

Binning Binning::between(const Operand& items, double low, double high, const Operand& bins) {
  require_ascending(low, high);
  const lang::Type& type = items.numbers();
  if (type.is_integer()) refuse("'items' must hold floats or doubles");
  return type.size == sizeof(float) ? of_reals<float>(type, low, high, bins.count())
                                    : of_reals<double>(type, low, high, bins.count());
}

// Items are compared modulo 2^64, so the bounds must be ones that 64 bits of their sign can have.
Binning Binning::between(const Operand& items, long double low, long double high,
                         const Operand& bins) {
  require_ascending(low, high);
  const lang::Type& type = items.numbers();
  if (type.scalar == lang::Scalar::ULong ? low < 0 : high > INT64_MAX) {
    refuse(
        fmt::format("the bins from {:.0f} to {:.0f} reach too far for a {}", low, high, type.name));
  }
  const uint64_t start = low < 0 ? -static_cast<uint64_t>(-low) : static_cast<uint64_t>(low);
  return of_integers(items, start, static_cast<uint64_t>(high - low), bins.count());
}

}  // namespace freshet::collectives
