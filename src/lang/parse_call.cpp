// Calls of kernels, intrinsics and built-ins.
//
// A variable never hides a function, so a parameter may be called `length`; a kernel hides an
// intrinsic from every call that it could take, so new intrinsics break no program.
#include <fmt/core.h>

#include <deque>
#include <utility>

#include "lang/literal.h"
#include "lang/parser.h"

namespace freshet::lang {
namespace {

bool is_named_cast(const Token& name) { return name.is_any({"bit_cast", "saturate_cast"}); }

bool is_of(const Type* type, Scalar scalar) { return type->is_numeric() && type->scalar == scalar; }

// The kernel that the call would take if its literals and integers became doubles where `callee`
// makes floats of them. None if there is no other, or if an argument is a float in its own right.
std::optional<Match> match_in_double(Overloads& kernels, const TemplateArguments& given,
                                     const Function& callee, Exprs arguments) {
  std::deque<Expr> doubles;
  std::vector<size_t> changed;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Type* type = arguments[i]->type;
    if (!type->is_numeric() || !is_of(callee.params[i]->type, Scalar::Float)) continue;
    if (callee.params[i]->is_result() || (is_real(type->scalar) && !arguments[i]->is_flexible))
      return std::nullopt;
    arguments[i] = &doubles.emplace_back(Expr{.type = numeric_type(Scalar::Double, type->width)});
    changed.push_back(i);
  }
  if (changed.empty()) return std::nullopt;
  std::optional<Match> found = KernelTable::best_match(kernels, given, arguments);
  const auto takes_double = [&](size_t i) {
    return is_of(found->given_for(found->definition->head->params[i]->type), Scalar::Double);
  };
  return found && std::ranges::any_of(changed, takes_double) ? found : std::nullopt;
}

bool gives_double(const Function& function) {
  return is_of(function.result, Scalar::Double) ||
         std::ranges::any_of(function.params, [](const Variable* param) {
           return param->is_result() && is_of(param->element(), Scalar::Double);
         });
}

// So `sin` for a struct may be written with the `sin` for numbers.
bool is_left_to(const IntrinsicInfo& intrinsic, const Overloads& kernels, const Exprs& arguments) {
  const auto may_be_number = [](const auto* typed) {
    return typed->type->is_numeric() || typed->type->is_error();
  };
  const auto may_take_them = [&](const Definition& definition) {
    const std::vector<Variable*>& params = definition.head->params;
    return params.size() == arguments.size() && std::ranges::all_of(params, may_be_number);
  };
  return arguments.size() == size_t{intrinsic.operands} + intrinsic.outputs &&
         std::ranges::all_of(arguments, may_be_number) &&
         std::ranges::none_of(kernels.definitions, may_take_them);
}

}  // namespace

// Before `<`, a variable does come first: `length < 2` is a comparison.
bool Parser::starts_call() {
  if (!peek(1).is("<")) return peek(1).is("(");
  if (const Symbol* local = find_local(peek().text)) return local->kernels != nullptr;
  if (file_scope_.meaning_of(peek().text) == Meaning::Constant) return false;
  return is_named_cast(peek()) || find_kernels(peek().text) != nullptr;
}

Expr* Parser::parse_call() {
  const Token& name = take();
  const Location location = name.location;
  if (Overloads* kernels = find_kernels(name.text)) return parse_kernel_call(*kernels, location);
  if (is_named_cast(name)) return parse_named_cast(name);
  if (const IntrinsicInfo* intrinsic = find_intrinsic(name.text))
    return check_.call(*intrinsic, parse_arguments(), location);
  if (const BuiltinInfo* builtin = find_builtin(name.text)) {
    if (builtin->builtin == Builtin::Printf) return parse_printf(*builtin, location);
    if (builtin->builtin == Builtin::Assert) return parse_assert(*builtin, location);
    return check_.call(*builtin, parse_arguments(), location);
  }
  // What the library lacks, the program may supply.
  if (Overloads* kernels = file_scope_.kernels().find(name.text, false))
    return parse_kernel_call(*kernels, location);
  at_ = skip_brackets(item_.tokens, at_);
  if (find_local(name.text) != nullptr || file_scope_.meaning_of(name.text) == Meaning::Constant) {
    return check_.fail("not-callable", location,
                       fmt::format("'{}' is a variable and cannot be called", name.text),
                       "subscripts are written with []");
  }
  return unknown_name(name, Use::Call);
}

Exprs Parser::parse_arguments() {
  Exprs arguments;
  expect("(");
  if (accept(")")) return arguments;
  do arguments.push_back(parse_assignment());
  while (accept(","));
  expect(")");
  return arguments;
}

Expr* Parser::parse_kernel_call(Overloads& kernels, Location location) {
  const TemplateArguments given = peek().is("<") ? parse_template_arguments() : TemplateArguments();
  Exprs arguments = parse_arguments();
  const IntrinsicInfo* intrinsic = find_intrinsic(kernels.name);
  if (intrinsic != nullptr && given.empty() && is_left_to(*intrinsic, kernels, arguments))
    return check_.call(*intrinsic, std::move(arguments), location);
  KernelTable& table = file_scope_.kernels();
  const Function* callee = table.resolve(kernels, given, arguments, location);
  if (callee == nullptr) return check_.error(location);
  const std::optional<Match> precise = arguments.size() == callee->params.size()
                                           ? match_in_double(kernels, given, *callee, arguments)
                                           : std::nullopt;
  if (!precise) return check_.call(*callee, std::move(arguments), location);

  const auto call_precisely = [this, &table, match = *precise, arguments, location] {
    return check_.call(*table.instantiate(*match.definition, match.arguments, location), arguments,
                       location);
  };
  if (gives_double(*callee)) return call_precisely();
  Expr* call = check_.call(*callee, std::move(arguments), location);
  if (is_of(call->type, Scalar::Float) &&
      same_type(precise->given_for(precise->definition->head->result),
                numeric_type(Scalar::Double, call->type->width)))
    check_.make_flexible(*call, call_precisely);
  return call;
}

Expr* Parser::parse_named_cast(const Token& name) {
  expect("<");
  const Type* type = parse_type_name();
  expect(">");
  const Exprs arguments = parse_arguments();
  if (!check_.has_count(name.text, arguments, 1, name.location)) return check_.error(name.location);
  return name.is("bit_cast") ? check_.bit_cast(arguments.front(), type, name.location)
                             : check_.saturate_cast(arguments.front(), type, name.location);
}

Expr* Parser::parse_printf(const BuiltinInfo& builtin, Location location) {
  expect("(");
  if (peek().kind != TokenKind::String) {
    reject("bad-format", "printf needs a string literal as its format",
           "write, for example: printf(\"%f\\n\", x)");
  }
  std::vector<Checker::Printed> arguments;
  do {
    Checker::Printed& argument = arguments.emplace_back(Checker::Printed{here()});
    if (peek().kind != TokenKind::String) argument.value = parse_assignment();
    for (; argument.value == nullptr && peek().kind == TokenKind::String; take()) {
      const std::optional<std::string> bytes = read_string(peek());
      if (!bytes) reject("bad-literal", "printf takes only plain strings, with C's usual escapes");
      argument.text += *bytes;
    }
    argument.text.resize(std::min(argument.text.find('\0'), argument.text.size()));
  } while (accept(","));
  expect(")");
  return check_.print(builtin, arguments, location);
}

Expr* Parser::parse_assert(const BuiltinInfo& builtin, Location location) {
  expect("(");
  const size_t first = at_;
  Expr* test = nullptr;
  const bool outer = std::exchange(in_assertion_, true);
  try {
    test = check_.condition(parse_assignment());
  } catch (const SyntaxError&) {
    in_assertion_ = outer;
    throw;
  }
  in_assertion_ = outer;
  std::string text = spell(item_.tokens.subspan(first, at_ - first));
  expect(")");
  if (file_scope_.keeps_assertions_)
    return check_.assertion(builtin, test, std::move(text), location);
  return check_.cast(check_.integer(Scalar::Int, 0, location), void_type(), location);
}

}  // namespace freshet::lang
