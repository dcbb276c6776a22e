// Where a variable, or a part of one, is kept.
#pragma once

#include <memory>

#include "ir/lower/emitter.h"

namespace freshet::ir::lowering {

class Place {
 public:
  // What cannot be assigned.
  static Place of_values(const lang::Type* type, Values values);
  static Place of_table(Emitter& emit, const lang::Type* type, std::span<const uint64_t> bits);
  // A gather or scatter parameter.
  static Place of_param(const lang::Type* type, uint32_t param);
  // New variables. `in_arrays` has one Private array for each leaf of the type.
  static Place in_slots(Emitter& emit, const lang::Type* type, const Values& first);
  static Place in_arrays(Emitter& emit, const lang::Type* type, const Values& first);
  static Place in_shared_arrays(Emitter& emit, const lang::Type* type);

  const lang::Type* type() const { return type_; }

  // These narrow the place to a part of itself. Subscripts are clamped.
  void select_member(const lang::Member& member);
  void select_components(const std::vector<uint32_t>& components);
  void select_element(Emitter& emit, Value index, std::optional<int64_t> known);

  Values load(Emitter& emit) const;
  void store(Emitter& emit, const Values& values) const;
  // Gives these `bits` to the Scatters that store to it.
  void mark_scatters(uint64_t bits) { scatter_bits_ = bits; }
  // Changes each scalar atomically, and returns what they held. Each operand has the place's type.
  Values update(Emitter& emit, Atomic kind, const std::vector<Values>& operands) const;

  // The slots of a variable or of an array that was passed on, if it is kept in slots.
  std::vector<Emitter::Slot> slots() const;
  // The lengths of an array, x first.
  Values extents(Emitter& emit) const;

 private:
  enum class Home : uint8_t { Values, Slots, Arrays, Param };

  // Only arrays and parameters can be indexed at run time. Elsewhere, such a subscript leaves a
  // choice of positions, of which exactly one is meant.
  struct Choice {
    Value condition;  // none if it is the only choice
    uint32_t first;   // a scalar, or in arrays a leaf
  };

  // One scalar of the place.
  struct Cell {
    Type type;
    uint32_t offset;  // from a choice's `first`
    Value element;    // in arrays
  };

  Place(Home home, const lang::Type* type, uint32_t base) : home_(home), type_(type), base_(base) {}

  void check_subscripts(Emitter& emit) const;
  std::vector<Cell> cells(Emitter& emit) const;
  Value load_cell(Emitter& emit, uint32_t first, const Cell& cell) const;
  void store_cell(Emitter& emit, uint32_t first, const Cell& cell, Value value) const;
  Value update_cell(Emitter& emit, uint32_t first, const Cell& cell, Atomic kind,
                    Values operands) const;

  Home home_;
  const lang::Type* type_;
  uint32_t base_;  // the first slot or array, or the parameter
  std::shared_ptr<const Values> values_;
  std::vector<Choice> choices_{{{}, 0}};
  std::vector<uint32_t> components_;  // after a swizzle
  Value element_;                     // in arrays: the subscripts so far, combined; none for 0
  Values indices_;                    // of a parameter, x first
  uint64_t scatter_bits_ = 0;
  std::vector<std::pair<Value, uint32_t>> clamped_;  // computed subscripts, with their lengths
};

}  // namespace freshet::ir::lowering
