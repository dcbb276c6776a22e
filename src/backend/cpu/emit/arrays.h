// A kernel's own arrays. A private array keeps the lanes of each element side by side, so an index
// that all lanes share makes one vector access. A shared array is a table like any other.
#pragma once

#include "backend/cpu/blueprint.h"
#include "backend/cpu/emit/copies.h"
#include "backend/cpu/emit/tables.h"

namespace freshet::backend::cpu {

class Arrays {
 public:
  Arrays(const Gang& gang, const TileReader& tile, const ir::Kernel& kernel,
         const Blueprint& blueprint);

  Reg load(uint32_t slot, const Lanes& index) const;
  void store(uint32_t slot, const Lanes& index, const Reg& value, const Reg& mask) const;
  // For a shared array.
  Selection select(uint32_t slot, const Lanes& index) const;
  // For any other.
  Cells cells(uint32_t slot) const;

 private:
  Reg bounded(uint32_t slot, const Reg& index) const;
  Reg own_cells(const Reg& index) const;
  Reg side_by_side(uint32_t slot, const Reg& index) const;

  const Gang& gang_;
  const std::vector<ir::Array>& arrays_;
  std::vector<Reg> bases_;
};

}  // namespace freshet::backend::cpu
