// What a freshet::Scalar stands for: a small expression over plain values and *cells*, which are
// streams of one element that nothing writes again.
#pragma once

#include <array>
#include <atomic>
#include <span>
#include <string>

#include "brook/detail/any_scalar.h"
#include "ir/op.h"
#include "ir/type.h"

struct freshet::detail::Expression {
  enum class Kind : uint8_t { Plain, Stored, Vector, Operation };

  Expression(Kind its_kind, AnyScalar::Component its_component, size_t its_bytes);
  Expression(const Expression&) = delete;
  Expression& operator=(const Expression&) = delete;
  ~Expression() { release(stored); }

  // Itself, or the cell that has taken its place.
  const Expression& current() const {
    const Expression* cell_in_place = stored;
    return cell_in_place != nullptr ? *cell_in_place : *this;
  }
  bool is_leaf() const { return kind == Kind::Plain || kind == Kind::Stored; }

  mutable std::atomic<uint32_t> references = 1;
  Kind kind;
  AnyScalar::Component component;
  uint32_t bytes;
  ir::Type type;  // of its components, if it has any

  std::string plain;
  brook::stream cell;
  uint32_t offset = 0;  // in the cell's element
  ir::Op op = ir::Op::Const;
  std::array<AnyScalar, 4> operands;

  uint32_t size = 1;          // as a tree
  bool needs_device = false;  // since some function in it has other bits on the host
  uint32_t generation = 0;    // the longest chain of expressions in it that calls have taken
  mutable std::atomic<bool> was_passed = false;
  mutable std::atomic<Expression*> stored = nullptr;  // set once
};

namespace freshet::runtime {

using freshet::detail::Expression;

inline const Expression& expression_of(const AnyScalar& scalar) {
  return scalar.expression()->current();
}
inline AnyScalar handle_of(const Expression& expression) {
  expression.references++;
  return AnyScalar::adopt(const_cast<Expression*>(&expression));
}
bool is_number(const Expression& expression);
inline bool may_hold_reals(const Expression& expression) {
  return expression.component.kind == AnyScalar::Component::kReal ||
         expression.component.kind == AnyScalar::Component::kOpaque;
}

// Only Plain operands give a Plain result.
AnyScalar plain_scalar(AnyScalar::Component component, const void* data, size_t bytes);
AnyScalar stored_scalar(brook::stream cell);
AnyScalar operation_on(ir::Op op, ir::Type type, std::span<const AnyScalar> operands);
AnyScalar vector_of(std::span<const AnyScalar> parts);
AnyScalar member_of(const AnyScalar& whole, AnyScalar::Component component, size_t offset,
                    size_t bytes);

}  // namespace freshet::runtime
