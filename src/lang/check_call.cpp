// Calls of sub-kernels and intrinsics.
#include <fmt/core.h>

#include "lang/checker.h"

namespace freshet::lang {
namespace {

using Kind = Expr::Kind;
using Domain = IntrinsicInfo::Domain;
using Result = IntrinsicInfo::Result;

const Type* result_type(Result result, const Type* operand) {
  switch (result) {
    case Result::Same: return operand;
    case Result::Component: return numeric_type(operand->scalar);
    case Result::Ints: return numeric_type(Scalar::Int, operand->width);
    case Result::Longs: return numeric_type(Scalar::Long, operand->width);
    case Result::Flag: return numeric_type(Scalar::Int);
    default: return void_type();
  }
}

}  // namespace

bool Checker::has_count(std::string_view name, const Exprs& arguments, size_t wanted,
                        Location location) {
  if (arguments.size() == wanted) return true;
  reporter_.report(
      "argument-count", location,
      fmt::format("'{}' takes {}, not {}", name, counted(wanted, "argument"), arguments.size()));
  return false;
}

Expr* Checker::call(const Function& callee, Exprs arguments, Location location) {
  if (callee.result->is_error() ||
      !has_count(callee.name, arguments, callee.params.size(), location)) {
    return error(location);
  }
  if (callee.as_declared != nullptr) {
    const uint32_t input = callee.position_of(ParamKind::Input);
    if (same_type(arguments[input]->type, callee.params[input]->element()))
      return call(*callee.as_declared, std::move(arguments), location);
  }
  for (size_t i = 0; i < arguments.size(); ++i)
    arguments[i] = pass(arguments[i], *callee.params[i], callee);
  if (any_error(arguments)) return error(location);
  Expr* expr = make(Kind::Call, callee.result, location, std::move(arguments));
  expr->callee = &callee;
  if (function_ != nullptr) function_->calls.push_back(expr);
  return expr;
}

Expr* Checker::pass(Expr* argument, const Variable& param, const Function& callee) {
  if (argument->is_error() || param.type->is_error()) return error(argument->location);
  if (param.param == ParamKind::Vout &&
      (argument->kind != Kind::Variable || argument->variable->param != ParamKind::Vout)) {
    return fail("bad-push", argument->location,
                fmt::format("'{}' pushes to '{}', so it needs a 'vout' parameter here", callee.name,
                            param.name));
  }
  if (param.param == ParamKind::Vout && !same_type(argument->type, param.type)) {
    return fail("type-mismatch", argument->location,
                fmt::format("'{}' pushes '{}', not '{}'", callee.name, spell(param.type),
                            spell(argument->type)));
  }
  if (param.type->is_array()) return pass_array(argument, param, callee);
  return param.is_result() ? pass_output(argument, param.type) : coerce(argument, param.type);
}

// The argument is converted on the way in and on the way out.
Expr* Checker::pass_output(Expr* argument, const Type* type) {
  if (!is_value(argument) || !is_assignable(argument)) return error(argument->location);
  if (same_type(argument->type, type) ||
      (type->is_numeric() && argument->type->width == type->width))
    return argument;
  return fail("type-mismatch", argument->location,
              fmt::format("an output of type '{}' cannot be stored in '{}'", spell(type),
                          spell(argument->type)));
}

Expr* Checker::pass_array(Expr* argument, const Variable& param, const Function& callee) {
  Variable* root = root_of(*argument);
  const std::string wanted =
      fmt::format("'{}' takes '{}'", callee.name, spell(param.type, param.name));
  if (!argument->type->is_array()) {
    const bool is_stream = argument->kind == Kind::Variable && root->param == ParamKind::Input;
    return fail("expected-gather", argument->location,
                fmt::format("{}, but this is {}", wanted,
                            is_stream ? "one element of a stream" : "a single value"),
                is_stream ? fmt::format("declare it as '{}' in place of {}<>",
                                        spell(param.type, root->name), root->name)
                          : "pass a gather parameter or a local array");
  }
  const Type* element = element_of(argument->type);
  if (element->is_error()) return error(argument->location);
  if (rank_of(argument->type) != rank_of(param.type) || !same_type(element, param.element()) ||
      (param.is_result() && element->packed && !param.element()->packed)) {
    return fail("type-mismatch", argument->location,
                fmt::format("{}, not '{}'", wanted, spell(argument->type)));
  }
  if (param.is_result() && !is_assignable(argument)) return error(argument->location);
  if (root != nullptr && !root->is_global) root->is_indexed = true;
  return argument;
}

Expr* Checker::call(const IntrinsicInfo& intrinsic, Exprs arguments, Location location) {
  if (!has_count(intrinsic.name, arguments, intrinsic.operands + intrinsic.outputs, location))
    return error(location);
  const std::span<Expr*> operands = std::span(arguments).first(intrinsic.operands);
  for (Expr*& operand : operands) {
    if (!is_numeric(operand, fmt::format("'{}'", intrinsic.name))) return error(location);
    if (intrinsic.domain == Domain::Integer && is_real(operand->type->scalar)) {
      return fail(
          "bad-operand", operand->location,
          fmt::format("'{}' needs integers, not '{}'", intrinsic.name, spell(operand->type)),
          "to see a float's bits, use bit_cast<uint>(x)");
    }
    if (intrinsic.domain == Domain::Truth)
      operand = convert(operand, numeric_type(Scalar::Bool, operand->type->width));
  }
  Scalar least = Scalar::Int;
  if (intrinsic.domain == Domain::Truth) least = Scalar::Bool;
  if (intrinsic.domain == Domain::Real) least = Scalar::Float;
  const auto is_double = [](const Expr* expr) { return expr->type->scalar == Scalar::Double; };
  const auto is_firm = [](const Expr* expr) {
    return is_real(expr->type->scalar) && !expr->is_flexible;
  };
  if (std::ranges::any_of(std::span(arguments).subspan(intrinsic.operands), is_double) &&
      std::ranges::none_of(operands, is_firm))
    least = Scalar::Double;
  const Common common = unify(operands, least);
  if (intrinsic.intrinsic == Intrinsic::Cross && common.type->width != 3) {
    return fail("bad-operand", location,
                fmt::format("'cross' needs vectors of 3 components, not '{}'", spell(common.type)));
  }
  for (Expr*& output : std::span(arguments).subspan(intrinsic.operands))
    output = pass_output(output, common.type);
  if (any_error(arguments)) return error(location);

  Expr* expr = make(Kind::Intrinsic, result_type(intrinsic.result, common.type), location,
                    std::move(arguments));
  expr->intrinsic = &intrinsic;
  expr->is_flexible = common.is_flexible && is_real(expr->type->scalar);
  return expr;
}

}  // namespace freshet::lang
