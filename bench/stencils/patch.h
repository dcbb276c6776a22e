// The host's check of a stencil program. A whole grid would take minutes, so the host repeats the
// steps on small boxes of it, and compares the cells that the boxes' cut faces cannot have reached.
#pragma once

#include <algorithm>
#include <vector>

#include "../workloads/harness.h"

namespace bench {

// A square or a cube.
struct Grid {
  int rank;
  int side;
  bool is_torus = false;  // otherwise subscripts clamp

  size_t cells() const { return size_t{1} * side * side * (rank == 3 ? side : 1); }
};

// The cells of a grid from `first` to `first + side` on every axis.
struct Box {
  Grid grid;
  int first;
  int side;
  int reach;  // how far the whole program carries a value

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (int z = 0; z < (grid.rank == 3 ? side : 1); z++) {
      for (int y = 0; y < side; y++) {
        for (int x = 0; x < side; x++) visit(x, y, z);
      }
    }
  }

  size_t index_in_grid(int x, int y, int z) const {
    const auto wrap = [&](int i) -> size_t {
      return ((first + i) % grid.side + grid.side) % grid.side;
    };
    return ((grid.rank == 3 ? wrap(z) : 0) * grid.side + wrap(y)) * grid.side + wrap(x);
  }

  bool is_exact(int x, int y, int z) const {
    const int begin = grid.is_torus || first > 0 ? reach : 0;
    const int end = grid.is_torus || first + side < grid.side ? side - reach : side;
    const auto inside = [&](int i) { return begin <= i && i < end; };
    return inside(x) && inside(y) && (grid.rank == 2 || inside(z));
  }
};

// Whether `holds(box)` at both ends of the grid's diagonal and in its middle. On a torus the end
// boxes lie across the seams.
template <class Predicate>
bool on_boxes(const Grid& grid, int reach, const Predicate& holds) {
  const int wanted = 2 * reach + (grid.rank == 3 ? 12 : 64);
  const int side = grid.is_torus ? wanted : std::min(wanted, grid.side);
  const int overhang = grid.is_torus ? side / 2 : 0;
  return holds(Box{grid, -overhang, side, reach}) &&
         holds(Box{grid, (grid.side - side) / 2, side, reach}) &&
         holds(Box{grid, grid.side - side + overhang, side, reach});
}

// The values of one field in a box.
class Patch {
 public:
  explicit Patch(const Box& box) : box_(box) {
    update([](int, int, int) { return 0; });
  }

  template <class T>
  Patch(const Box& box, const std::vector<T>& whole) : box_(box) {
    update([&](int x, int y, int z) { return whole[box.index_in_grid(x, y, z)]; });
  }

  double operator()(int x, int y, int z = 0) const {
    const auto clamp = [&](int i) -> size_t { return std::clamp(i, 0, box_.side - 1); };
    return values_[(clamp(z) * box_.side + clamp(y)) * box_.side + clamp(x)];
  }

  // Sets every cell to `next(x, y, z)`, which sees the earlier values.
  template <class Function>
  void update(const Function& next) {
    std::vector<double> values;
    values.reserve(values_.size());
    box_.for_each([&](int x, int y, int z) { values.push_back(next(x, y, z)); });
    values_.swap(values);
  }

  template <class T>
  bool agrees_with(const std::vector<T>& whole, double tolerance) const {
    bool agrees = true;
    box_.for_each([&](int x, int y, int z) {
      if (!box_.is_exact(x, y, z)) return;
      agrees = agrees && near(whole[box_.index_in_grid(x, y, z)], (*this)(x, y, z), tolerance);
    });
    return agrees;
  }

 private:
  Box box_;
  std::vector<double> values_;
};

}  // namespace bench
