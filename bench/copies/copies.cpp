// The copy family of rewordings: one pass over a square, in several orders.
//
//   freshet run kernels.br copies.cpp -- tiny|cpu|gpu [NAME...]
#include <vector>

#include "../workloads/harness.h"
#include "../workloads/streams.h"
#include "kernels.h"

namespace bench {
namespace {

using Field = Stream<float>;

int side_at(Scale scale) { return static_cast<int>(pick(scale, 128, 4096, 16384)); }

struct Square {
  std::vector<float> cells;
  size_t side;

  double at(size_t y, size_t x) const { return cells[y * side + x]; }

  template <class Term>
  double sum(const Term& term) const {
    double total = 0;
    for (size_t k = 0; k < side; k++) total += term(k);
    return total;
  }
};

// `call` takes the square, its first row and its side, and fills a stream that `make` gives.
template <class Make, class Call, class Expected>
Workload passing(const char* name, Make make, Call call, Expected expected) {
  const auto run = [=](Scale scale) -> Outcome {
    const int n = side_at(scale);
    const Square host = {noise(size_t{1} * n * n, 1), static_cast<size_t>(n)};
    const Field all = square<float>(n, host.cells.data());
    const Field first_row = line<float>(n, host.cells.data());
    const Field result = make(n);
    const Timing timing = measure(scale, [&] {
      call(all, first_row, n, result);
      result.finish();
    });
    const std::vector<float> got = fetch(result, result.size());
    return {timing, all_of(1024, [&](size_t sample) {
              const size_t i = mix(sample) % got.size();
              return near(got[i], expected(host, i), 1e-4);
            })};
  };
  return {name, run};
}

Outcome count_into_bins(Scale scale) {
  constexpr unsigned kBins = 256;
  const unsigned count = side_at(scale) * side_at(scale);
  const auto keys = tabulate<int>(count, [](size_t i) { return mix(i) % kBins; });
  const auto stream = line<int>(count, keys.data());
  const auto bins = line<int>(kBins);
  std::vector<int> want(kBins);
  const Timing timing = measure(
      scale,
      [&] {
        count_integers(stream, bins);
        bins.finish();
      },
      [&] { bins.read(want.data()); });
  for (const int key : keys) want[key]++;
  return {timing, fetch(bins, kBins) == want};
}

std::vector<Workload> workloads() {
  const auto whole = [](int n) { return square<float>(n); };
  const auto vector = [](int n) { return line<float>(n); };
  const auto row_sum = [](const Square& a, size_t y) {
    return a.sum([&](size_t k) { return a.at(y, k); });
  };
  const auto column_sum = [](const Square& a, size_t x) {
    return a.sum([&](size_t k) { return a.at(k, x); });
  };
  const auto reduce = [](auto& a, auto&, int, auto& sums) { total(a, sums); };
  return {
      passing(
          "copy/plain", whole, [](auto& a, auto&, int, auto& b) { same_as(a, b); },
          [](const Square& a, size_t i) { return a.cells[i]; }),
      passing(
          "copy/transposed", whole, [](auto& a, auto&, int, auto& b) { transposed(a, b); },
          [](const Square& a, size_t i) { return a.at(i % a.side, i / a.side); }),
      passing(
          "copy/row-reduce", [](int n) { return Field{n, 1}; }, reduce, row_sum),
      passing("copy/column-reduce", vector, reduce, column_sum),
      passing(
          "copy/row-loop", vector, [](auto& a, auto&, int n, auto& b) { add_row(a, n, b); },
          row_sum),
      passing(
          "copy/column-loop", vector, [](auto& a, auto&, int n, auto& b) { add_column(a, n, b); },
          column_sum),
      passing(
          "copy/matvec", vector, [](auto& a, auto& v, int n, auto& b) { times_vector(a, v, n, b); },
          [](const Square& a, size_t y) {
            return a.sum([&](size_t k) { return a.at(y, k) * a.at(0, k); });
          }),
      passing(
          "copy/halve", [](int n) { return square<float>(n / 2); },
          [](auto& a, auto&, int, auto& b) { halve(a, b); },
          [](const Square& a, size_t i) {
            const size_t y = i / (a.side / 2) * 2;
            const size_t x = i % (a.side / 2) * 2;
            return (a.at(y, x) + a.at(y, x + 1) + a.at(y + 1, x) + a.at(y + 1, x + 1)) / 4;
          }),
      {"copy/atomic-bins", count_into_bins},
  };
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_workloads(bench::workloads(), argc, argv); }
