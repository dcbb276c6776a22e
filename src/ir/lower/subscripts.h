// What the subscripts of a kernel's stores say about which instances may meet in one element.
//
//   a[y][2 * x + 1], a[n - x][k]       tell apart instances of a plane, and of a line
//   a[x / 2], a[y], a[x] with a[x + 1]   do not
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/kernel.h"

namespace freshet::ir::lowering {

// For code as it is lowered, with no call's constants or extents, so it proves only plain cases.
class Subscripts {
 public:
  explicit Subscripts(const Kernel& kernel);

  bool are_equal(std::span<const Value> as, std::span<const Value> bs, int depth = 0) const;
  // Whether, in a space of so many axes, no other instance writes the store's field.
  bool tell_apart(const Instr& store, uint32_t rank) const;
  // False if they follow from the position, and no data have a say.
  bool may_follow_data(const Instr& store) const;

 private:
  bool add(Value to, uint8_t origins);
  bool add(const Values& to, std::span<const Value> from, uint8_t also);
  bool spread(const Block& block);
  std::optional<uint32_t> axis_told_by(Value value, int depth = 0) const;

  std::vector<const Instr*> definitions_;
  std::vector<uint8_t> origins_;  // what each value is computed from
  std::vector<const Instr*> writes_;
};

}  // namespace freshet::ir::lowering
