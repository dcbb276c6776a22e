// Literals and conversions.
#include <fmt/core.h>

#include "lang/checker.h"
#include "lang/literal.h"
#include "lang/predefined.h"

namespace freshet::lang {
namespace {

using Kind = Expr::Kind;

// Old programs take the leading components of a position without saying so.
bool is_position(const Expr& expr) {
  if (expr.kind == Kind::Convert) return is_position(*expr.operands.front());
  if (expr.kind == Kind::Builtin) return expr.builtin->builtin == Builtin::InstanceInGroup;
  return expr.kind == Kind::Position || expr.kind == Kind::Extents;
}

}  // namespace

Expr* Checker::make(Kind kind, const Type* type, Location location, Exprs operands) {
  Expr& expr = module_.exprs.emplace_back(Expr{kind, type, location, std::move(operands)});
  expr.is_constant = kind != Kind::Call && kind != Kind::Builtin && kind != Kind::Position &&
                     kind != Kind::Current;
  for (const Expr* operand : expr.operands) {
    expr.depth = std::max(expr.depth, operand->depth + 1);
    expr.is_constant &= operand->is_constant;
  }
  if (expr.depth > kMaxTreeDepth) {
    reporter_.abandon("nesting-limit", location, "this expression is too long",
                      "split it into several statements");
  }
  const bool only_names = kind == Kind::Variable || kind == Kind::Member || kind == Kind::Index;
  add_weight(only_names ? 1 : std::max(type->scalar_count, 1U), location);
  return &expr;
}

void Checker::add_weight(uint64_t weight, Location location) {
  if (function_ == nullptr) return;
  function_->weight += weight;
  if (function_->weight <= kMaxWeight) return;
  reporter_.abandon("inline-limit", location, fmt::format("'{}' is too large", function_->name),
                    "use loops in place of repetition, and fewer large arrays and structs");
}

Expr* Checker::fail(Problem problem, Location location, std::string message, std::string cure) {
  reporter_.report(problem, location, std::move(message), std::move(cure));
  return error(location);
}

Expr* Checker::literal(const Token& token) {
  const Literal literal = read_literal(token);
  if (!literal.fault.empty()) {
    return fail("bad-literal", token.location, fmt::format("{} {}", token.text, literal.fault));
  }
  if (!is_real(literal.scalar)) return integer(literal.scalar, literal.integer, token.location);
  Expr* expr = make(Kind::Literal, numeric_type(literal.scalar), token.location);
  expr->real = literal.real;
  expr->is_flexible = literal.is_flexible;
  return expr;
}

Expr* Checker::integer(Scalar scalar, int64_t value, Location location) {
  Expr* expr = make(Kind::Literal, numeric_type(scalar), location);
  expr->value = value;
  return expr;
}

Expr* Checker::constant(const MathConstant& named, Location location) {
  if (!is_real(named.scalar))
    return integer(named.scalar, static_cast<int64_t>(named.value), location);
  Expr* expr = make(Kind::Literal, numeric_type(named.scalar), location);
  expr->real = named.value;
  expr->is_flexible = true;
  return expr;
}

void Checker::make_flexible(Expr& call, std::function<Expr*()> in_double) {
  call.is_flexible = true;
  calls_in_double_.emplace(&call, std::move(in_double));
}

// Makes a flexible expression compute in double throughout.
void Checker::widen(Expr& expr) {
  if (!expr.is_flexible) return;
  expr.is_flexible = false;
  expr.type = numeric_type(Scalar::Double, expr.type->width);
  if (expr.kind == Kind::Call) {
    const Expr* precise = calls_in_double_.at(&expr)();
    if (precise->is_error()) return;
    if (function_ != nullptr) std::erase(function_->calls, precise);
    expr = *precise;
    return;
  }
  for (Expr* operand : expr.operands) widen(*operand);
}

// The integers behind `indexof(a)`, `streamSize(a)` or a swizzle of one, which a float may not
// hold. Any other expression is returned as it is.
Expr* Checker::exact_position(Expr* expr) {
  if (expr->is_coordinate) {
    while (expr->kind == Kind::Convert) expr = expr->operands.front();
    return expr;
  }
  if (expr->kind != Kind::Swizzle) return expr;
  Expr* base = exact_position(expr->operands.front());
  if (base == expr->operands.front()) return expr;
  Expr* exact =
      make(Kind::Swizzle, numeric_type(Scalar::Int, expr->type->width), expr->location, {base});
  exact->components = expr->components;
  return exact;
}

Expr* Checker::convert(Expr* expr, const Type* type, bool is_flexible) {
  const bool outdoes_float = size_of(type->scalar) == size_of(Scalar::Double);
  // A constant such as 1e12 keeps its digits on the way to an integer.
  if (outdoes_float || (!is_real(type->scalar) && expr->is_constant)) widen(*expr);
  if (type->scalar >= Scalar::Int && type->scalar != Scalar::Float) {
    if (Expr* exact = exact_position(expr); exact != expr) {
      const Type* unsigned_type = numeric_type(Scalar::UInt, exact->type->width);
      expr = outdoes_float ? convert(exact, unsigned_type) : exact;
    }
  }
  if (same_type(expr->type, type) && expr->is_flexible == is_flexible) return expr;
  Expr* converted = make(Kind::Convert, type, expr->location, {expr});
  converted->is_flexible = is_flexible;
  if (expr->value && type->is_integer()) converted->value = wrap(type->scalar, *expr->value);
  return converted;
}

Checker::Common Checker::unify(std::span<Expr*> operands, Scalar least) {
  Scalar scalar = least;
  uint32_t width = 1;
  bool has_firm_real = false;
  bool has_long = false;
  for (const Expr* operand : operands) {
    const Type& type = *operand->type;
    scalar = std::max(scalar, type.scalar);
    if (type.is_vector()) width = width == 1 ? type.width : std::min(width, type.width);
    has_firm_real |= is_real(type.scalar) && !operand->is_flexible;
    has_long |= type.scalar == Scalar::Long || type.scalar == Scalar::ULong;
  }
  if (scalar == Scalar::Float && has_long && !has_firm_real) scalar = Scalar::Double;
  const Common common{numeric_type(scalar, width), scalar == Scalar::Float && !has_firm_real};
  for (Expr*& operand : operands) {
    warn_if_truncated(operand, common.type);
    operand = convert(operand, common.type, common.is_flexible);
  }
  return common;
}

void Checker::warn_if_truncated(const Expr* expr, const Type* type) {
  if (expr->type->width <= type->width || is_position(*expr)) return;
  reporter_.report(
      "vector-truncation", expr->location,
      fmt::format("only the first {} of this '{}' will be used",
                  type->is_scalar() ? "component" : counted(type->width, "component"),
                  spell(expr->type)),
      fmt::format("if that is meant, write .{}", std::string_view("xyzw", type->width)));
}

bool Checker::is_value(const Expr* expr) {
  if (!expr->type->is_array() || expr->type->length != 0) return !expr->is_error();
  const Variable* array = root_of(*expr);
  const uint32_t rank = rank_of(array->type);
  reporter_.report(
      "bad-subscript", expr->location,
      fmt::format("'{}' needs {} to give one element", array->name, counted(rank, "subscript")),
      fmt::format("write {}{}, or declare it as a stream: {}<>", array->name,
                  std::string_view("[w][z][y][x]").substr(3 * (4 - rank)), array->name));
  return false;
}

bool Checker::is_numeric(const Expr* expr, std::string_view user) {
  if (!is_value(expr)) return false;
  if (expr->type->is_numeric()) return true;
  reporter_.report("bad-operand", expr->location,
                   fmt::format("{} needs a number or a vector, not '{}'", user, spell(expr->type)));
  return false;
}

Expr* Checker::coerce(Expr* expr, const Type* type) {
  if (type->is_error() || !is_value(expr)) return error(expr->location);
  const Type* from = expr->type;
  const bool are_numeric = from->is_numeric() && type->is_numeric();
  if (are_numeric && (from->is_scalar() || from->width >= type->width)) {
    warn_if_truncated(expr, type);
    return convert(expr, type);
  }
  if (are_numeric) return extend(expr, type);
  if (same_type(from, type)) return expr;
  return fail("type-mismatch", expr->location,
              fmt::format("cannot convert '{}' to '{}'", spell(from), spell(type)));
}

Expr* Checker::extend(Expr* vector, const Type* type) {
  const uint32_t width = vector->type->width;
  reporter_.report(
      "vector-extension", vector->location,
      fmt::format("this '{}' becomes a '{}' with zero in .{}", spell(vector->type), spell(type),
                  std::string_view("xyzw", type->width).substr(width)),
      fmt::format("if that is meant, give the missing components with {}(...)", spell(type)));
  return compose(type, {convert(vector, numeric_type(type->scalar, width))}, vector->location);
}

Expr* Checker::cast(Expr* expr, const Type* type, Location location) {
  if (type->is_void() && !expr->is_error()) return make(Kind::Convert, type, location, {expr});
  const bool narrows = type->is_numeric() && expr->type->width > type->width;
  return narrows ? convert(expr, type) : coerce(expr, type);
}

Expr* Checker::bit_cast(Expr* expr, const Type* type, Location location) {
  if (type->is_error() || !is_numeric(expr, "'bit_cast'")) return error(location);
  const auto bytes = [](const Type* of) { return size_of(of->scalar) * of->width; };
  if (!type->is_numeric() || type->scalar == Scalar::Bool || expr->type->scalar == Scalar::Bool) {
    return fail(
        "bad-operand", location,
        fmt::format("'bit_cast' cannot turn '{}' into '{}'", spell(expr->type), spell(type)),
        "it takes integers, floats and vectors of them");
  }
  if (bytes(type) != bytes(expr->type)) {
    return fail("type-mismatch", location,
                fmt::format("'bit_cast' needs types of one size, but '{}' has {} and '{}' has {}",
                            spell(expr->type), counted(bytes(expr->type), "byte"), spell(type),
                            bytes(type)));
  }
  return make(Kind::BitCast, type, location, {expr});
}

Expr* Checker::saturate_cast(Expr* expr, const Type* type, Location location) {
  if (type->is_error() || !is_numeric(expr, "'saturate_cast'")) return error(location);
  if (!type->is_numeric() || is_real(type->scalar) || type->scalar == Scalar::Bool) {
    return fail("bad-operand", location,
                fmt::format("'saturate_cast' makes integers, not '{}'", spell(type)),
                "use clamp() or saturate()");
  }
  // A float saturates in any conversion.
  if (is_real(expr->type->scalar)) return coerce(expr, type);
  expr = coerce(expr, numeric_type(std::max(expr->type->scalar, Scalar::Int), type->width));
  return expr->is_error() ? expr : make(Kind::Saturate, type, location, {expr});
}

Expr* Checker::condition(Expr* expr) {
  if (!is_numeric(expr, "a condition")) return error(expr->location);
  if (expr->type->is_scalar()) return convert(expr, numeric_type(Scalar::Bool));
  return fail("vector-condition", expr->location,
              fmt::format("the condition has {} components", expr->type->width),
              "wrap it in any() or all(), or choose for each component with ?:");
}

const Type* Checker::deduce(const Expr* initialiser) {
  const Type* type = initialiser->type;
  if (!is_value(initialiser)) return error_type();
  // How a stream stores a number is no part of its value.
  if (type->is_numeric()) return numeric_type(type->scalar, type->width);
  if (type->is_struct()) return type;
  reporter_.report("bad-type", initialiser->location,
                   fmt::format("'auto' cannot stand for '{}'", spell(type)),
                   type->is_array() ? "wrap the array in a struct, or use it where it is" : "");
  return error_type();
}

Expr* Checker::construct(const Type* type, const Exprs& arguments, Location location) {
  if (any_error(arguments) || type->is_error()) return error(location);
  if (arguments.size() == 1) return cast(arguments.front(), type, location);
  if (!type->is_numeric()) {
    return fail("not-callable", location, fmt::format("'{}' has no constructor", spell(type)),
                fmt::format("give its members in braces: {}{{...}}", spell(type)));
  }
  Exprs parts;
  size_t count = 0;
  for (Expr* argument : arguments) {
    if (!is_numeric(argument, "a constructor")) return error(location);
    parts.push_back(convert(argument, numeric_type(type->scalar, argument->type->width)));
    count += argument->type->width;
  }
  if (count != 0 && count != type->width) {
    return fail(
        "argument-count", location,
        fmt::format("'{}' has {}, not {}", spell(type), counted(type->width, "component"), count));
  }
  return compose(type, std::move(parts), location);
}

Expr* Checker::compose(const Type* type, Exprs parts, Location location) {
  if (any_error(parts) || type->is_error()) return error(location);
  return make(Kind::Compose, type, location, std::move(parts));
}

std::optional<int64_t> Checker::integer_constant(const Expr* expr, std::string_view what) {
  if (!expr->value && !expr->is_error()) {
    reporter_.report("not-constant", expr->location,
                     fmt::format("{} must be an integer constant", what),
                     "use a literal, a macro, an enumerator or a const int");
  }
  return expr->value;
}

}  // namespace freshet::lang
