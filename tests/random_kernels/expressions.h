// Random expressions. Each gives the same bits on every device, and needs no parentheses.
#pragma once

#include <string_view>

#include "scope.h"

namespace freshet::test {

// A variable, or a part of one.
struct Part {
  std::string text;
  Type type;
};

// `depth` bounds the nesting of operations.
class Expressions {
 public:
  Expressions(Dice& dice, const Scope& scope) : dice_(dice), scope_(scope) {}

  // Of exactly this type.
  std::string value(Numeric type, int depth);
  std::string literal(Numeric type);

  // Fills the holes of `form` with expressions that go with `type`:
  //   $T  of that type       $N  of its width             $C  a condition
  //   $S  of its scalar      $I  an integer of its width  $i  an int
  //   $K  a literal of it    $R  a real of its width      $p  a coordinate of the instance
  //   $t  its name           $W  a vector of its scalar,  $c  a loop's counter, or else `n`
  //   $k  a small int            of one width throughout
  std::string fill(std::string_view form, Numeric type, int depth);

  // A number or a vector within the variable, or else a struct of the kind `stop`.
  Part part_of(const Variable& variable, int depth, const Struct* stop = nullptr);
  // All the subscripts of an array.
  std::string subscripts(const Part& array, int depth);
  // A number, a vector or some of its components that can be assigned.
  std::optional<Part> target(int depth);
  std::optional<std::string> struct_value(const Struct& structure, bool is_written, int depth);

  // The call's start, to which the caller adds any output, any array and the parenthesis.
  std::string open_call(const SubKernel& callee, int depth);

 private:
  Scalar scalar_that(bool (*suits)(Scalar), Scalar otherwise);
  std::string hole(char letter, Numeric type, Numeric vector, int depth);
  std::string operation(Numeric type, int depth);
  std::string leaf(Numeric type, int depth);
  std::string adapt(std::string text, Numeric from, Numeric to);
  std::string joined(Numeric type, int depth);
  std::string reinterpreted(Numeric type, int depth);
  std::string side_effect(Numeric type, int depth);
  std::string call(Numeric type, int depth);
  std::string subscript(const Part& array, uint32_t axis, int depth);

  Dice& dice_;
  const Scope& scope_;
};

}  // namespace freshet::test
