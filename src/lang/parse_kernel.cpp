// A kernel's head, its parameters and the rules that they must meet.
#include <fmt/core.h>

#include <utility>

#include "lang/parser.h"

namespace freshet::lang {
namespace {

constexpr size_t kMaxRank = 4;
constexpr int64_t kMaxGroupSize = 1024;

ParamKind kind_of(bool is_array, bool is_stream, bool is_out) {
  if (is_array) return is_out ? ParamKind::Scatter : ParamKind::Gather;
  if (is_out) return ParamKind::Output;
  return is_stream ? ParamKind::Input : ParamKind::Constant;
}

bool may_have_effect(const Function& function) {
  const auto gives_nothing = [](const Expr* call) { return call->type->is_void(); };
  return std::ranges::any_of(function.params, &Variable::is_result) || function.print ||
         function.group_use || std::ranges::any_of(function.calls, gives_nothing);
}

}  // namespace

TemplateArguments Parser::parse_kernel_head(const TemplateArguments& arguments) {
  TemplateArguments bound;
  scopes_.emplace_back();
  try {
    if (item_.is_generic()) bound = parse_template_head(arguments);
    if (peek().is("Attribute") && peek(1).is("[")) parse_group_size();
    in_head_ = true;
    const Specifiers specifiers = parse_specifiers();
    const Token& name = expect_name("the kernel's name");
    function_->location = name.location;
    const Token& sign = peek();
    if (item_.is_operator) parse_operator_sign();
    expect("(");
    if (peek().is("void") && peek(1).is(")")) take();
    if (!peek().is(")")) {
      do parse_parameter();
      while (accept(","));
    }
    expect(")");
    if (!peek().is("{") && !item_.is_prototype()) expected("'{'");
    function_->result = specifiers.type;
    function_->is_reduction |= specifiers.is_reduce;
    if (specifiers.type->is_array())
      reject("bad-type", "a kernel cannot return an array", "wrap it in a struct");
    if (function_->is_reduction) check_reduction();
    if (item_.is_operator) check_operator(sign);
    check_outputs();
  } catch (const SyntaxError&) {
    // Without its parameters, the body would give nothing but false errors.
    function_->result = error_type();
  }
  in_head_ = false;
  return bound;
}

// Attribute[GroupSize(n, 1, 1)]
void Parser::parse_group_size() {
  at_ += 2;
  const Location location = here();
  if (!accept("GroupSize")) reject("bad-group", "the only attribute is GroupSize(n, 1, 1)");
  const Exprs extents = parse_arguments();
  expect("]");
  function_->group_size = 1;
  std::vector<int64_t> sizes;
  for (const Expr* extent : extents)
    sizes.push_back(check_.integer_constant(extent, "a group's size").value_or(1));
  if (sizes.empty() || sizes.size() > 3 ||
      std::count(sizes.begin() + 1, sizes.end(), 1) + 1 != std::ssize(sizes)) {
    reporter_.report("bad-group", location, "a group has one axis: GroupSize(n, 1, 1)",
                     "work out rows and columns from instanceInGroup().x");
  } else if (sizes.front() < 1 || sizes.front() > kMaxGroupSize) {
    reporter_.report(
        "bad-group", extents.front()->location,
        fmt::format("a group has 1 to {} instances, not {}", kMaxGroupSize, sizes.front()));
  } else {
    function_->group_size = static_cast<uint32_t>(sizes.front());
  }
}

void Parser::parse_parameter() {
  const Specifiers specifiers = parse_specifiers();
  const bool is_unnamed = item_.is_prototype() && !peek().is_word();
  const Token name = is_unnamed ? Token{.location = here()} : expect_name("the parameter's name");
  Variable& param =
      module_.variables.emplace_back(Variable{name.text, specifiers.type, name.location});
  param.is_const = specifiers.is_const;
  param.is_iter = specifiers.is_iter;
  param.is_plain = !peek().is_any({"<", "["}) && !param.type->is_array();
  parse_parameter_axes(param, specifiers);
  if (specifiers.is_shared) {
    reporter_.report("bad-shared", param.location, "a parameter cannot be declared 'shared'",
                     "declare it in the kernel's body; a sub-kernel takes it as 'out float a[]'");
  } else if (param.is_iter && param.param != ParamKind::Input) {
    reporter_.report("bad-parameter", param.location, "only an input stream can be an iterator",
                     fmt::format("write 'iter {}<>'", spell(param.element(), param.name)));
  }
  function_->is_reduction |= specifiers.is_reduce;
  function_->params.push_back(&param);
  if (!is_unnamed) declare(name, {&param});
}

void Parser::parse_parameter_axes(Variable& param, const Specifiers& specifiers) {
  const bool is_stream = accept("<");
  if (is_stream) {
    // Sizes between the brackets mean nothing.
    while (!peek().is_any({">", ")", "{"}) && !peek().is_end())
      at_ = skip_brackets(item_.tokens, at_);
    expect(">");
  }
  Lengths lengths = parse_lengths();
  for (const Type* type = specifiers.type; type->is_array(); type = type->element)
    lengths.push_back(type->length);
  param.param = specifiers.is_reduce ? ParamKind::Reduce
                                     : kind_of(!lengths.empty(), is_stream, specifiers.is_out);
  if (specifiers.is_vout) param.param = ParamKind::Vout;
  param.type = object_type(element_of(specifiers.type), {}, {param.name, param.location});
  if (lengths.empty() || (param.type->is_error() && !param.type->is_placeholder)) return;

  if (is_stream || specifiers.is_reduce || specifiers.is_vout || lengths.size() > kMaxRank) {
    const bool is_too_deep = lengths.size() > kMaxRank;
    reporter_.report("bad-parameter", param.location,
                     is_too_deep ? fmt::format("'{}' has {} axes, and a stream has at most {}",
                                               param.name, lengths.size(), kMaxRank)
                                 : fmt::format("the elements of '{}' cannot be arrays", param.name),
                     "wrap the inner array in a struct");
    param.type = error_type();
    return;
  }
  for (size_t axis = 0; axis < lengths.size(); ++axis)
    param.type = &module_.types.emplace_back(array_of(param.type, 0));
  if (!specifiers.is_out && std::ranges::count(lengths, 0) == 0) param.sizes = lengths;
}

void Parser::check_reduction() {
  const std::vector<Variable*>& params = function_->params;
  const auto count = [&](ParamKind kind) {
    return std::ranges::count(params, kind, &Variable::param);
  };
  std::string fault;
  if (count(ParamKind::Reduce) != 1) {
    fault = "needs exactly one 'reduce' parameter";
  } else if (count(ParamKind::Input) == 0) {
    fault = "needs an input stream";
  } else if (std::ranges::count_if(params, &Variable::is_result) > 1 ||
             !function_->result->is_void()) {
    fault = "can give a result only through its 'reduce' parameter";
  } else {
    return;
  }
  reporter_.report(
      "bad-reduction", function_->location,
      fmt::format("reduction '{}' {}", function_->name, fault),
      "a reduction looks like: reduce void sum(float a<>, reduce float r<>) { r += a; }");
}

// A kernel that pushes runs twice, first only to count.
void Parser::check_outputs() {
  if (!function_->has_param(ParamKind::Vout) || !function_->has_param(ParamKind::Scatter)) return;
  reporter_.report("bad-parameter", function_->location,
                   fmt::format("'{}' cannot have both a 'vout' and a scatter", function_->name),
                   "split it into two kernels");
}

void Parser::parse_kernel_body() {
  if (function_->result->is_error() && !function_->result->is_placeholder) return;
  const uint32_t earlier_errors = reporter_.error_count();
  try {
    // The parameters are in the scope of the body's outermost block.
    function_->body = parse_block();
  } catch (const SyntaxError&) {
    return;
  }
  if (reporter_.error_count() > earlier_errors) return;
  const bool is_void = function_->result->is_void();
  if (!is_void && function_->body->can_end()) {
    reporter_.report(
        "missing-return", item_.tokens.back().location,
        fmt::format("'{}' can end without returning a value, and then gives zero", function_->name),
        "add a return statement");
  }
  const bool has_placeholders = std::ranges::any_of(
      function_->params, [](const Variable* param) { return param->element()->is_placeholder; });
  if (is_void && !function_->is_reduction && !has_placeholders && !may_have_effect(*function_)) {
    reporter_.report("no-output", function_->location,
                     fmt::format("'{}' has no output, so it does nothing", function_->name),
                     "mark the stream that it should fill with 'out'");
  }
}

}  // namespace freshet::lang
