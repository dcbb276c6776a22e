// Copies code from one kernel into a builder. Passes override `rewrite` for what they change.
#pragma once

#include "ir/builder.h"

namespace freshet::ir {

class Rewriter {
 public:
  Rewriter(const Kernel& source, Builder& builder)
      : source_(source), builder_(builder), mapped_(source.value_count) {}
  virtual ~Rewriter() = default;

  // Appends the block's instructions, with `params` for its params, and returns its yields.
  // One rewriter may copy a block any number of times.
  Values copy_block(const Block& block, const Values& params = {});

  // The latest copy of a value of the source.
  Value mapped(Value value) const { return mapped_[value.id]; }
  Values mapped(const Values& values) const;

 protected:
  // Returns what stands for the instruction's results.
  virtual Values rewrite(const Instr& instr) { return copy(instr, instr.slot); }
  virtual Location relocate(Location location) const { return location; }

  // Appends the same instruction, on mapped operands and with another slot.
  Values copy(const Instr& instr, uint32_t slot);
  // A copy of the block that is not appended anywhere.
  Block detached_copy(const Block& block);
  void bind(const Values& from, const Values& to);

  const Kernel& source() const { return source_; }
  Builder& builder() { return builder_; }

 private:
  const Kernel& source_;
  Builder& builder_;
  Values mapped_;
};

// A kernel with the same parameters, arrays and settings, and no code.
Kernel without_code(const Kernel& kernel);

}  // namespace freshet::ir
