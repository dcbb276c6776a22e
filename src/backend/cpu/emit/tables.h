// Gathers and scatters. Indices are clamped in every lane, active or not, so loads need no mask.
//
// Most indices count up from lane to lane except at the ends of a row, where they clamp or wrap.
// One test for each gang, usually of a scalar, then chooses between moving the elements together
// and moving them singly. In the interior of a row (interior.h), most gathers need no test at all.
#pragma once

#include "backend/cpu/emit/elements.h"
#include "backend/cpu/emit/lanes.h"
#include "backend/cpu/emit/tile_reader.h"

namespace freshet::backend::cpu {

// Loads `base[index]` for each lane, where elements are `scale` bytes. No index is negative.
// One of 32 bits is below 2^31, unless it `may_be_long`.
Reg load_lanes(const Gang& gang, Form element, const Reg& base, const Reg& index, uint32_t scale,
               bool may_be_long = false);

// How many elements of an axis an index of this type can name.
Reg nameable(const Gang& gang, const Reg& extent, ir::Type index);

// Where the elements of a gather, a scatter or a shared array are.
struct TableView {
  ir::Layout layout;
  Reg first;
  std::vector<Reg> extents;
  std::vector<Reg> pitches;  // in bytes
};

TableView table_view(const TileReader& tile, const ir::Param& param);

// The elements of a table that a gang's indices name.
class Selection {
 public:
  Selection(const Gang& gang, TableView table, const ir::Values& indices,
            std::span<const Lanes> values);

  // Does the branching that the loads of all fields share. It must dominate them, and the table
  // must not change in between.
  void find();
  // The same with no test, for elements that are known to be consecutive from this i64 on.
  void find_at(const Reg& first_index);
  Reg load(uint32_t field) const;
  void store(const Fields& fields, const Reg& mask) const;

  const ir::Layout& layout() const { return table_.layout; }
  // Where the element is, if all lanes name the same one.
  std::optional<Reg> sole_element() const;
  // Tells where each lane's element is.
  std::function<Reg(const Reg& lane)> places() const;
  // Each lane's distance from `base`, in units of `scale` bytes.
  struct Spread {
    Reg index;
    uint32_t scale;
  };
  Spread spread() const;
  const Reg& base() const { return base_; }

 private:
  struct Index {
    uint32_t axis;
    ir::Type type;
    Lanes lanes;
  };

  Reg clamped(const Index& index) const;
  bool may_be_consecutive() const;
  // An i1 that says whether the elements are consecutive, and where the first is if so.
  std::pair<Reg, Reg> consecutive() const;
  Reg lined_up() const;
  // 0 unless the elements are numbers, and mostly that few apart, as in a[2 * x].
  uint32_t short_step() const;

  const Gang& gang_;
  TableView table_;
  Reg base_;  // takes account of the indices that all lanes share
  std::vector<Index> varying_;
  std::optional<Reg> lined_up_;
};

}  // namespace freshet::backend::cpu
