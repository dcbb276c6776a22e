// Random loops over grids, in the wordings that take more than splicing to merge: domains, shifted
// views, edge kernels, point sources, copies, flat indices, restrictions and resized inputs.
#include <array>
#include <functional>

#include "grids.h"
#include "trial.h"

namespace freshet::test {
namespace {

using Grid = brook::Stream<int>;
using Step = std::function<void(int trip)>;

class RandomGrids {
 public:
  explicit RandomGrids(Trial& trial)
      : trial_(trial),
        is_flat_(trial.one_in(3)),
        width_(trial.among({34, 48, 70})),
        height_(trial.among({64, 90, 130})) {
    for (Grid& grid : grids_) {
      grid = is_flat_ ? brook::stream::create<int>(height_ * width_)
                      : brook::stream::create<int>(height_, width_);
      std::vector<int> values(grid.size());
      for (int& value : values) value = trial.below(1 << 20);
      grid.read(values.data());
    }
  }

  void run() {
    std::vector<Step> body = {is_flat_ ? flat_step() : step()};
    for (int extras = trial_.among({0, 1, 1, 2}); extras > 0; extras--) body.push_back(extra());
    body.push_back(hand_over());
    const int look_every = trial_.among({100, 100, 100, 3});
    const int trips = trial_.among({1, 2, 4, 5, 8});
    for (int trip = 0; trip < trips; trip++) {
      for (const Step& part : body) part(trip);
      if (trip % look_every == look_every - 1) trial_.observe(grids_[trip % 2], sizeof(int));
    }
    for (const Grid& grid : grids_) {
      if (&grid == &now() || trial_.one_in(2)) trial_.observe(grid, sizeof(int));
    }
    if (trial_.one_in(2)) trial_.observe(coarse_, sizeof(int));
  }

 private:
  Grid& now() { return grids_[0]; }
  Grid& next() { return grids_[1]; }
  Grid& other() { return grids_[2]; }

  // Of a flat grid, whole rows.
  Grid box(const Grid& grid, int x, int y, int width, int height) const {
    if (is_flat_) return grid.domain(y * width_, (y + height) * width_);
    return grid.domain(int2(x, y), int2(x + width, y + height));
  }
  Grid inside(const Grid& grid, int x = 0, int y = 0) const {
    return box(grid, 1 + x, 1 + y, width_ - 2, height_ - 2);
  }
  Grid row(const Grid& grid, int y) const { return box(grid, 0, y, width_, 1); }

  Step step() {
    const int x = trial_.between(-1, 1);
    const int y = trial_.between(-1, 1);
    switch (trial_.below(13)) {
      case 0:
      case 1: return [this](int) { five(now(), next()); };
      case 2: return [this](int) { five_inside(now(), inside(next())); };
      case 3: return [this](int) { five_inside(now(), inside(now())); };
      case 4: return [=, this](int) { five(inside(now(), x, y), inside(next())); };
      case 5: return [this](int) { around(inside(now()), inside(next())); };
      case 6: return [=, this](int) { within(now(), x + 1, next()); };
      case 7: return [this](int) { downwind(now(), next()); };
      case 8: return views_step();
      case 9:
        return [=, this](int) { of_two(inside(now(), x, y), inside(next()), inside(other())); };
      case 10:
        return [=, this](int) {
          x == 0 ? five(now(), other()) : of_views(now(), next(), other());
          restricted(other(), coarse_);
          prolonged(coarse_, next());
        };
      case 11:
        return [=, this](int) {
          doubled(coarse_, coarse_);
          of_views(coarse_, now(), next());
          if (x == 0) coarse_ = half();
        };
      default: return [this](int) { around(now(), next()); };
    }
  }

  Step views_step() {
    const int x = trial_.between(-1, 1);
    const int y = trial_.between(-1, 1);
    return [=, this](int) { of_views(inside(now(), x, y), inside(now(), -y, 1), inside(next())); };
  }

  Step flat_step() {
    switch (trial_.below(9)) {
      case 0:
      case 1: return [this](int) { flat_five(now(), width_, next()); };
      case 2: return [this](int) { flat_skewed(now(), width_, next()); };
      case 3: return [this](int) { flat_walled(now(), width_, height_, next()); };
      case 4: return [this](int) { flat_torus(now(), width_, height_, next()); };
      case 5: return [this](int) { flat_ring(now(), width_, next()); };
      case 6: return [this](int) { flat_product(now(), width_, next()); };
      case 7: return [this](int) { flat_five(inside(now()), width_, inside(next())); };
      default: return views_step();
    }
  }

  Step extra() {
    const int x = trial_.below(width_ - 1);
    const int y = trial_.among({0, 9, height_ - 1});
    const int last = height_ - 1;
    switch (trial_.below(10)) {
      case 0: return [=, this](int trip) { source(trip, row(next(), y)); };
      case 1: return [=, this](int trip) { source(trip, box(next(), x, y, 2, 1)); };
      case 2: return [=, this](int trip) { source(1, box(next(), x, 20 + trip, 1, 1)); };
      case 3: return [=, this](int) { doubled(row(next(), last - 1), row(next(), last)); };
      case 4: return [=, this](int) { row(next(), 0).assign(row(next(), y == 0 ? 1 : last - 1)); };
      case 5: return [=, this](int) { of_views(row(other(), y), row(now(), 1), row(next(), 0)); };
      case 6:
        return [this](int) {
          doubled(box(next(), 1, 0, 1, height_ - 1), box(next(), 0, 1, 1, height_ - 1));
        };
      case 7: return [this](int) { doubled(next(), next()); };
      case 8: return [this](int) { other().assign(now()); };
      default:
        return [this](int trip) {
          int total = 0;
          if (trip % 4 == 3) added(next(), total);
          trial_.observe(&total, sizeof total);
        };
    }
  }

  Step hand_over() {
    switch (trial_.below(8)) {
      case 0:
      case 1: return [this](int) { now().assign(next()); };
      case 2: return [this](int) { inside(now()).assign(inside(next())); };
      case 3: return [this](int) { doubled(next(), now()); };
      default: return [this](int) { streamSwap(now(), next()); };
    }
  }

  Grid half() const { return brook::stream::create<int>(height_ / 2, width_ / 2); }

  Trial& trial_;
  bool is_flat_;
  int width_;
  int height_;
  std::array<Grid, 3> grids_;
  Grid coarse_ = half();
};

}  // namespace

void run_random_grids(Trial& trial) { RandomGrids(trial).run(); }

}  // namespace freshet::test
