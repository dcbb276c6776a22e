// The IR moves a struct field by field, and LLVM's time grows much faster than such code. So the
// moves of a large struct, to and from the arrays that hold it, become one loop over a table of
// offsets.
//
//   t[0] = read s.0;  t[1] = read s.1;  ...   ->   for (from, to) in offsets: t[to] = s[from]
#pragma once

#include <map>
#include <set>
#include <vector>

#include "backend/cpu/emit/gang.h"
#include "ir/kernel.h"

namespace freshet::backend::cpu {

// Smaller elements move faster by shuffles.
inline constexpr size_t kMaxUnrolledCells = 64;

// Moves from one place to another, each a load, the same conversions and a store.
struct Copy {
  const ir::Instr* load;  // of the first move
  std::vector<const ir::Instr*> conversions;
  std::vector<const ir::Instr*> stores;
  // Of each move: a field, or an index into an array.
  std::vector<std::pair<uint32_t, uint32_t>> cells;
};

class Copies {
 public:
  Copies() = default;
  explicit Copies(const ir::Kernel& kernel);

  // Whether a copy does all that this instruction is needed for.
  bool replace(const ir::Instr& instr) const { return replaced_.contains(&instr); }
  // The copy that belongs in the place of this store, if any.
  const Copy* at(const ir::Instr& store) const;
  // These come in this order, after the body and before its other Writes.
  const std::vector<Copy>& to_outputs() const { return to_outputs_; }

 private:
  std::set<const ir::Instr*> replaced_;
  std::map<const ir::Instr*, Copy> by_last_store_;
  std::vector<Copy> to_outputs_;
};

// Where one end of a copy is in memory.
struct Cells {
  std::function<Reg(const Reg& lane)> first;
  std::function<uint64_t(uint32_t cell)> offset;  // in bytes
};

void emit_copy(const Gang& gang, const Copy& copy, const Cells& from, const Cells& to,
               const Reg& mask);

}  // namespace freshet::backend::cpu
