// Variables and their parts, which of them may be assigned, and positions.
#include <fmt/core.h>

#include "lang/checker.h"

namespace freshet::lang {
namespace {

using Kind = Expr::Kind;

bool repeats_component(const Expr& target) {
  for (const Expr* part = &target; part->kind != Kind::Variable; part = part->operands.front()) {
    for (const uint32_t component : part->components) {
      if (std::ranges::count(part->components, component) > 1) return true;
    }
  }
  return false;
}

}  // namespace

Expr* Checker::variable(Variable& variable, Location location) {
  Expr* expr = make(Kind::Variable, variable.type, location);
  expr->variable = &variable;
  expr->value = variable.value;
  expr->is_constant = variable.is_global || variable.value;
  // A file-scope constant is computed where it is first used.
  if (variable.is_global && !variable.value && variable.initialiser != nullptr) {
    expr->depth += variable.initialiser->depth;
  }
  return expr;
}

Expr* Checker::member(Expr* base, const Token& name) {
  if (!is_value(base)) return error(name.location);
  if (base->type->is_numeric()) return swizzle(base, name);
  const std::vector<Member>& members = base->type->members;
  const auto found = std::ranges::find(members, name.text, &Member::name);
  if (found == members.end()) {
    std::vector<std::string_view> names(members.size());
    std::ranges::transform(members, names.begin(), &Member::name);
    return fail("unknown-member", name.location,
                fmt::format("'{}' has no member '{}'", spell(base->type), name.text),
                suggest(name.text, names));
  }
  Expr* expr = make(Kind::Member, found->type, base->location, {base});
  expr->member = &*found;
  return expr;
}

Expr* Checker::swizzle(Expr* base, const Token& name) {
  const bool is_colour = name.text.find_first_not_of("rgba") == std::string_view::npos;
  const std::string_view letters(is_colour ? "rgba" : "xyzw", base->type->width);
  if (name.text.size() > 4 || name.text.find_first_not_of(letters) != std::string_view::npos) {
    return fail("bad-swizzle", name.location,
                fmt::format("'{}' has no '.{}'", spell(base->type), name.text),
                fmt::format("use up to four of the letters '{}'", letters));
  }
  const Type* type = numeric_type(base->type->scalar, static_cast<uint32_t>(name.text.size()));
  Expr* expr = make(Kind::Swizzle, type, base->location, {base});
  for (const char letter : name.text)
    expr->components.push_back(static_cast<uint32_t>(letters.find(letter)));
  expr->is_flexible = base->is_flexible;
  return expr;
}

Expr* Checker::index(Expr* base, Expr* subscript, Location location) {
  if (base->is_error() || !is_numeric(subscript, "a subscript")) return error(location);
  if (wraps_array(base->type)) base = member(base, {base->type->members.front().name});
  Variable* root = root_of(*base);
  const Type* type = base->type;
  if (!type->is_array() && !type->is_vector()) {
    const bool is_stream = base->kind == Kind::Variable &&
                           (root->param == ParamKind::Input || root->param == ParamKind::Output);
    if (is_stream) {
      return fail(
          "bad-subscript", location,
          fmt::format("'{}' is one element of a stream, and has no subscripts", root->name),
          fmt::format("to reach any element, declare it as {0}[] or {0}[][] in place of {0}<>",
                      root->name));
    }
    return fail(
        "bad-subscript", location, fmt::format("'{}' has no subscripts", spell(type)),
        base->kind == Kind::Index ? "remove the extra subscript, or declare one more axis" : "");
  }

  const uint32_t axes = std::clamp(rank_of(type), 1U, subscript->type->width);
  warn_if_truncated(subscript, numeric_type(Scalar::Int, axes));
  subscript = exact_position(subscript);
  const Type* index_type = numeric_type(std::max(subscript->type->scalar, Scalar::Int), axes);
  subscript = convert(subscript, index_type);
  if (type->is_array() && root != nullptr && !subscript->value && !root->is_global)
    root->is_indexed = true;
  for (uint32_t axis = 0; axis < axes; ++axis) {
    type = type->is_array() ? type->element : numeric_type(type->scalar);
  }
  Expr* expr = make(Kind::Index, type, base->location, {base, subscript});
  expr->is_flexible = base->is_flexible;
  return expr;
}

bool Checker::is_assignable(const Expr* target) {
  Variable* root = root_of(*target);
  const Location location = target->location;
  if (root == nullptr) {
    reporter_.report("not-assignable", location,
                     "this is a value, not a variable, and cannot be assigned");
  } else if (root->param == ParamKind::Input) {
    reporter_.report("assign-to-input", location,
                     fmt::format("'{}' is an input stream and cannot be assigned", root->name),
                     fmt::format("declare it as 'out {}<>', or copy it to a local variable",
                                 spell(root->type, root->name)));
  } else if (root->param == ParamKind::Gather) {
    reporter_.report("assign-to-gather", location,
                     fmt::format("'{}' is a gather and cannot be assigned", root->name),
                     "write to an 'out' stream. To iterate, loop on the host and swap the streams: "
                     "for (...) { step(a, b); streamSwap(a, b); }");
  } else if (root->is_const) {
    reporter_.report("assign-to-constant", location,
                     fmt::format("'{}' is a constant and cannot be assigned", root->name),
                     "copy it to a local variable");
  } else if (repeats_component(*target)) {
    reporter_.report("bad-swizzle", location,
                     "a swizzle that repeats a component cannot be assigned");
  } else {
    root->is_assigned = true;
    return true;
  }
  return false;
}

Expr* Checker::instance(Location location) {
  if (function_ != nullptr && !function_->position_query) function_->position_query = location;
  return make(Kind::Position, numeric_type(Scalar::Int, 4), location);
}

Expr* Checker::index_of(Expr* stream, Location location) {
  if (stream->is_error()) return stream;
  Variable* variable = stream->variable;
  if (stream->kind != Kind::Variable ||
      !(variable->param == ParamKind::Input || variable->is_result())) {
    return fail("expected-stream", stream->location, "indexof needs a stream parameter",
                "name a parameter declared with <>, or call instance()");
  }
  Expr* position = instance(location);
  position->variable = variable;
  return as_coordinate(convert(position, numeric_type(Scalar::UInt, 4)));
}

Expr* Checker::as_coordinate(Expr* integers) {
  if (integers->is_error()) return integers;
  Expr* floats = convert(integers, numeric_type(Scalar::Float, 4));
  floats->is_coordinate = true;
  return floats;
}

Expr* Checker::extents(Expr* array, Location location) {
  if (array->is_error()) return array;
  if (!array->type->is_array()) {
    return fail("expected-gather", array->location,
                "only a gather, a scatter or an array has extents",
                "declare the parameter with [] in place of <>");
  }
  return make(Kind::Extents, numeric_type(Scalar::Int, 4), location, {array});
}

}  // namespace freshet::lang
