#include "tools/generate/refusals.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "tools/generate/spelling.h"

namespace freshet::tools {
namespace {

using lang::ParamKind;

std::string rule_for(const lang::KernelSignature& kernel, const lang::ParamSignature& param,
                     bool is_for_value) {
  if (!is_for_value) {
    const bool is_target = param.kind == ParamKind::Reduce;
    return fmt::format("must be a stream {}of {}", is_target ? "or a variable " : "", param.type);
  }
  if (std::ranges::count(kernel.type_params, param.type) > 0) {
    return "has the type of its streams: an integer takes no float or double, and a vector no "
           "single number";
  }
  if (std::isdigit(static_cast<unsigned char>(param.type.back())) != 0) {
    return fmt::format("has type {0}, and takes no single number; pass {0}(x, y, ...)", param.type);
  }
  return fmt::format(
      "has type {}, and would lose the fraction of a float or a double; check the order of the "
      "arguments, or round or cast it",
      param.type);
}

// Even rules are about streams, and odd ones about values.
size_t rule_number(size_t place, bool is_for_value) { return 2 * place + (is_for_value ? 1 : 0); }

}  // namespace

std::string declare_rules(const lang::KernelSignature& kernel, const std::string& rules) {
  std::string assertions;
  const auto add = [&](size_t place, bool is_for_value) {
    const lang::ParamSignature& param = kernel.params[place];
    const std::string message = fmt::format("kernel {}: argument {} {}", kernel.name, param.name,
                                            rule_for(kernel, param, is_for_value));
    assertions += fmt::format("    static_assert(Rule_ != {}, {});\n",
                              rule_number(place, is_for_value), string_literal(message));
  };
  for (size_t place = 0; place < kernel.params.size(); place++) {
    const ParamKind kind = kernel.params[place].kind;
    if (kind != ParamKind::Constant) add(place, false);
    if (kind == ParamKind::Constant || kind == ParamKind::Input) add(place, true);
  }
  return fmt::format("struct {} {{\n  template <int Rule_> static void refuse() {{\n{}  }}\n}};\n",
                     rules, assertions);
}

std::string checked_value_type(const std::string& element, const std::string& rules, size_t place,
                               bool defers) {
  return fmt::format("const ::brook::detail::ConstantOf<{}, {}, {}{}>&", element, rules,
                     rule_number(place, true), defers ? "" : ", false");
}

std::string declare_refusal(const lang::KernelSignature& kernel, const std::string& rules,
                            const std::string& function, const std::string& qualifiers) {
  std::string classes;
  std::string parameters;
  std::string first_stream;
  std::string broken_rule;
  for (size_t place = 0; place < kernel.params.size(); place++) {
    const lang::ParamSignature& param = kernel.params[place];
    if (place > 0) parameters += ", ";
    if (param.kind == ParamKind::Constant) {
      parameters += checked_value_type(host_type(param.type), rules, place);
      continue;
    }
    const std::string given = fmt::format("Given{}_", place);
    const bool is_target = param.kind == ParamKind::Reduce;
    if (first_stream.empty() && !is_target && param.sizes.empty()) first_stream = given;
    classes += fmt::format("class {}, ", given);
    parameters += fmt::format("const {}&", given);
    broken_rule += fmt::format(
        "::brook::detail::IsOther{}<{}, {}>::value ? {} : ", is_target ? "Target" : "Stream", given,
        host_type(param.type), rule_number(place, false));
  }
  if (first_stream.empty()) return "";
  return fmt::format(
      "template <{0}::brook::detail::IfRefused<{1}, ({2}-1)> = true>\n"
      "void {3}({4}){5} {{ {6}::refuse<({2}-1)>(); }}\n",
      classes, first_stream, broken_rule, function, parameters, qualifiers, rules);
}

}  // namespace freshet::tools
