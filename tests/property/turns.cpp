// Random loops whose turns are nearly all alike, so that they are replayed or run ahead, and in
// which now and then something else happens. Their reductions go to variables or to Scalars.
#include <deque>
#include <functional>

#include "pieces.h"
#include "trial.h"

namespace freshet::test {
namespace {

class RandomTurns {
 public:
  explicit RandomTurns(Trial& trial) : trial_(trial) {}

  void run() {
    const bool is_wide = trial_.one_in(2);
    width_ = is_wide ? trial_.between(3, 12) : trial_.among({6, 70});
    for (int i = is_wide ? 3 * trial_.between(8, 20) : 4; i > 0; i--)
      fill(ints_.emplace_back(fresh()));
    const std::vector<Step> body = is_wide ? many_small_calls() : solver();
    const int turns = is_wide ? 30 : 200;
    for (int turn = 0; turn < turns; turn++) {
      const size_t upset = trial_.one_in(is_wide ? 8 : 70) ? trial_.below(body.size()) : SIZE_MAX;
      for (size_t i = 0; i < body.size(); i++) {
        if (i == upset) do_something_else();
        if (i != upset || trial_.one_in(2)) body[i]();
      }
    }
    for (const Ints& stream : ints_) trial_.observe(stream, sizeof(int));
    observe(kept_ + number_);
    brook::finish();
    for (const std::vector<int>& values : arrivals_)
      trial_.observe(values.data(), 4 * values.size());
  }

 private:
  using Ints = brook::Stream<int>;
  using Step = std::function<void()>;

  Ints fresh() const { return brook::stream::create<int>(width_, width_); }
  Ints inside(size_t i) const { return ints_[i].domain(int2(1, 1), int2(width_ - 1, width_ - 1)); }
  void observe(int number) { trial_.observe(&number, sizeof number); }

  void fill(const Ints& stream) {
    std::vector<int> values(stream.size());
    for (int& value : values) value = trial_.below(1 << 20);
    stream.read(values.data());
  }

  // Each three streams are an input and two results, of one level or two.
  std::vector<Step> many_small_calls() {
    std::vector<Step> body;
    const bool transfers = trial_.one_in(3);
    const bool is_chained = trial_.one_in(2);
    for (size_t i = 0; i < ints_.size(); i += 3) {
      const size_t other = transfers ? i : 3 * trial_.below(ints_.size() / 3);
      if (transfers) body.emplace_back([=, this] { fill(ints_[i]); });
      const std::vector<Step> calls = {
          [=, this] { affine(ints_[i], factor_ ^= trial_.below(8), ints_[i + 1]); },
          [=, this] { place(factor_, ints_[i + 1]); },
          [=, this] { add(ints_[i], ints_[other], ints_[i + 1]); },
          [=, this] { look_up(inside(other), ints_[i], ints_[i + 1]); }};
      body.push_back(calls[trial_.below(transfers ? 2 : 4)]);
      if (is_chained) body.emplace_back([=, this] { cross_sum(ints_[i + 1], ints_[i + 2]); });
    }
    for (size_t i = is_chained ? 2 : 1; i < ints_.size(); i += 3) {
      body.emplace_back([=, this] {
        if (transfers || trial_.one_in(400)) trial_.observe(ints_[i], sizeof(int));
        ints_[i].finish();
      });
    }
    body.emplace_back([this] { observe_one_in_a_while(); });
    return body;
  }

  void observe_one_in_a_while() {
    if (trial_.one_in(10)) trial_.observe(ints_[trial_.below(ints_.size())], sizeof(int));
  }

  std::vector<Step> solver() {
    const std::vector<Step> advances = {
        [this] { cross_sum(ints_[0], ints_[1]); }, [this] { cross_sum(ints_[0], inside(1)); },
        [this] { affine(ints_[0], factor_, ints_[1]); },
        [this] { accumulate(ints_[0], ints_[1], ints_[3]); },
        [this] { affine(ints_[0], (number_ & 7) * 2 + (kept_ > number_), ints_[1]); }};
    const std::vector<Step> measures = {[this] { add(ints_[0], ints_[1], ints_[2]); },
                                        [this] { add(inside(1), inside(3), inside(2)); },
                                        [this] { ints_[2].assign(ints_[1]); }};
    const std::vector<Step> reductions = {[this] {
                                            int total = 0;
                                            sum(ints_[2], total);
                                            observe(total);
                                          },
                                          [this] {
                                            last_odd(ints_[1], number_);
                                            observe(number_ / 3);
                                            observe(number_);
                                          },
                                          [this] {
                                            sum(ints_[2], factor_);
                                            observe(factor_);
                                          },
                                          [this] {
                                            kept_ = max(kept_ >> 1, number_ % 1000);
                                            sum(ints_[1], number_);
                                          }};
    const auto any_of = [&](const std::vector<Step>& steps) {
      return steps[trial_.below(steps.size())];
    };
    std::vector<Step> body = {any_of(advances), any_of(measures), any_of(reductions)};
    if (trial_.one_in(3)) body.push_back(any_of(reductions));
    body.emplace_back([this] { streamSwap(ints_[0], ints_[1]); });
    return body;
  }

  void do_something_else() {
    const size_t i = trial_.below(ints_.size());
    const size_t j = trial_.below(ints_.size());
    switch (trial_.below(11)) {
      case 0: return streamSwap(ints_[i], ints_[j]);
      case 1: ints_[i] = fresh(); return;
      case 2: return fill(ints_[i]);
      case 3: return fill(inside(i));
      case 4: return trial_.observe(ints_[i], sizeof(int));
      case 5: return ints_[i].write(arrivals_.emplace_back(ints_[i].size()).data(), "async");
      case 6: return ints_[i].assign(ints_[j]);
      case 7: return mirror(ints_[i], ints_[j]);
      case 8: return affine(ints_[i], number_, ints_[j]);
      case 9: return brook::finish();
      default: factor_ ^= 5;
    }
  }

  Trial& trial_;
  int width_ = 0;
  int factor_ = 3;
  Scalar<int> number_;
  Scalar<int> kept_;
  std::deque<std::vector<int>> arrivals_;
  std::vector<Ints> ints_;
};

}  // namespace

void run_random_turns(Trial& trial) { RandomTurns(trial).run(); }

}  // namespace freshet::test
