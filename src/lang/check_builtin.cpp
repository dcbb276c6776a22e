// Calls of the built-ins: positions, groups, atomics, push and assert.
#include <fmt/core.h>

#include "lang/checker.h"

namespace freshet::lang {
namespace {

using Kind = Expr::Kind;

bool is_packed(const Expr& target) {
  if (target.type->packed) return true;
  return target.kind != Kind::Variable && is_packed(*target.operands.front());
}

}  // namespace

Expr* Checker::make_builtin(const BuiltinInfo& builtin, const Type* type, Exprs arguments,
                            Location location) {
  if (any_error(arguments)) return error(location);
  Expr* expr = make(Kind::Builtin, type, location, std::move(arguments));
  expr->builtin = &builtin;
  // A shuffle passes its value on.
  expr->is_flexible = is_real(type->scalar) && expr->operands.front()->is_flexible;
  return expr;
}

Expr* Checker::call(const BuiltinInfo& builtin, Exprs arguments, Location location) {
  if (builtin.needs_group && function_ != nullptr && !function_->group_use)
    function_->group_use = location;
  if (!has_count(builtin.name, arguments, builtin.operands, location) || any_error(arguments))
    return error(location);
  if (builtin.is_atomic()) return atomic(builtin, std::move(arguments), location);
  switch (builtin.builtin) {
    case Builtin::Instance: return instance(location);
    case Builtin::IndexOf: return index_of(arguments[0], location);
    case Builtin::Extents: return extents(arguments[0], location);
    case Builtin::StreamSize: return as_coordinate(extents(arguments[0], location));
    case Builtin::InstanceInGroup:
      return make_builtin(builtin, numeric_type(Scalar::Int, 4), {}, location);
    case Builtin::Shuffle:
    case Builtin::ShuffleXor:
      if (!is_value(arguments[0])) return error(location);
      if (arguments[0]->type->is_void())
        return fail("bad-operand", location, fmt::format("'{}' needs a value", builtin.name));
      return make_builtin(builtin, arguments[0]->type,
                          {arguments[0], coerce(arguments[1], numeric_type(Scalar::UInt))},
                          location);
    case Builtin::Ballot:
      return make_builtin(builtin, numeric_type(Scalar::UInt), {condition(arguments[0])}, location);
    case Builtin::Push:
      if (arguments[0]->kind != Kind::Variable ||
          arguments[0]->variable->param != ParamKind::Vout) {
        return fail("bad-push", arguments[0]->location, "'push' needs a 'vout' parameter",
                    "declare 'vout float o<>', assign it, and then call push(o)");
      }
      [[fallthrough]];
    default: return make_builtin(builtin, void_type(), std::move(arguments), location);
  }
}

Expr* Checker::atomic(const BuiltinInfo& builtin, Exprs arguments, Location location) {
  const Expr* target = arguments.front();
  if (!is_numeric(target, fmt::format("'{}'", builtin.name))) return error(location);
  const Variable* root = root_of(*target);
  if (root == nullptr || !(root->is_shared || root->param == ParamKind::Scatter)) {
    return fail("bad-atomic", target->location,
                fmt::format("'{}' needs part of a scatter or of a shared variable", builtin.name),
                fmt::format("declare 'out {} a[]', and pass a[i]", spell(target->type)));
  }
  const Scalar scalar = target->type->scalar;
  const bool takes_reals = builtin.builtin <= Builtin::AtomicMax;
  if (scalar < Scalar::Int || (is_real(scalar) && !takes_reals) || is_packed(*target)) {
    return fail("bad-atomic", target->location,
                fmt::format("'{}' takes integers of 32 or 64 bits{}, not {}", builtin.name,
                            takes_reals ? ", float or double" : "",
                            is_packed(*target)
                                ? (target->type->is_half() ? "halves" : "fixed-point numbers")
                                : fmt::format("'{}'", spell(target->type))));
  }
  if (!is_assignable(target)) return error(location);
  for (Expr*& value : std::span(arguments).subspan(1)) value = coerce(value, target->type);
  return make_builtin(builtin, target->type, std::move(arguments), location);
}

Expr* Checker::assertion(const BuiltinInfo& builtin, Expr* test, std::string text,
                         Location location) {
  if (function_ != nullptr && !function_->print) function_->print = location;
  Expr* expr = make_builtin(builtin, void_type(), {test}, location);
  expr->text = module_.sources.keep(std::move(text));
  return expr;
}

}  // namespace freshet::lang
