// Builds pure expressions in their simplest form, and each only once.
#pragma once

#include <array>
#include <optional>
#include <unordered_map>

#include "ir/builder.h"

namespace freshet::ir {

class Algebra {
 public:
  explicit Algebra(Builder& builder) : builder_(builder) {}

  // A value equal to the result of this pure instruction.
  Value make(const Instr& instr, Type type);
  Value make(Op op, Type type, Values args) {
    return make({.op = op, .args = std::move(args)}, type);
  }
  Value constant(Type type, uint64_t bits) { return make({.op = Op::Const, .bits = bits}, type); }

  // The pure instruction that made a value, if one did.
  const Instr* definition(Value value) const;
  std::optional<uint64_t> constant_bits(Value value) const;

  // Takes a condition as known until the innermost Scope ends.
  void assume(Value condition, bool holds);
  // The value, or the constant that it is known to be.
  Value resolve(Value value);

  // Values from before this are an earlier step's, which a sweep must hold for whoever uses them.
  void begin_step() { first_of_step_ = builder_.kernel().value_count; }

  // Lives as long as a nested block is being built, after which its values cannot be reused.
  class Scope {
   public:
    explicit Scope(Algebra& algebra);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Algebra& algebra_;
    size_t made_;
    size_t assumed_;
  };

 private:
  struct Key {
    std::array<uint64_t, 5> words;
    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    size_t operator()(const Key& key) const;
  };

  static Key key_of(const Instr& instr, Type type);
  const Instr* made_by(Op op, Value value) const;

  // Each returns a simpler equal value, or none.
  Value fold(const Instr& instr, Type type);
  Value reduce_integer(Op op, Value a, Value b);
  Value reduce_comparison(Op op, Value a, Value b);
  Value reduce_not(Value value);
  Value reduce_select(Value condition, Value a, Value b);
  Value reduce_convert(Type type, Value value);

  Builder& builder_;
  uint32_t first_of_step_ = 0;
  std::unordered_map<uint32_t, Instr> definitions_;
  std::unordered_map<Key, Value, KeyHash> available_;
  std::vector<Key> made_;
  std::unordered_map<uint32_t, bool> known_;
  std::vector<uint32_t> assumed_;
};

}  // namespace freshet::ir
