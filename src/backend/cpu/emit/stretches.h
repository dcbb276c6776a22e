// Gathers of neighbouring elements, where each lane has its own row. A lane's stretch of the row is
// copied whole, which takes a cache line at once, and the copies are transposed in registers.
//
//   a[x][k], a[x][k + 1], ... a[x][k + 15]      a few wide loads for each lane, not 16 narrow ones
#pragma once

#include <map>

#include "backend/cpu/emit/tables.h"
#include "ir/analysis/strides.h"

namespace freshet::backend::cpu {

// In elements of this size; 1 if they make no stretches.
uint32_t longest_stretch(uint32_t element_size);

class Stretches {
 public:
  // The strides are along x.
  Stretches(const Gang& gang, const TileReader& tile, const ir::Kernel& kernel,
            const ir::Strides& strides);

  bool has(const ir::Instr& gather) const { return members_.contains(&gather); }
  // A stretch is fetched by the first of its gathers.
  Reg load(const ir::Instr& gather, std::vector<Lanes> indices);

 private:
  struct Stretch {
    const ir::Instr* first;
    uint32_t length;
    Reg copy;
  };
  struct Member {
    size_t stretch;
    uint32_t offset;
  };
  using Row = std::multimap<int32_t, const ir::Instr*>;  // by the constant in the index

  void cut(const Row& row);
  void fetch(Stretch& stretch, std::vector<Lanes> indices);

  const Gang& gang_;
  const TileReader& tile_;
  const ir::Kernel& kernel_;
  std::vector<Stretch> stretches_;
  std::map<const ir::Instr*, Member> members_;
};

}  // namespace freshet::backend::cpu
