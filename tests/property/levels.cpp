// Random V-cycles and pyramids, whose large levels sweep and whose small ones run in chains.
#include "levels.h"

#include <array>
#include <utility>
#include <vector>

#include "trial.h"

namespace freshet::test {
namespace {

class RandomLevels {
 public:
  explicit RandomLevels(Trial& trial)
      : trial_(trial),
        rank_(trial.among({1, 2, 2, 2, 3})),
        by_{trial.among({2, 2, 2, 3, 4}), rank_ < 2 ? 1 : trial.among({2, 2, 2, 1, 3}),
            rank_ < 3 ? 1 : 2},
        overhang_(trial.among({0, 0, -1, 1})),
        from_(trial.between(-1, 2)),
        sweeps_(trial.between(0, 2)),
        restriction_(trial.below(4)),
        extra_(trial.below(6)),
        wall_(trial.among({0, 0, 1, 2})) {
    std::array<int, 3> extents = {trial.between(2, 5), rank_ < 2 ? 1 : trial.between(2, 4),
                                  rank_ < 3 ? 1 : trial.between(2, 3)};
    const std::array<int, 3> steps = {by_.x, by_.y, by_.z};
    for (int count = 0; count < 6000;) {
      levels_.push_back({noise(extents), noise(extents), noise(extents), pairs(extents)});
      count = extents[0] * extents[1] * extents[2];
      for (int axis = 0; axis < 3; axis++)
        extents[axis] = extents[axis] * steps[axis] + (steps[axis] > 1 ? overhang_ : 0);
    }
  }

  void run() {
    for (int cycles = trial_.between(1, 3); cycles > 0; cycles--) cycle(levels_.size() - 1);
    trial_.observe(levels_.back().u, sizeof(int));
    for (const Level& level : levels_) {
      for (const Field& field : {level.u, level.f, level.r}) {
        if (trial_.one_in(4)) trial_.observe(field, sizeof(int));
      }
    }
    trial_.observe(total_, sizeof(int));
  }

 private:
  using Field = brook::Stream<int>;
  struct Level {
    Field u, f, r;
    brook::Stream<int2> pair;
  };

  template <class T>
  brook::Stream<T> made(const std::array<int, 3>& extents) const {
    if (rank_ == 1) return brook::stream::create<T>(extents[0]);
    if (rank_ == 2) return brook::stream::create<T>(extents[1], extents[0]);
    return brook::stream::create<T>(extents[2], extents[1], extents[0]);
  }
  brook::Stream<int2> pairs(const std::array<int, 3>& extents) const { return made<int2>(extents); }
  Field noise(const std::array<int, 3>& extents) {
    Field field = made<int>(extents);
    std::vector<int> values(field.size());
    for (int& value : values) value = trial_.below(1 << 20);
    field.read(values.data());
    return field;
  }

  void relax(const Field& u, const Field& f, const Field& v) const {
    if (rank_ == 2 && wall_ < 2) {
      return relax_walled(u, f, static_cast<int>(u.extent(0)) - wall_,
                          static_cast<int>(u.extent(1)), v);
    }
    rank_ == 1 ? relax_line(u, f, v) : rank_ == 2 ? relax_plane(u, f, v) : relax_cube(u, f, v);
  }
  void smooth(Level& level) const {
    for (int i = 0; i < sweeps_; i++) {
      relax(level.u, level.f, level.r);
      streamSwap(level.u, level.r);
    }
  }

  bool halves_planes() const { return rank_ == 2 && by_.x == 2 && by_.y == 2; }

  void restrict_to(const Field& fine, const Field& coarse) const {
    if (halves_planes() && restriction_ == 0) return gaussian(fine, coarse);
    if (rank_ == 1) return restrict_line(fine, by_, from_, coarse);
    rank_ == 2 ? restrict_plane(fine, by_, from_, coarse) : restrict_cube(fine, by_, from_, coarse);
  }

  void prolong(const Level& coarse, const Field& fine) const {
    if (overhang_ == 0 && restriction_ == 1) return from_pairs(coarse.pair, fine, fine);
    if (overhang_ == 0 && from_ < 1) return corrected(coarse.u, fine, fine);
    if (rank_ == 1) return interpolate_line(coarse.u, by_, fine);
    rank_ == 2 ? interpolate_plane(coarse.u, by_, fine) : interpolate_cube(coarse.u, by_, fine);
  }

  void cycle(size_t depth) {
    Level& level = levels_[depth];
    smooth(level);
    if (depth == 0) return relax(level.u, level.f, level.u);
    Level& coarse = levels_[depth - 1];
    relax(level.u, level.f, level.r);
    restrict_to(level.r, coarse.f);
    extra_ == 0 ? restrict_to(level.u, coarse.u) : filled(from_, coarse.u);
    if (halves_planes() && restriction_ == 1)
      around_torus(level.r, coarse.u, coarse.u, coarse.pair);
    if (extra_ == 1) bumped(-3, coarse.f);
    if (extra_ == 2) {
      summed(coarse.f, total_);
      corrected(total_, coarse.u, coarse.u);
    }
    if (extra_ == 3) {
      coarse.r.assign(coarse.f);
      bumped(7, coarse.f);
      corrected(coarse.r, coarse.f, coarse.u);
    }
    cycle(depth - 1);
    prolong(coarse, level.u);
    smooth(level);
  }

  Trial& trial_;
  int rank_;
  int3 by_;
  int overhang_;  // a fine grid has so many more elements than a multiple of the coarse one's
  int from_;
  int sweeps_;
  int restriction_;
  int extra_;
  int wall_;                   // how far inside the stream it is, if under 2
  std::vector<Level> levels_;  // the coarsest first
  Field total_ = brook::stream::create<int>(1);
};

}  // namespace

void run_random_levels(Trial& trial) { RandomLevels(trial).run(); }

}  // namespace freshet::test
