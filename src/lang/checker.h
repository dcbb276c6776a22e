// Builds checked expressions for the parser. A mistake is reported once and gives an expression of
// the error type, which passes silently through whatever is built from it.
#pragma once

#include <functional>
#include <map>

#include "lang/report.h"
#include "lang/token.h"
#include "lang/tree.h"

namespace freshet::lang {

// How deep the tree may be, sub-kernels included. Everything that walks it is recursive.
inline constexpr uint32_t kMaxTreeDepth = 2048;
// How great a Function's weight may be, sub-kernels included.
inline constexpr uint64_t kMaxWeight = 500'000;

using Exprs = std::vector<Expr*>;

struct Conversion;
struct MathConstant;

class Checker {
 public:
  // Applies an operator to operands of which one is, or may turn out to be, a struct.
  using CallOperator = std::function<Expr*(std::string_view sign, const Exprs&, Location)>;

  // `function` is null at file scope.
  Checker(Module& module, Reporter& reporter, Function* function, CallOperator call_operator)
      : module_(module),
        reporter_(reporter),
        function_(function),
        call_operator_(std::move(call_operator)) {}

  Expr* error(Location location) { return make(Expr::Kind::Error, error_type(), location); }
  Expr* fail(Problem problem, Location location, std::string message, std::string cure = {});

  // check_convert.cpp
  void add_weight(uint64_t weight, Location location);
  Expr* literal(const Token& token);
  Expr* integer(Scalar scalar, int64_t value, Location location);
  Expr* constant(const MathConstant& named, Location location);
  Expr* coerce(Expr* expr, const Type* type);  // as assignment does
  // Where a double is wanted of this call, what `in_double` makes takes its place.
  void make_flexible(Expr& call, std::function<Expr*()> in_double);
  Expr* cast(Expr* expr, const Type* type, Location location);
  Expr* bit_cast(Expr* expr, const Type* type, Location location);
  Expr* saturate_cast(Expr* expr, const Type* type, Location location);
  Expr* condition(Expr* expr);
  // The type of an `auto` variable with this initialiser.
  const Type* deduce(const Expr* initialiser);
  Expr* construct(const Type* type, const Exprs& arguments, Location location);
  // The parts have the types of the leading scalars of `type`.
  Expr* compose(const Type* type, Exprs parts, Location location);
  std::optional<int64_t> integer_constant(const Expr* expr, std::string_view what);

  // check_operator.cpp
  Expr* unary(const Token& sign, Expr* operand);
  Expr* binary(Operator op, Expr* left, Expr* right, Location location);
  Expr* conditional(Expr* test, Expr* then, Expr* otherwise, Location location);
  Expr* comma(Expr* left, Expr* right, Location location);
  Expr* assign(Expr* target, std::optional<Operator> op, Expr* value, Location location);
  Expr* increment(const Token& sign, Expr* target, Expr::Kind kind);

  // check_access.cpp
  Expr* variable(Variable& variable, Location location);
  Expr* member(Expr* base, const Token& name);
  Expr* index(Expr* base, Expr* subscript, Location location);
  Expr* index_of(Expr* stream, Location location);

  // check_call.cpp
  Expr* call(const Function& callee, Exprs arguments, Location location);
  Expr* call(const IntrinsicInfo& intrinsic, Exprs arguments, Location location);
  bool has_count(std::string_view name, const Exprs& arguments, size_t wanted, Location location);

  // check_builtin.cpp
  Expr* call(const BuiltinInfo& builtin, Exprs arguments, Location location);
  Expr* assertion(const BuiltinInfo& builtin, Expr* test, std::string text, Location location);

  // check_format.cpp
  struct Printed {
    Location location;
    Expr* value = nullptr;  // null for a string literal
    std::string text;
  };
  Expr* print(const BuiltinInfo& builtin, std::span<const Printed> arguments, Location location);

 private:
  // What operands are brought to before an operation.
  struct Common {
    const Type* type;
    bool is_flexible;
  };

  Expr* make(Expr::Kind kind, const Type* type, Location location, Exprs operands = {});
  void widen(Expr& expr);
  Expr* exact_position(Expr* expr);
  Expr* extend(Expr* vector, const Type* type);
  Expr* convert(Expr* expr, const Type* type, bool is_flexible = false);
  Common unify(std::span<Expr*> operands, Scalar least);
  void warn_if_truncated(const Expr* expr, const Type* type);
  bool is_numeric(const Expr* expr, std::string_view user);
  bool is_value(const Expr* expr);
  bool is_assignable(const Expr* target);
  Expr* swizzle(Expr* base, const Token& name);
  Expr* instance(Location location);
  Expr* as_coordinate(Expr* integers);
  Expr* extents(Expr* array, Location location);
  Expr* make_builtin(const BuiltinInfo& builtin, const Type* type, Exprs arguments,
                     Location location);
  Expr* atomic(const BuiltinInfo& builtin, Exprs arguments, Location location);
  bool add_printed(const Conversion& conversion, const Printed& argument, std::string& format,
                   Exprs& values);
  Expr* pass(Expr* argument, const Variable& param, const Function& callee);
  Expr* pass_array(Expr* argument, const Variable& param, const Function& callee);
  Expr* pass_output(Expr* argument, const Type* type);

  Module& module_;
  Reporter& reporter_;
  Function* function_;
  CallOperator call_operator_;
  std::map<const Expr*, std::function<Expr*()>> calls_in_double_;
};

// A struct with nothing but an array, as a matrix is, takes that array's subscripts and braces.
inline bool wraps_array(const Type* type) {
  return type->members.size() == 1 && type->members.front().type->is_array();
}

inline bool any_error(std::span<Expr* const> exprs) {
  return std::ranges::any_of(exprs, &Expr::is_error);
}

}  // namespace freshet::lang
