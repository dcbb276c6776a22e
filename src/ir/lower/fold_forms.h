// How each value of a reduction's step depends on the earlier result.
//
// A step is a reduction's body as an ordinary, simplified kernel, whose target is an Output.
#pragma once

#include "ir/kernel.h"

namespace freshet::ir::lowering {

// The last three work on flags, which are 0 or 1.
enum class Fold : uint8_t { Add, Mul, Min, Max, And, Or, Xor, Any, All, Parity };

// What leaves a value of this type as it is.
uint64_t identity_of(Fold fold, Type type);
Op op_of(Fold fold, Type type);

struct Form {
  enum class Kind : uint8_t {
    Free,     // of the earlier result
    Folded,   // its `field`, folded with something free in each of the ways in `folds`
    Tangled,  // anything else
  };

  Kind kind = Kind::Free;
  uint32_t field = 0;
  uint32_t folds = 0;    // a bit for each Fold
  bool is_bare = false;  // nothing has been folded in yet
  Value term;            // what has, if that is just one value

  bool is_free() const { return kind == Kind::Free; }
  Fold fold() const;
  bool operator==(const Form&) const = default;
};

class FoldForms {
 public:
  FoldForms(const Kernel& step, uint32_t target);

  const Form& operator[](Value value) const { return forms_[value.id]; }
  // Null unless this operation made the value.
  const Instr* made_by(Op op, Value value) const;

 private:
  void visit(const Block& block, bool is_steered);
  void visit_loop(const Instr& loop, bool is_steered);
  void set(Value value, const Form& form);
  Form form_of(const Instr& instr) const;
  Form applied(Op op, Value earlier, Value term) const;
  Form converted(Value value, Type to) const;
  Form chosen(Value condition, Value a, Value b) const;
  Form extremum(const Instr& comparison, Value a, Value b) const;
  Form either(Value a, Value b) const;
  Form either(const Form& a, Value b) const;
  bool is_number(Value value, int64_t number) const;
  bool is_flag(Value value) const;
  bool are_one(Value a, Value b) const;

  const Kernel& step_;
  uint32_t target_;
  std::vector<const Instr*> definitions_;
  std::vector<Form> forms_;
  std::vector<bool> is_seen_;
  std::vector<bool> is_tangled_array_;
  bool has_changed_ = false;
};

}  // namespace freshet::ir::lowering
