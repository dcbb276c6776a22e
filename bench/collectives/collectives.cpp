// Scans, histograms, compaction and sorts. cub.cuh has their rivals.
#include <freshet/collectives.h>

#include "../workloads/streams.h"
#include "kernels.h"
#include "problems.h"

namespace bench {
namespace {

template <class T, class Scanner>
Outcome run_scan(Scale scale, const Scanner& scanner) {
  const Scan<T> problem{scale};
  const auto items = line<T>(problem.n, problem.items.data());
  const auto sums = line<T>(problem.n);
  const Timing timing = measure(scale, [&] {
    scanner(items, sums);
    sums.finish();
  });
  return {timing, problem.check(fetch(sums, problem.n))};
}

Outcome run_integer_scan(Scale scale) {
  return run_scan<int>(scale, freshet::inclusive_sum<int, int>);
}

Outcome run_float_scan(Scale scale) {
  return run_scan<float>(scale, [](const auto& items, const auto& sums) {
    freshet::inclusive_scan(add, items, sums);
  });
}

template <class T>
Outcome run_histogram(Scale scale) {
  const Histogram<T> problem{scale};
  const auto items = line<T>(problem.n, problem.items.data());
  const auto counts = line<unsigned>(problem.kBins);
  const Timing timing = measure(scale, [&] {
    freshet::histogram(items, 0, problem.kBins * problem.kStep, counts);
    counts.finish();
  });
  return {timing, problem.check(fetch(counts, problem.kBins))};
}

Outcome run_compaction(Scale scale) {
  const Compaction problem{scale};
  const auto items = line<unsigned>(problem.n, problem.items.data());
  const auto keep = line<uint8_t>(problem.n, problem.keep.data());
  const auto kept = line<unsigned>(problem.n);
  size_t count = 0;
  const Timing timing = measure(scale, [&] { count = freshet::compact(items, keep, kept); });
  return {timing, problem.check(fetch(kept, problem.n), count)};
}

template <class Key, bool kHasValues, unsigned kBits = 8 * sizeof(Key)>
Outcome run_sort(Scale scale) {
  const Sort<Key, kBits> problem{scale};
  const auto first_keys = line<Key>(problem.n, problem.keys.data());
  const auto first_values = line<unsigned>(problem.n, problem.values.data());
  const auto keys = line<Key>(problem.n);
  const auto values = line<unsigned>(problem.n);
  const auto sort = [&] {
    kHasValues ? freshet::sort_by_key(keys, values) : freshet::sort(keys);
    keys.finish();
  };
  const Timing timing = measure(scale, sort, [&] {
    keys.assign(first_keys);
    if (kHasValues) values.assign(first_values);
    brook::finish();
  });
  const std::vector<Key> sorted = fetch(keys, problem.n);
  return {timing,
          kHasValues ? problem.check(sorted, fetch(values, problem.n)) : problem.check(sorted)};
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_workloads({{"scan", run_integer_scan},
                        {"scan-float", run_float_scan},
                        {"histogram", run_histogram<uint8_t>},
                        {"hist-float", run_histogram<float>},
                        {"compact", run_compaction},
                        {"sort", run_sort<uint32_t, false>},
                        {"sort-small", run_sort<uint32_t, false, 12>},
                        {"sort-pairs", run_sort<uint32_t, true>},
                        {"sort-64", run_sort<uint64_t, false>}},
                       argc, argv);
}
