// Integer expressions as affine forms, so that indices can be compared however they are spelled.
//
//   (y + 1) * 4 + k - 3        is   4 y + k + 1
//   (uint)(x << 2) - x         is   3 x
//   min(x + 1, n) + y * n      is   the sum of two terms, which are not affine themselves
//
// Forms are exact, modulo 2^32. For what holds away from clamps and wraps, see strides.h.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/kernel.h"

namespace freshet::ir {

// A constant plus multiples of values that the analysis cannot take apart: positions, loop
// counters, scalars, and the results of loads and of other arithmetic.
struct Affine {
  struct Term {
    Value value;
    uint32_t factor;  // not 0

    bool operator==(const Term&) const = default;
  };

  uint32_t constant = 0;
  std::vector<Term> terms;  // in order of id

  Affine& add(const Affine& other, uint32_t factor = 1);
  // The value that the form is no more than, if there is one.
  Value sole_value() const;
  // Two forms have the same key exactly if they differ by a constant.
  std::vector<uint64_t> key() const;
};

// Only 32-bit integers are taken apart.
class AffineForms {
 public:
  // For code that is still being built, whose values are then given to `define`.
  AffineForms() = default;
  explicit AffineForms(const Kernel& kernel);

  Affine operator[](Value value) const;

  // The form of an instruction's result, unless that would be a term of its own.
  std::optional<Affine> of(const Instr& instr, Type type) const;
  void define(Value value, Affine form) { forms_.emplace(value.id, std::move(form)); }

  // How many low bits are known to be zero in the sum of the form's terms; at most 32.
  uint32_t zero_bits_of_terms(const Affine& form) const;

 private:
  uint32_t zero_bits(Value value) const;
  uint32_t zero_bits_of_term(const Instr& instr) const;

  std::unordered_map<uint32_t, Affine> forms_;
  std::unordered_map<uint32_t, uint32_t> zero_bits_;  // of terms
};

}  // namespace freshet::ir
