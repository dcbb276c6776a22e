// Operators on structs, which are calls of kernels such as `operator+`.
#include <fmt/core.h>

#include "lang/parser.h"

namespace freshet::lang {
namespace {

bool may_be_unary(const Token& sign) { return sign.is_any({"+", "-", "~", "!"}); }

bool may_be_binary(const Token& sign) {
  const OperatorInfo* info = find_operator(sign.text);
  return info != nullptr && !is_logical(info->op);
}

// A call would drop them with a warning, which for `matrix * vector` is too little.
bool drops_components(const Match& found, const Exprs& operands) {
  return !std::ranges::equal(operands, found.definition->head->params, [&](auto* given, auto* to) {
    return given->type->width <= found.given_for(to->type)->width;
  });
}

}  // namespace

void Parser::parse_operator_sign() {
  const Token& sign = peek();
  if (may_be_unary(sign) || may_be_binary(sign)) return void(take());
  const std::string_view plain =
      sign.is_any({"++", "--"}) ? sign.text.substr(1) : sign.text.substr(0, sign.text.size() - 1);
  const bool is_derived = sign.is_any({"++", "--"}) || (sign.text.ends_with('=') && !plain.empty());
  reject("unsupported",
         fmt::format("a kernel cannot define '{}{}'", sign.text,
                     sign.is("[")   ? "]"
                     : sign.is("(") ? ")"
                                    : ""),
         is_derived ? fmt::format("define operator{}, which it follows from", plain)
                    : "write a kernel with a name");
}

void Parser::check_operator(const Token& sign) {
  const std::vector<Variable*>& params = function_->params;
  const auto is_value = [](const Variable* param) {
    return !param->is_result() && !param->type->is_array();
  };
  const auto is_number = [](const Variable* param) { return param->type->is_numeric(); };
  std::string fault;
  if (!(params.size() == 1 ? may_be_unary(sign) : params.size() == 2 && may_be_binary(sign))) {
    fault = fmt::format("cannot take {}", counted(params.size(), "operand"));
  } else if (!std::ranges::all_of(params, is_value) || function_->result->is_void()) {
    fault = "must take values and return one";
  } else if (std::ranges::all_of(params, is_number)) {
    fault = "needs a struct among its operands";
  } else {
    return;
  }
  reporter_.report("bad-parameter", function_->location,
                   fmt::format("'{}' {}", function_->name, fault),
                   "an operator looks like: kernel Dual operator+(Dual a, Dual b) { ... }");
  function_->result = error_type();
}

Expr* Parser::call_operator(std::string_view sign, const Exprs& operands, Location location) {
  KernelTable& table = file_scope_.kernels();
  // Finding them keeps them in the embedded source, for the types that a placeholder may become.
  Overloads* kernels = table.find(fmt::format("operator{}", sign), false);
  Overloads* equality = sign == "!=" ? table.find("operator==", false) : nullptr;
  if (any_error(operands)) return check_.error(location);
  const auto suits = [&](Overloads* some) {
    const auto keeps_all = [&](const Match& found) { return !drops_components(found, operands); };
    return some != nullptr &&
           std::ranges::any_of(KernelTable::all_matches(*some, operands), keeps_all);
  };
  if (!suits(kernels) && suits(equality))
    return check_.unary({"!", location}, call_operator("==", operands, location));

  if (suits(kernels)) {
    const Function* callee = table.resolve(*kernels, {}, operands, location);
    return callee != nullptr ? check_.call(*callee, operands, location) : check_.error(location);
  }
  const std::string left = spell(operands.front()->type);
  const std::string right = spell(operands.back()->type);
  const bool is_unary = operands.size() == 1;
  const OperatorInfo* info = find_operator(sign);
  const std::string result = info == nullptr || is_comparison(info->op) ? "bool"
                             : operands.back()->type->is_struct()       ? right
                                                                        : left;
  return check_.fail("bad-operand", location,
                     fmt::format("there is no '{}' for '{}'{}", sign, left,
                                 is_unary ? "" : fmt::format(" and '{}'", right)),
                     fmt::format("define kernel {} operator{}({} a{})", sign == "~" ? left : result,
                                 sign, left, is_unary ? "" : fmt::format(", {} b", right)));
}

}  // namespace freshet::lang
