#include "tools/generate/refusals.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "tools/generate/spelling.h"

namespace freshet::tools {
namespace {

using lang::KernelSignature;
using lang::ParamKind;
using lang::ParamSignature;

bool has_generic_type(const KernelSignature& kernel, const ParamSignature& param) {
  return std::ranges::count(kernel.type_params, param.type) > 0;
}

bool takes_a_value(const ParamSignature& param) {
  return param.kind == ParamKind::Constant || param.kind == ParamKind::Input;
}

// As in `out float c<>`.
std::string as_declared(const ParamSignature& param) {
  const bool is_output = param.kind == ParamKind::Output || param.kind == ParamKind::Scatter;
  const std::string_view role = is_output                         ? "out "
                                : param.kind == ParamKind::Reduce ? "reduce "
                                : param.kind == ParamKind::Vout   ? "vout "
                                                                  : "";
  std::string brackets = param.is_plain || param.rank > 0 ? "" : "<>";
  for (size_t axis = 0; axis < param.rank; axis++) {
    brackets += axis < param.sizes.size() ? fmt::format("[{}]", param.sizes[axis]) : "[]";
  }
  return fmt::format("{}{} {}{}", role, param.type, param.name, brackets);
}

std::string as_declared(const KernelSignature& kernel) {
  std::vector<std::string> params;
  params.reserve(kernel.params.size());
  for (const ParamSignature& param : kernel.params) params.push_back(as_declared(param));
  return fmt::format("({})", fmt::join(params, ", "));
}

std::string why_miscounted(const KernelSignature& kernel) {
  const size_t count = kernel.params.size();
  if (count == 0) return fmt::format("kernel {} takes no arguments", kernel.name);
  return fmt::format("kernel {} takes {} argument{}: {}", kernel.name, count, count == 1 ? "" : "s",
                     as_declared(kernel));
}

std::string why_unsuited(Namesakes kernels) {
  std::vector<std::string> forms;
  for (const KernelSignature* kernel : kernels) forms.push_back(as_declared(*kernel));
  return fmt::format("kernel {}: the arguments must suit {}", kernels.front()->name,
                     fmt::join(forms, " or "));
}

std::string about_argument(const KernelSignature& kernel, size_t place, std::string_view rule) {
  return fmt::format("kernel {}: argument {} {}", kernel.name, kernel.params[place].name, rule);
}

std::string why_unfit(const KernelSignature& kernel, size_t place) {
  const ParamSignature& param = kernel.params[place];
  std::string type = param.type;
  if (has_generic_type(kernel, param)) {
    const size_t source = place_that_gives(kernel, param.type);
    if (source == place) return about_argument(kernel, place, "must be a stream");
    type += fmt::format(", the type of {}", kernel.params[source].name);
  }
  std::string_view rule = "must be a stream of";
  if (param.kind == ParamKind::Constant) {
    rule = "is a constant, and must be one value of type";
  } else if (!kernel.result.empty()) {
    rule = takes_a_value(param) ? "must be one value of type" : "must be a variable of type";
  } else if (param.kind == ParamKind::Reduce) {
    rule = "must be a stream or a variable of";
  } else if (!param.sizes.empty() && kernel.type_params.empty()) {
    rule = "must be a stream or an array of";
  }
  return about_argument(kernel, place, fmt::format("{} {}", rule, type));
}

std::string why_spoiled(const KernelSignature& kernel, size_t place) {
  const ParamSignature& param = kernel.params[place];
  std::string rule;
  if (has_generic_type(kernel, param)) {
    rule =
        "has the type of its streams: an integer takes no float or double, and a vector no "
        "single number";
  } else if (std::isdigit(static_cast<unsigned char>(param.type.back())) != 0) {
    rule = fmt::format("has type {0}, and takes no single number; pass {0}(x, y, ...)", param.type);
  } else {
    rule = fmt::format(
        "has type {}, and would lose the fraction of a float or a double; check the order of the "
        "arguments, or round or cast it",
        param.type);
  }
  return about_argument(kernel, place, rule);
}

std::string refusing_operator(const KernelSignature& kernel, std::string_view verdict,
                              const std::string& why) {
  return fmt::format(
      "  template <class... Given_, ::brook::detail::OnlyIf<(Call_<Given_...>::value {})> = true>\n"
      "  {} operator()(Given_&&...) const FRESHET_REFUSED({});\n",
      verdict, kernel.result.empty() ? "void" : host_type(kernel.result), string_literal(why));
}

// One function for each stream, which takes the calls whose first mistake is its type.
std::string refuse_other_streams(const KernelSignature& kernel, const ParameterList& overload) {
  std::vector<std::string> parameters = overload.types;
  std::vector<size_t> streams;
  std::string classes;
  std::string first_stream;
  std::string first_wrong;
  for (size_t place = 0; place < kernel.params.size(); place++) {
    const ParamSignature& param = kernel.params[place];
    if (param.kind == ParamKind::Constant) continue;
    const std::string given = fmt::format("Given{}_", place);
    const bool is_target = param.kind == ParamKind::Reduce;
    if (first_stream.empty() && !is_target && param.sizes.empty()) first_stream = given;
    streams.push_back(place);
    classes += fmt::format("class {}, ", given);
    parameters[place] = fmt::format("const {}&", given);
    first_wrong += fmt::format(
        "::brook::detail::IsOther{}<{}, {}>::value ? {} : ", is_target ? "Target" : "Stream", given,
        host_type(param.type), place);
  }
  if (first_stream.empty()) return "";
  std::string text;
  for (const size_t place : streams) {
    text += fmt::format(
        "template <{}::brook::detail::IfRefused<{}, (({}-1) == {} ? 0 : -1)> = true>\n"
        "void {}({}) FRESHET_REFUSED({});\n",
        classes, first_stream, first_wrong, place, host_name(kernel.name),
        fmt::join(parameters, ", "), string_literal(why_unfit(kernel, place)));
  }
  return text;
}

}  // namespace

std::string declare_rules(const KernelSignature& kernel, const std::string& rules) {
  std::string assertions;
  for (size_t place = 0; place < kernel.params.size(); place++) {
    if (!takes_a_value(kernel.params[place])) continue;
    assertions += fmt::format("    static_assert(Rule_ != {}, {});\n", place,
                              string_literal(why_spoiled(kernel, place)));
  }
  return fmt::format("struct {} {{\n  template <int Rule_> static void refuse() {{\n{}  }}\n}};\n",
                     rules, assertions);
}

std::string checked_value_type(const std::string& element, const std::string& rules, size_t place,
                               bool defers) {
  return fmt::format("const ::brook::detail::ConstantOf<{}, {}, {}{}>&", element, rules, place,
                     defers ? "" : ", false");
}

size_t place_that_gives(const KernelSignature& kernel, const std::string& type) {
  const auto gives_it = [&](const ParamSignature& param) {
    return param.type == type && param.kind != ParamKind::Constant &&
           param.kind != ParamKind::Reduce;
  };
  return std::ranges::find_if(kernel.params, gives_it) - kernel.params.begin();
}

std::string declare_refusing_operators(Namesakes kernels,
                                       std::span<const ParameterList> overloads) {
  std::string text =
      "  template <class... Given_>\n"
      "  struct Call_ : ::brook::detail::Verdict<::brook::detail::TypeList<Given_...>";
  for (const ParameterList& overload : overloads) {
    text += fmt::format(",\n      ::brook::detail::{}<{}>",
                        overload.takes_blame ? "TypeList" : "Unblamed",
                        fmt::join(overload.types, ", "));
  }
  text += "> {};\n";

  const KernelSignature& kernel = *kernels.front();
  if (kernels.size() > 1) {
    return text +
           refusing_operator(kernel, "< ::brook::detail::spoiled_at(0)", why_unsuited(kernels));
  }
  text += refusing_operator(kernel, "== ::brook::detail::kMiscounted", why_miscounted(kernel));
  for (size_t place = 0; place < kernel.params.size(); place++) {
    text += refusing_operator(kernel, fmt::format("== ::brook::detail::unfit_at({})", place),
                              why_unfit(kernel, place));
    if (!takes_a_value(kernel.params[place])) continue;
    text += refusing_operator(kernel, fmt::format("== ::brook::detail::spoiled_at({})", place),
                              why_spoiled(kernel, place));
  }
  return text;
}

std::string declare_refusing_functions(Namesakes kernels, const std::string& space,
                                       const ParameterList* overload) {
  constexpr size_t kSpareArguments = 2;
  size_t count = 0;
  for (const KernelSignature* kernel : kernels) count = std::max(count, kernel->params.size());
  const std::vector<std::string_view> anything(count + kSpareArguments,
                                               "::brook::detail::AnyArgument = {}");
  // Out of sight, so that the function can still be passed by its name. The template's parameter
  // tells it from that of another file.
  return fmt::format(
      "namespace freshet_refusals {{\n{0}"
      "template <::{1}::Kernel_{2}* = nullptr> void {2}(\n"
      "    {3})\n"
      "    FRESHET_REFUSED({4});\n"
      "}}\n",
      overload != nullptr ? refuse_other_streams(*kernels.front(), *overload) : "", space,
      host_name(kernels.front()->name), fmt::join(anything, ", "),
      string_literal(why_unsuited(kernels)));
}

}  // namespace freshet::tools
