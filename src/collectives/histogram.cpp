#include "collectives/histogram.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "freshet/collectives.h"

namespace freshet::collectives {
namespace {

constexpr uint32_t kCountingGroupSize = 1024;
constexpr uint32_t kMaxCountingGroups = 512;  // each must repay clearing and adding its tallies
constexpr uint32_t kMaxCopies = 32;
constexpr uint32_t kRowsAtOnce = 2;
// With fewer items than this for each bin in each chunk, adding up the chunks would cost more than
// counting does.
constexpr uint32_t kItemsPerBin = 4;
constexpr uint32_t kLeastChunks = 8;

void count(Job& job, const Operand& items, const Binning& binning, const Operand& counts) {
  if (counts.count() == 0) return;
  const Program program = Program::of_library("histogram.br");
  const auto kernel = [&](std::string_view name) -> brook::detail::Kernel& {
    return program.kernel(
        fmt::format("{}<{}, {}, {}>", name, binning.item_type, binning.rule_type, binning.kernel));
  };
  const uint64_t total = items.count();
  const bool uses_tiles = job.uses_tiles();
  // Clearing the counts must not change the items.
  const stream line = items.view->stream == counts.view->stream && total > 0 ? Job::copy_of(items)
                                                                             : Job::to_read(items);
  const stream to = job.to_overwrite(counts);
  if (!uses_tiles && total / kLeastChunks / kItemsPerBin >= binning.bins) {
    const int32_t length = job.chunk_length(total, kItemsPerBin * binning.bins);
    const uint64_t chunks = divide_up(total, length);
    const stream rows = job.zeros(chunks * binning.bins, sizeof(uint32_t));
    Job::run(kernel("freshet_count_chunks"), chunks, line, binning.rule, binning.bins, length,
             rows);
    Job::run(program.kernel("freshet_add_rows"), binning.bins, rows, to);
    return;
  }
  Job::clear(to);
  if (total == 0) return;
  if (uses_tiles && binning.bins <= kMaxTiledBins)
    return count_in_tiles(program, line, binning, to);
  Job::run(kernel("freshet_count_singly"), total, line, binning.rule, binning.bins, to);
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
        {type.name, lang::numeric_type(type.scalar, 3)->name, "freshet_real_bin",
         Job::argument(rule), bins},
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
    return count(job, items, {type.name, "uint", "freshet_own_bin", Job::argument(bins), bins},
                 counts);
  }
  const auto [upper, lower] = fraction_of(bins % range, range);
  const std::array rule = {low, range, upper, lower};
  const char* kernel = range <= UINT32_MAX ? "freshet_short_integer_bin" : "freshet_integer_bin";
  count(job, items, {type.name, "ulong4", kernel, Job::argument(rule), bins}, counts);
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

void count_in_tiles(Program program, const stream& items, const Binning& binning,
                    const stream& counts) {
  const uint32_t run = 16 / items.view()->stream->element_bytes;
  const uint64_t at_once = uint64_t{kCountingGroupSize} * kRowsAtOnce * run;
  const auto length =
      static_cast<int32_t>(divide_up(items.size(), at_once * kMaxCountingGroups) * at_once);
  const uint32_t copies = std::bit_floor(std::min(kMaxCopies, kMaxTiledBins / binning.bins));
  Job::run(program.kernel(fmt::format("freshet_count_tiles<{}, {}, {}, {}, {}, {}>",
                                      binning.item_type, binning.rule_type, binning.kernel,
                                      binning.votes, run, kRowsAtOnce)),
           divide_up(items.size(), length) * kCountingGroupSize, items, binning.rule, binning.bins,
           length, copies, counts);
}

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
