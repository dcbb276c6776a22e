// A kernel's head, its parameters and the rules that they must meet.
#include <fmt/core.h>

#include "lang/parser.h"

namespace freshet::lang {
namespace {

constexpr size_t kMaxRank = 4;

ParamKind kind_of(bool is_array, bool is_stream, bool is_out) {
  if (is_array) return is_out ? ParamKind::Scatter : ParamKind::Gather;
  if (is_out) return ParamKind::Output;
  return is_stream ? ParamKind::Input : ParamKind::Constant;
}

}  // namespace

void Parser::parse_kernel_head() {
  scopes_.emplace_back();
  try {
    if (peek().is("Attribute")) reject("unsupported", "thread groups are not supported");
    const Specifiers specifiers = parse_specifiers();
    const Token& name = expect_name("the kernel's name");
    function_->location = name.location;
    expect("(");
    if (peek().is("void") && peek(1).is(")")) take();
    if (!peek().is(")")) {
      do parse_parameter();
      while (accept(","));
    }
    expect(")");
    if (!peek().is("{")) expected("'{'");
    function_->result = specifiers.type;
    function_->is_reduction |= specifiers.is_reduce;
    if (specifiers.type->is_array())
      reject("bad-type", "a kernel cannot return an array", "wrap it in a struct");
    if (function_->is_reduction) check_reduction();
  } catch (const SyntaxError&) {
    // Without its parameters, the body would give nothing but false errors.
    function_->result = error_type();
  }
}

void Parser::parse_parameter() {
  const Specifiers specifiers = parse_specifiers();
  const Token& name = expect_name("the parameter's name");
  Variable& param =
      module_.variables.emplace_back(Variable{name.text, specifiers.type, name.location});
  param.is_const = specifiers.is_const;
  parse_parameter_axes(param, specifiers);
  function_->is_reduction |= specifiers.is_reduce;
  function_->params.push_back(&param);
  declare(name, {&param});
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
  param.type = object_type(element_of(specifiers.type), {}, {param.name, param.location});
  if (lengths.empty() || param.type->is_error()) return;

  if (is_stream || specifiers.is_reduce || lengths.size() > kMaxRank) {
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
  const auto type_of = [&](ParamKind kind) {
    return (*std::ranges::find(params, kind, &Variable::param))->type;
  };
  std::string fault;
  if (count(ParamKind::Reduce) != 1) {
    fault = "needs exactly one 'reduce' parameter";
  } else if (count(ParamKind::Input) != 1) {
    fault = "needs exactly one input stream";
  } else if (count(ParamKind::Output) + count(ParamKind::Scatter) > 0 ||
             !function_->result->is_void()) {
    fault = "can give a result only through its 'reduce' parameter";
  } else {
    const Type* input = type_of(ParamKind::Input);
    const Type* target = type_of(ParamKind::Reduce);
    if (same_type(input, target) || input->is_error() || target->is_error()) return;
    fault = fmt::format("folds '{}' into '{}', but the two must be one type", spell(input),
                        spell(target));
  }
  reporter_.report(
      "bad-reduction", function_->location,
      fmt::format("reduction '{}' {}", function_->name, fault),
      "a reduction looks like: reduce void sum(float a<>, reduce float r<>) { r += a; }");
}

void Parser::parse_kernel_body() {
  if (function_->result->is_error()) return;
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
  if (is_void && !function_->is_reduction &&
      std::ranges::none_of(function_->params, &Variable::is_result)) {
    reporter_.report("no-output", function_->location,
                     fmt::format("'{}' has no output, so it does nothing", function_->name),
                     "mark the stream that it should fill with 'out'");
  }
}

}  // namespace freshet::lang
