// A builder for one outermost block, which turns assignments into SSA as it goes.
#pragma once

#include <map>
#include <unordered_map>

#include "ir/builder.h"
#include "lang/tree.h"

namespace freshet::ir::lowering {

class Emitter : public Builder {
 public:
  // A scalar variable.
  using Slot = uint32_t;

  Emitter(Kernel& kernel, const lang::Sources& sources, bool prints = true)
      : Builder(kernel), sources_(sources), prints_(prints) {}

  // Whether printf and assert say anything.
  bool prints() const { return prints_; }

  void enable_checks() { checks_ = true; }
  // For a write, if checks are enabled. The library's own subscripts are trusted.
  void check_subscript(Value index, uint32_t length);

  // Appends to `block` the prologue, then what `fill` builds. `fill` returns the yields.
  void build(Block& block, const std::function<Values()>& fill);
  // What is built here comes before everything else, and so is visible everywhere.
  void in_prologue(const std::function<void()>& fill) { inside(prologue_, fill); }

  // Sets the location of what follows. Throws lang::CompileError if the kernel has grown too large.
  void locate(lang::Location location);
  // Counts work that may make no values towards that limit.
  void spend(size_t steps) { steps_ += steps; }

  // Constants are shared, so equal ones are the same Value.
  Value shared(Type type, uint64_t bits);
  Value number(Type type, int64_t value);
  Value decimal(Type type, double value);
  Value truth(bool value) { return shared(Type::Bool, value ? 1 : 0); }
  Values zeros(const lang::Type* type);
  // Zeros too, but marked as those of a variable that is declared here without a value.
  Values unset(const lang::Type* type);
  bool is_zero(Value value) const;

  // The bits of what `compute` returns, if plain arithmetic on constants gives them. Emits nothing.
  std::optional<std::vector<uint64_t>> precompute(const std::function<Values()>& compute);

  // Between a value and what a stream's field holds. An integer field of a float is packed,
  // as lang::Type::packed says.
  Value to_stored(Type field, Value value);
  Value from_stored(Type type, Value field);

  // a * b + c, fused unless the kernel is strict.
  Value multiply_add(Value a, Value b, Value c);
  Value either(Value a, Value b);
  Value negation(Value condition);

  // Returns the first of as many new slots as there are values.
  Slot add_slots(const Values& values);
  Value get(Slot slot) const { return slots_[slot]; }
  Values get(std::span<const Slot> slots) const;
  void set(Slot slot, Value value);
  void set(std::span<const Slot> slots, const Values& values);

  // As `branch`, and merges the slots that the arms set.
  Values choose(Value condition, const std::function<Values()>& then,
                const std::function<Values()>& otherwise);

 private:
  struct Arm {
    Block block;
    Values values;
    std::map<Slot, Value> assigned;
  };

  uint32_t number_of_file(std::string_view path);
  Arm build_arm(const std::function<Values()>& fill);

  const lang::Sources& sources_;
  bool prints_;
  bool checks_ = false;
  lang::Location source_location_;
  size_t steps_ = 0;
  std::map<std::string, uint32_t, std::less<>> file_numbers_;
  Location current_location_;
  bool has_users_line_ = false;
  Block prologue_;
  std::map<std::pair<Type, uint64_t>, Value> constants_;
  std::unordered_map<uint32_t, uint64_t> constant_bits_;  // by id
  Values slots_;
  std::vector<std::pair<Slot, Value>> undo_;  // what each `set` replaced
};

}  // namespace freshet::ir::lowering
