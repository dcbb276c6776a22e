// The same jobs as collectives.cpp, by CUB, whose working memory is allocated beforehand.
#pragma once

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "../baselines/device.cuh"
#include "problems.h"

namespace bench::plain {

// `call` takes CUB's first two arguments. `then` is timed too.
template <class Call>
Timing measure_cub(Scale scale, const Call& call, const Action& then = finish) {
  size_t bytes = 0;
  check(call(nullptr, bytes));
  const Array<char> scratch(bytes);
  return measure(scale, [&] {
    check(call(scratch, bytes));
    then();
  });
}

template <class T>
Outcome run_scan(Scale scale) {
  const Scan<T> problem{scale};
  const Array<T> items(problem.items);
  const Array<T> sums(problem.n);
  const Timing timing = measure_cub(scale, [&](char* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum<T*, T*>(scratch, bytes, items, sums,
                                                 static_cast<int>(problem.n));
  });
  return {timing, problem.check(sums.fetch())};
}

template <class T>
Outcome run_histogram(Scale scale) {
  const Histogram<T> problem{scale};
  const Array<T> items(problem.items);
  const Array<unsigned> counts(problem.kBins);
  using Level = std::conditional_t<std::is_integral_v<T>, int, T>;
  const Timing timing = measure_cub(scale, [&](char* scratch, size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven<T*, unsigned, Level>(
        scratch, bytes, items, counts, problem.kBins + 1, 0, problem.kBins * problem.kStep,
        static_cast<int>(problem.n));
  });
  return {timing, problem.check(counts.fetch())};
}

inline Outcome run_compaction(Scale scale) {
  const Compaction problem{scale};
  const Array<unsigned> items(problem.items);
  const Array<uint8_t> keep(problem.keep);
  const Array<unsigned> kept(problem.n);
  const Array<unsigned> number(1);
  unsigned count = 0;
  const auto select = [&](char* scratch, size_t& bytes) {
    return cub::DeviceSelect::Flagged<unsigned*, uint8_t*, unsigned*, unsigned*>(
        scratch, bytes, items, keep, kept, number, problem.n);
  };
  const Timing timing = measure_cub(scale, select, [&] { download<unsigned>(&count, number, 1); });
  return {timing, problem.check(kept.fetch(), count)};
}

template <class Key, bool kHasValues, unsigned kBits = 8 * sizeof(Key)>
Outcome run_sort(Scale scale) {
  const Sort<Key, kBits> problem{scale};
  const Array<Key> keys(problem.keys);
  const Array<unsigned> values(problem.values);
  const Array<Key> sorted(problem.n);
  const Array<unsigned> moved(problem.n);
  const Timing timing = measure_cub(scale, [&](char* scratch, size_t& bytes) {
    if constexpr (kHasValues) {
      return cub::DeviceRadixSort::SortPairs<Key, unsigned>(scratch, bytes, keys, sorted, values,
                                                            moved, problem.n);
    } else {
      return cub::DeviceRadixSort::SortKeys<Key>(scratch, bytes, keys, sorted, problem.n);
    }
  });
  return {timing, kHasValues ? problem.check(sorted.fetch(), moved.fetch())
                             : problem.check(sorted.fetch())};
}

inline std::vector<Workload> cub_workloads() {
  return {{"scan", run_scan<int>},
          {"scan-float", run_scan<float>},
          {"histogram", run_histogram<uint8_t>},
          {"hist-float", run_histogram<float>},
          {"compact", run_compaction},
          {"sort", run_sort<uint32_t, false>},
          {"sort-small", run_sort<uint32_t, false, 12>},
          {"sort-pairs", run_sort<uint32_t, true>},
          {"sort-64", run_sort<uint64_t, false>}};
}

}  // namespace bench::plain
