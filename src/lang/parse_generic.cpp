// The parameters and arguments of generic kernels.
#include <fmt/core.h>

#include "lang/library.h"
#include "lang/parser.h"

namespace freshet::lang {

// template <class T, int N, kernel Op>
TemplateArguments Parser::parse_template_head(const TemplateArguments& arguments) {
  at_ += 2;
  TemplateArguments bound;
  do {
    bound.push_back(parse_template_parameter(
        bound.size() < arguments.size() ? &arguments[bound.size()] : nullptr));
    if (peek().is("=")) reject("bad-template", "a template's parameter cannot have a default");
  } while (accept(","));
  expect(">");
  return bound;
}

TemplateArgument Parser::parse_template_parameter(const TemplateArgument* argument) {
  if (accept("class") || accept("typename")) {
    const Token& name = expect_name("the type's name");
    const Type* type =
        argument != nullptr
            ? argument->type
            : &module_.types.emplace_back(Type{.name = name.text, .is_placeholder = true});
    declare(name, {.type = type});
    return {.type = type};
  }
  if (accept("kernel")) {
    Overloads* kernels =
        argument != nullptr ? argument->kernels : file_scope_.kernels().placeholder();
    declare(expect_name("the kernel's name"), {.kernels = kernels});
    return {.kernels = kernels};
  }
  const size_t first = at_;
  const Type* type = starts_type() ? parse_type_name() : error_type();
  if (!type->is_integer()) {
    at_ = first;
    reject("bad-template", "a template's parameter must be a type, an integer or a kernel",
           "write 'class T', 'int N' or 'kernel Op'");
  }
  const Token& name = expect_name("the constant's name");
  Variable& constant = module_.variables.emplace_back(Variable{
      .name = name.text, .type = error_type(), .location = name.location, .is_const = true});
  if (argument != nullptr) {
    constant.type = type;
    constant.value = wrap(type->scalar, *argument->value);
  }
  declare(name, {&constant});
  return {.value = constant.value.value_or(0)};
}

// An argument that is wrong, or depends on a placeholder, is the error type.
TemplateArguments Parser::parse_template_arguments() {
  TemplateArguments arguments;
  expect("<");
  do {
    const Symbol* local = find_local(peek().text);
    const bool is_variable = local != nullptr
                                 ? local->variable != nullptr
                                 : file_scope_.meaning_of(peek().text) == Meaning::Constant;
    if (starts_type()) {
      arguments.push_back({parse_type_name()});
    } else if (Overloads* kernels = !is_variable && peek(1).is_any({",", ">"})
                                        ? find_kernels(peek().text)
                                        : nullptr) {
      take();
      arguments.push_back({.kernels = kernels});
    } else {
      const std::optional<int64_t> value = check_.integer_constant(
          parse_binary(find_operator("<<")->precedence), "a template's argument");
      arguments.push_back({value ? nullptr : error_type(), value});
    }
  } while (accept(","));
  expect(">");
  return arguments;
}

std::optional<TemplateArguments> Parser::parse_entry_arguments() {
  try {
    return peek().is_end() ? TemplateArguments() : parse_template_arguments();
  } catch (const SyntaxError&) {
    return std::nullopt;
  }
}

Overloads* Parser::find_kernels(std::string_view name) {
  if (const Symbol* local = find_local(name); local != nullptr && local->kernels != nullptr)
    return local->kernels;
  KernelTable& kernels = file_scope_.kernels();
  // Where the call stands matters only if the program's kernels might hide the library's.
  return kernels.find(name, kernels.has_own(name) && function_ != nullptr &&
                                is_in_library(module_.sources, function_->location));
}

}  // namespace freshet::lang
