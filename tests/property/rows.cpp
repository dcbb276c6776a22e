// Random chains of partial reductions and the users of their results, over rows of many shapes.
#include "rows.h"

#include <array>
#include <vector>

#include "trial.h"

namespace freshet::test {
namespace {

// Extents come x first. No rows along x stands for one in each column.
struct RowShapes {
  std::vector<unsigned> space;
  std::vector<unsigned> rows;
};

RowShapes random_row_shapes(Trial& trial) {
  const auto among = [&](std::initializer_list<unsigned> choices) { return trial.among(choices); };
  const unsigned length =
      among({3, 4, 10, 16, 50, 64, 131, 320, 1001, 2048, 9000, 26001, 32768, 50000, 70000});
  const unsigned count = 2100 / length + among({2, 6, 9});
  switch (trial.below(9)) {
    case 0: return {{count * 5, length / 4 + 2}, {count * 5, 1}};
    case 1: return {{among({70, 300}), among({33, 64, 600, 2000})}, {0, 1}};
    case 2: return {{length, 3, count}, {1, 3, count}};
    case 3: return {{among({7, 8}), 12, 5, 9}, {1, 1, 5, 9}};
    case 4: return {{among({6, 40}), 20, 30}, {0, 1, 30}};
    case 5: return {{96, 44}, {among({2, 3, 24}), among({11, 44})}};
    default: return {{length, count}, {1, count}};
  }
}

class RandomRows {
 public:
  explicit RandomRows(Trial& trial) : trial_(trial), shapes_(random_row_shapes(trial)) {
    if (shapes_.rows[0] == 0) shapes_.rows[0] = shapes_.space[0];
    for (Ints& each : whole_) each = filled(shapes_.space);
    for (Ints& each : of_rows_) each = filled(shapes_.rows);
    if (shapes_.space.size() == 2 && trial.one_in(4)) {
      const int width = static_cast<int>(shapes_.space[0]);
      const int height = static_cast<int>(shapes_.space[1]);
      const int left = trial.among({1, 4});
      whole_[0] = filled({shapes_.space[0] + 8, shapes_.space[1]})
                      .domain(int2(left, 0), int2(left + width, height));
    }
  }

  void run() {
    for (int steps = trial_.between(1, 4); steps > 0; steps--) step();
    if (trial_.one_in(3)) row_sum(latest(), any_of_rows());
    trial_.observe(latest(), sizeof(int));
    for (const Ints& each : of_rows_) maybe_observe(each);
    for (const Ints& each : whole_) maybe_observe(each);
  }

 private:
  using Ints = brook::Stream<int>;

  template <class Element>
  static brook::Stream<Element> made(const std::vector<unsigned>& extents) {
    return brook::Stream<Element>(extents.size(), extents.data());
  }

  Ints filled(const std::vector<unsigned>& extents) {
    Ints stream = made<int>(extents);
    std::vector<int> values(stream.size());
    for (int& value : values) value = trial_.below(1 << 20);
    stream.read(values.data());
    return stream;
  }

  void maybe_observe(const Ints& stream) {
    if (trial_.one_in(2)) trial_.observe(stream, sizeof(int));
  }

  Ints& latest() { return whole_.at(latest_); }
  Ints& any_whole() { return whole_.at(trial_.below(whole_.size())); }
  Ints& any_of_rows() { return of_rows_.at(trial_.below(of_rows_.size())); }
  Ints& next() { return whole_.at(latest_ = trial_.between(1, 2)); }

  void step() {
    const Ints source = latest();
    if (trial_.one_in(6)) return chain(source);
    Ints of_row = any_of_rows();
    const Ints other = any_whole();
    trial_.one_in(2) ? row_sum(source, of_row) : row_peak(source, other, of_row);
    if (trial_.one_in(3)) {
      const Ints parameter = any_of_rows();
      const Ints result = any_of_rows();
      row_small(of_row, parameter, trial_.below(9), result);
      of_row = result;
    }
    const int user = trial_.below(6);
    const int shift = trial_.among({0, 0, 0, 1});
    if (user == 0) return row_updated(of_row, next());
    if (user <= 2) return normalise(source, of_row);
    if (user == 3 && shapes_.rows.size() == 2) return row_gathered(source, of_row, shift, next());
    row_mixed(source, of_row, next());
  }

  void chain(const Ints& source) {
    const auto pairs = made<int2>(shapes_.space);
    const auto all = made<int2>(shapes_.rows);
    row_paired(source, pairs);
    row_chain(pairs, all);
    row_applied(source, all, next());
  }

  void normalise(const Ints& source, const Ints& of_row) {
    const auto weights = made<float>(shapes_.space);
    const auto sums = made<float>(shapes_.rows);
    row_weighted(source, of_row, weights);
    row_total(weights, sums);
    row_divided(weights, sums, weights);
    if (trial_.one_in(2)) {
      const auto moments = made<double>(shapes_.rows);
      row_moment(weights, moments);
      row_scaled(weights, moments, weights);
    }
    for (const brook::Stream<float>& stream : {weights, sums}) {
      std::vector<float> values(stream.size());
      stream.write(values.data());
      trial_.observe(values.data(), values.size() * sizeof(float), &Digest::approximate);
    }
  }

  Trial& trial_;
  RowShapes shapes_;
  std::array<Ints, 3> whole_;
  std::array<Ints, 3> of_rows_;
  size_t latest_ = 0;
};

}  // namespace

void run_random_rows(Trial& trial) { RandomRows(trial).run(); }

}  // namespace freshet::test
