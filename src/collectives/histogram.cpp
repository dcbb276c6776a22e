#include <fmt/core.h>

#include <array>
#include <cmath>

#include "collectives/job.h"
#include "freshet/collectives.h"

namespace freshet::collectives {
namespace {

// How items find their bins, in the terms of histogram.br.
struct Binning {
  std::string_view item_type;
  std::string_view rule_type;
  std::string_view kernel;
  Passed rule;
};

template <class Rule>
Passed as_rule(const Rule& rule) {
  return Passed::constant(&rule, sizeof rule);
}

void count(Job& job, const Operand& items, const Binning& binning, const Operand& counts) {
  counts.require_words();
  if (counts.count() == 0) return;
  if (items.count() == 0) return Job::clear(counts.view);
  // Items are read by position, so any domain will do. But clearing the counts must not change
  // them.
  const std::array given = {
      items.view->stream == counts.view->stream ? job.copy_of(items) : Passed::read(items.view),
      job.to_overwrite(counts), binning.rule};
  const std::string entry = fmt::format("freshet_count<{}, {}, {}>", binning.item_type,
                                        binning.rule_type, binning.kernel);
  job.record({.kind = Collective::Kind::Histogram}, entry, given, [entry](Expander& expander) {
    const Program program = Program::of_library("histogram.br");
    const Line& from = expander.line(0);
    const Line& to = expander.line(1);
    expander.run_with(program.kernel("freshet_zero"), to.shape, {to});
    expander.run_with(program.kernel(entry), from.shape, {from, expander.given()[2], to});
  });
}

template <class Level>
void require_ascending(Level low, Level high) {
  if (!(low < high))
    refuse(fmt::format("'low' is {} and 'high' is {}, so there are no bins", low, high));
}

template <class Real>
void count_reals(Job& job, const Operand& items, double low, double high, const Operand& counts) {
  const auto bins = static_cast<uint32_t>(counts.count());
  const std::array rule = {static_cast<Real>(low), static_cast<Real>(high),
                           static_cast<Real>(bins / (high - low))};
  const lang::Type& type = items.numbers();
  if (!std::isfinite(rule[1] - rule[0]) || !std::isfinite(rule[2])) {
    refuse(fmt::format("the bins from {} to {} are too wide or too narrow for a {}", low, high,
                       type.name));
  }
  count(job, items,
        {type.name, lang::numeric_type(type.scalar, 3)->name, "freshet_real_bin", as_rule(rule)},
        counts);
}

// The first 128 bits of a / b, for a < b, rounded up.
std::array<uint64_t, 2> fraction_of(uint64_t a, uint64_t b) {
  __extension__ using Wide = unsigned __int128;
  const Wide upper = (Wide{a} << 64) / b;
  const Wide rest = (Wide{a} << 64) % b;
  const Wide all = (upper << 64) + ((rest << 64) + b - 1) / b;
  return {static_cast<uint64_t>(all >> 64), static_cast<uint64_t>(all)};
}

void count_integers(Job& job, const Operand& items, uint64_t low, uint64_t range,
                    const Operand& counts) {
  const lang::Type& type = items.numbers();
  if (!type.is_integer()) refuse("'items' must hold integers");
  const auto bins = static_cast<uint32_t>(counts.count());
  if (low == 0 && range == bins) {
    return count(job, items, {type.name, "uint", "freshet_own_bin", as_rule(bins)}, counts);
  }
  const auto [upper, lower] = fraction_of(bins % range, range);
  const std::array rule = {low, range, upper, lower};
  const char* kernel = range <= UINT32_MAX ? "freshet_short_integer_bin" : "freshet_integer_bin";
  count(job, items, {type.name, "ulong4", kernel, as_rule(rule)}, counts);
}

template <class Work>
void histogram_by(View* items, View* counts, const Work& work) {
  const Operand in{"items", items};
  const Operand out{"counts", counts};
  Job::perform("histogram", {in}, {out}, [&](Job& job) { work(job, in, out); });
}

// Items are compared modulo 2^64, so the bounds must be ones that 64 bits of their sign can have.
void count_integers_between(Job& job, const Operand& items, long double low, long double high,
                            const Operand& counts) {
  require_ascending(low, high);
  const lang::Type& type = items.numbers();
  if (type.scalar == lang::Scalar::ULong ? low < 0 : high > INT64_MAX) {
    refuse(
        fmt::format("the bins from {:.0f} to {:.0f} reach too far for a {}", low, high, type.name));
  }
  const uint64_t start = low < 0 ? -static_cast<uint64_t>(-low) : static_cast<uint64_t>(low);
  count_integers(job, items, start, static_cast<uint64_t>(high - low), counts);
}

}  // namespace

}  // namespace freshet::collectives

namespace freshet::detail {

using collectives::Job;
using collectives::Operand;

void histogram(View* items, View* counts) {
  collectives::histogram_by(items, counts, [](Job& job, const Operand& in, const Operand& out) {
    collectives::count_integers(job, in, 0, out.count(), out);
  });
}

void histogram(View* items, double low, double high, View* counts) {
  collectives::histogram_by(items, counts, [&](Job& job, const Operand& in, const Operand& out) {
    collectives::require_ascending(low, high);
    if (in.numbers().is_integer()) collectives::refuse("'items' must hold floats or doubles");
    const auto count_reals = in.element_bytes() == sizeof(float) ? collectives::count_reals<float>
                                                                 : collectives::count_reals<double>;
    count_reals(job, in, low, high, out);
  });
}

void histogram(View* items, long double low, long double high, View* counts) {
  collectives::histogram_by(items, counts, [&](Job& job, const Operand& in, const Operand& out) {
    collectives::count_integers_between(job, in, low, high, out);
  });
}

}  // namespace freshet::detail
