// Which values of a kernel vary with the sources of a derivative.
//
// A float varies if a small change of a source changes it, so floor(x) and (float)(int)x do not. An
// integer varies if it holds the bits of a float that does, as a half, a fixed-point number or a
// bit_cast. No derivative passes through such bits, and tracking them is how a float made from them
// is refused.
#pragma once

#include <span>

#include "grad/code.h"

namespace freshet::grad {

// Of a stream's elements.
struct Varies {
  bool reals = false;
  bool bits = false;

  bool any() const { return reals || bits; }
  bool in(ir::Type type) const { return is_float(type) ? reals : bits; }
  void include(ir::Type type) { (is_float(type) ? reals : bits) = true; }
  Varies operator|(Varies other) const { return {reals || other.reals, bits || other.bits}; }
  int64_t code() const { return (reals ? 1 : 0) + (bits ? 2 : 0); }
};

class Variation {
 public:
  // `given` is by port, for what each operand held before the call.
  Variation(const ir::Kernel& kernel, std::span<const Varies> given);
  static const Variation& of(Code& code, std::span<const Varies> given);

  bool varies(ir::Value value) const { return values_[value.id]; }
  bool has_derivative(ir::Value value) const { return is_float(value.type) && varies(value); }
  bool array_has_derivative(uint32_t slot) const {
    return is_float(kernel_.arrays[slot].type) && arrays_[slot];
  }
  // These are by slot.
  Varies before(uint32_t slot) const { return before_[slot]; }
  Varies after(uint32_t slot) const { return after_[slot]; }

 private:
  void spread(const ir::Block& block, const ir::Instr* parent);
  void spread(const ir::Instr& instr, const ir::Instr* parent);
  void spread(std::span<const ir::Value> from, std::span<const ir::Value> to);
  bool follows(const ir::Instr& instr) const;
  bool passes_fixed_point(const ir::Instr& conversion) const;
  bool drops_fraction(const ir::Instr& instr) const;
  void mark(ir::Value value, bool is_varied);
  void mark_written(uint32_t slot, ir::Value value);

  const ir::Kernel& kernel_;
  std::vector<const ir::Instr*> definitions_;
  std::vector<bool> values_;
  std::vector<bool> arrays_;
  std::vector<Varies> before_;
  std::vector<Varies> after_;
  bool has_changed_ = true;
};

// A key that begins with these.
Key key_with(Derived kind, std::span<const Varies> given);

}  // namespace freshet::grad
