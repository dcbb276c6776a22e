// Random sequences of calls with aliasing, domains, resizes, gathers, scatters, reductions, handle
// swaps, transfers and early destruction.
#include <deque>
#include <functional>

#include "pieces.h"
#include "trial.h"

namespace freshet::test {
namespace {

using brook::Stream;
using Action = std::function<void()>;

class RandomCalls {
 public:
  explicit RandomCalls(Trial& trial)
      : trial_(trial),
        // Both sides of the limits for batching and for sharing a slab.
        width_(2 * trial.among({2, 5, 20, 33, 81})),
        height_(3 * trial.among({1, 2, 13, 40})) {
    for (int i = 0; i < kWhole; i++) ints_.push_back(fresh());
    for (int i = 0; i < 3; i++) reals_.push_back(brook::stream::create<float>(height_, width_));
    for (int i = 0; i < kWhole; i += 2) fill(ints_[i]);
  }

  void run() {
    for (int part = trial_.between(4, 12); part > 0; part--) {
      std::vector<Action> body(trial_.between(1, 4));
      for (Action& action : body) action = trial_.one_in(4) ? other_action() : kernel_call();
      for (int trips = trial_.among({1, 1, 1, 2, 3, 11}); trips > 0; trips--) {
        for (const Action& action : body) action();
      }
    }
    for (const Stream<int>& stream : ints_) {
      if (!trial_.one_in(4)) trial_.observe(stream, sizeof(int));
    }
    trial_.observe(reals_[0], sizeof(float));
    trial_.observe(small_, sizeof(int));
    brook::finish();
    for (const std::vector<int>& values : arrivals_)
      trial_.observe(values.data(), 4 * values.size());
  }

 private:
  static constexpr int kWhole = 6;
  // Evaluated at each trip, since handles may have been swapped.
  using Operand = std::function<Stream<int>()>;

  Stream<int> fresh() const { return brook::stream::create<int>(height_, width_); }

  void fill(const Stream<int>& stream) {
    std::vector<int> values(stream.size());
    for (int& value : values) value = trial_.below(1 << 20);
    stream.read(values.data());
  }

  // All operands of one size are of the whole, or are boxes placed at random.
  Operand operand(int index, int2 size) {
    const int x = trial_.below(width_ - size.x + 1);
    const int y = trial_.below(height_ - size.y + 1);
    return [=, this] { return ints_[index].domain(int2(x, y), int2(x + size.x, y + size.y)); };
  }

  int2 any_size() {
    if (!trial_.one_in(4)) return {width_, height_};
    const int width = trial_.between(1, width_);
    return {width, trial_.between(1, height_)};
  }

  Operand input(int2 size) {
    if (trial_.one_in(12)) return [this] { return resampled(small_); };
    const int index = trial_.below(kWhole);
    if (!trial_.one_in(12)) return operand(index, size);
    return [other = operand(index, any_size())] { return resampled(other()); };
  }

  Action kernel_call() {
    const int2 size = any_size();
    const Operand a = input(size);
    const Operand b = input(size);
    const int target = trial_.below(kWhole);
    const Operand c = operand(target, size);
    const Operand d = operand((target + trial_.between(1, kWhole - 1)) % kWhole, size);
    const int s = trial_.between(2, 9);
    const int x = trial_.below(3);
    const int y = trial_.below(3);
    switch (trial_.below(16)) {
      case 0:
      case 1: return [=] { add(a(), b(), c()); };
      case 2: return [=] { affine(a(), s, c()); };
      case 3: return [=] { split(a(), c(), d()); };
      case 4: return [=] { bump(a(), c()); };
      case 5: return [=] { accumulate(a(), c(), d()); };
      case 6: return [=] { place(s, c()); };
      case 7: return [=] { idle(a(), c()); };
      case 8: return [=] { stir(a(), c()); };
      case 9: return [=] { look_up(a(), b(), c()); };
      case 10: return [=] { cross_sum(a(), c()); };
      case 11: return [=] { mirror(a(), c()); };
      case 12: return [=, this] { to_real(resampled(a()), reals_[x]); };
      case 13: return [=, this] { blend(reals_[x], reals_[y], 0.1F * s, reals_[s % 3]); };
      case 14:
        return [=, this] {
          const auto bytes = brook::stream::create<uchar>(height_, width_);
          to_bytes(reals_[x], bytes);
          from_bytes(resampled(bytes), a(), c());
        };
      default:
        return [=, this] {
          for (int row = 0; row < std::min(height_, 20); row++) {
            const auto line = [&](int i) {
              return ints_[i].domain(int2(0, row), int2(width_, row + 1));
            };
            row % 2 == 0 ? affine(line(x), s, line(target)) : bump(line(y), line(target));
          }
        };
    }
  }

  Action other_action() {
    const int2 size = any_size();
    const int i = trial_.below(kWhole);
    const int j = trial_.below(kWhole);
    const Operand a = operand(i, size);
    const Operand b = operand(j, size);
    switch (trial_.below(11)) {
      case 0: return [=, this] { streamSwap(ints_[i], ints_[j]); };
      case 1: return [=, this] { ints_[i] = fresh(); };
      case 2: return [=, this] { fill(a()); };
      case 3: return [=, this] { trial_.observe(a(), sizeof(int)); };
      case 4: return [=, this] { a().write(arrivals_.emplace_back(a().size()).data(), "async"); };
      case 5: return [=] { a().assign(b()); };
      case 6: return [=] { j % 2 == 0 ? a().finish() : a().isSync(); };
      case 7: return [=, this] { sum(ints_[i], small_); };
      case 8: return [=, this] { last_odd(a(), ints_[j].domain(int2(1, 0), int2(2, 1))); };
      case 9:
        return [=, this] {
          int total = 0;
          sum(a(), total);
          trial_.observe(&total, sizeof total);
        };
      default:
        return [=, this] {
          float total = 0;
          real_sum(reals_[i % 3], total);
          trial_.observe(&total, sizeof total, &Digest::approximate);
        };
    }
  }

  Trial& trial_;
  int width_;
  int height_;
  std::vector<Stream<int>> ints_;
  std::vector<Stream<float>> reals_;
  Stream<int> small_ = brook::stream::create<int>(3, 2);
  std::deque<std::vector<int>> arrivals_;
};

}  // namespace

void run_random_calls(Trial& trial) { RandomCalls(trial).run(); }

}  // namespace freshet::test
