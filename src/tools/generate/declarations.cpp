#include "tools/generate/declarations.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tools/generate/refusals.h"
#include "tools/generate/spelling.h"

namespace freshet::tools {
namespace {

using lang::KernelSignature;
using lang::ParamKind;
using lang::ParamSignature;

// How one overload takes its arguments.
struct Style {
  enum Handles : uint8_t {
    Typed,    // const Stream<T>&
    Untyped,  // const stream&
    Plain,    // stream, and constants by value too
  };

  enum Target : uint8_t { ToStream, ToVariable, ToScalar };

  Handles handles;
  Target target = ToStream;
  bool takes_values = false;  // in place of input and output streams
  std::string rules = {};     // if numbers are checked, the struct that states why one is refused
};

struct Overload {
  std::string parameters;
  std::string arguments;
};

bool has(const KernelSignature& kernel, ParamKind kind) {
  return std::ranges::count(kernel.params, kind, &ParamSignature::kind) > 0;
}

bool is_sized(const ParamSignature& param) {
  return param.kind == ParamKind::Gather && !param.sizes.empty();
}

bool is_plain_output(const ParamSignature& param) {
  return param.kind == ParamKind::Output && param.is_plain;
}

bool suits_values(const KernelSignature& kernel) {
  return has(kernel, ParamKind::Output) && !has(kernel, ParamKind::Scatter) &&
         !has(kernel, ParamKind::Vout);
}

std::string parameter_type(const ParamSignature& param, size_t place, const Style& style) {
  const std::string type = host_type(param.type);
  const ParamKind kind = param.kind;
  if (kind == ParamKind::Constant || (kind == ParamKind::Input && style.takes_values)) {
    if (!style.rules.empty())
      return checked_value_type(type, style.rules, place, kind == ParamKind::Constant);
    return style.handles == Style::Plain ? type : "const " + type + "&";
  }
  if ((kind == ParamKind::Output && style.takes_values) ||
      (kind == ParamKind::Reduce && style.target == Style::ToVariable)) {
    return type + "&";
  }
  if (kind == ParamKind::Reduce && style.target == Style::ToScalar)
    return "::freshet::Scalar<" + type + ">&";
  if (kind == ParamKind::Vout) {
    return style.handles == Style::Typed ? "::brook::detail::VoutOf<" + type + ">"
                                         : "::brook::stream&";
  }
  if (style.handles == Style::Plain) return "::brook::stream";
  if (is_sized(param)) {
    std::string arguments = type;
    for (const uint32_t size : param.sizes) arguments += fmt::format(", {}", size);
    return "const ::brook::detail::SizedGather<" + arguments + ">&";
  }
  return style.handles == Style::Typed ? "const ::brook::detail::StreamOf<" + type + ">&"
                                       : "const ::brook::stream&";
}

// `vout_prefix` goes before the argument of each `vout`.
Overload overload(const KernelSignature& kernel, const Style& style,
                  std::string_view vout_prefix = "") {
  Overload result;
  for (size_t place = 0; place < kernel.params.size(); place++) {
    const ParamSignature& param = kernel.params[place];
    const std::string_view comma = result.arguments.empty() ? "" : ", ";
    // The underscore keeps clear of keywords, macros and types.
    result.parameters +=
        fmt::format("{}{} {}_", comma, parameter_type(param, place, style), param.name);
    result.arguments +=
        fmt::format("{}{}{}_", comma, param.kind == ParamKind::Vout ? vout_prefix : "", param.name);
  }
  return result;
}

ParameterList parameter_list(const KernelSignature& kernel, const Style& style) {
  ParameterList list = {.takes_blame = !style.takes_values || !kernel.result.empty()};
  for (size_t place = 0; place < kernel.params.size(); place++) {
    list.types.push_back(parameter_type(kernel.params[place], place, style));
  }
  return list;
}

std::string refusing_operators(const KernelSignature& kernel, std::span<const Style> styles) {
  std::vector<ParameterList> overloads;
  for (const Style& style : styles) overloads.push_back(parameter_list(kernel, style));
  return declare_refusing_operators(std::array{&kernel}, overloads);
}

std::string rules_name(const KernelSignature& kernel) { return "Rules_" + host_name(kernel.name); }

// The old dialects convert numbers as C does.
Style usual_style(const KernelSignature& kernel, const std::string& space, Dialect dialect) {
  return {.handles = dialect == Dialect::BrookGpu ? Style::Untyped : Style::Typed,
          .rules = is_old(dialect) ? "" : fmt::format("::{}::{}", space, rules_name(kernel))};
}

Style on_values(Style style) {
  style.takes_values = true;
  return style;
}

std::vector<Style> stream_styles(const KernelSignature& kernel, const Style& style) {
  std::vector<Style> styles = {style};
  if (!kernel.is_reduction) return styles;
  styles.emplace_back(style).target = Style::ToVariable;
  if (style.handles != Style::Plain) styles.emplace_back(style).target = Style::ToScalar;
  return styles;
}

// Only a kernel written for values gets a function on them, since programs take the address of
// others. With a library's name it would capture calls such as pow(x, y).
std::vector<Style> plain_styles(const KernelSignature& kernel) {
  const auto is_stream = [](const ParamSignature& p) { return p.kind != ParamKind::Constant; };
  if (std::ranges::none_of(kernel.params, is_stream)) return {};
  std::vector<Style> styles = stream_styles(kernel, {Style::Plain});
  if (suits_values(kernel) && std::ranges::any_of(kernel.params, is_plain_output) &&
      !is_function(kernel.name, Dialect::Freshet)) {
    styles.push_back({.handles = Style::Plain, .takes_values = true});
  }
  return styles;
}

std::string_view way_to_call(const KernelSignature& kernel, const Style& style, Dialect dialect) {
  if (style.takes_values) return "call_by(::brook::detail::call_on_values, ";
  if (has(kernel, ParamKind::Vout)) return "call_by(::brook::detail::call_pushing, ";
  return is_old(dialect) ? "call_in_any_width(" : "call(";
}

std::string call_operators(const KernelSignature& kernel, const Style& usual, Dialect dialect) {
  std::vector<Style> styles = stream_styles(kernel, usual);
  if (suits_values(kernel)) styles.push_back(on_values(usual));
  std::string text;
  for (const Style& style : styles) {
    const auto [parameters, arguments] =
        overload(kernel, style, style.handles == Style::Typed ? "" : "&");
    text += fmt::format("  void operator()({}) const {{ {}{}); }}\n", parameters,
                        way_to_call(kernel, style, dialect), arguments);
  }
  text += refusing_operators(kernel, styles);
  if (kernel.is_reduction) {
    text += fmt::format(
        "  ::brook::detail::Operator as_operator() const {{ return {{&declaration(), \"{}\"}}; "
        "}}\n",
        std::ranges::find(kernel.params, ParamKind::Reduce, &ParamSignature::kind)->type);
  }
  return text;
}

// The runtime takes the result as one more output.
std::string value_operator(const KernelSignature& function, const Style& usual) {
  const auto [parameters, arguments] = overload(function, on_values(usual));
  return fmt::format(
      "  {0} operator()({1}) const {{\n"
      "    {0} result{{}};\n"
      "    call_by(::brook::detail::call_on_values, {2}{3}result);\n"
      "    return result;\n"
      "  }}\n{4}",
      host_type(function.result), parameters, arguments, arguments.empty() ? "" : ", ",
      refusing_operators(function, std::array{on_values(usual)}));
}

// It lives in the file's own namespace, so that it has no symbol in common with the program.
std::string declare_object(const KernelSignature& kernel, const std::string& operators,
                           Dialect dialect) {
  const std::string rules = is_old(dialect) ? "" : declare_rules(kernel, rules_name(kernel));
  return rules + fmt::format(
                     "struct Kernel_{0} : ::brook::detail::KernelObject {{\n"
                     "  using KernelObject::KernelObject;\n"
                     "{1}"
                     "}};\n"
                     "extern const Kernel_{0} {0};\n",
                     host_name(kernel.name), operators);
}

std::string forwarders(const KernelSignature& kernel, std::span<const Style> styles,
                       const std::string& space, std::string_view specifiers) {
  std::string text;
  for (const Style& style : styles) {
    const auto [parameters, arguments] = overload(kernel, style);
    text += fmt::format("{0} void {1}({2}) {{ ::{3}::{1}({4}); }}\n", specifiers,
                        host_name(kernel.name), parameters, space, arguments);
  }
  return text;
}

// These overload the library's functions, or the program's.
std::string declare_functions(const KernelSignature& kernel, const std::string& space,
                              Dialect dialect) {
  const Style usual = usual_style(kernel, space, dialect);
  std::string text = dialect == Dialect::BrookGpu ? declare_plain_functions({&kernel, 1}) : "";
  if (text.empty() || std::ranges::any_of(kernel.params, is_sized)) {
    text += forwarders(kernel, stream_styles(kernel, usual), space, "inline");
  }
  if (usual.handles != Style::Typed) return text;
  const ParameterList on_streams = parameter_list(kernel, usual);
  return text + declare_refusing_functions(std::array{&kernel}, space, &on_streams);
}

// A prototype written by hand is BrookGPU's, so its streams may have any width in every dialect.
// Those of structs are not checked, since BrookGPU's constructors describe them as floats.
std::string define_plain_function(const KernelSignature& kernel, const Style& style,
                                  const std::string& space, const lang::Translation& translation) {
  constexpr std::string_view kSpecifiers = "  __attribute__((used)) friend";
  if (is_old(translation.dialect) || style.takes_values || has(kernel, ParamKind::Vout)) {
    return forwarders(kernel, {&style, 1}, space, kSpecifiers);
  }
  std::string arguments;
  for (const ParamSignature& param : kernel.params) {
    const bool is_value = param.kind == ParamKind::Constant ||
                          (param.kind == ParamKind::Reduce && style.target == Style::ToVariable);
    const bool is_struct =
        std::ranges::count(translation.structs, param.type, &lang::HostStruct::name) > 0;
    if (!arguments.empty()) arguments += ", ";
    arguments += is_value || is_struct ? param.name + "_"
                                       : fmt::format("::brook::detail::StreamOf<{}>({}_)",
                                                     host_type(param.type), param.name);
  }
  return fmt::format("{0} void {1}({2}) {{ ::{3}::{1}.call_in_any_width({4}); }}\n", kSpecifiers,
                     host_name(kernel.name), overload(kernel, style).parameters, space, arguments);
}

}  // namespace

std::string declare_kernels(const lang::Translation& translation, const std::string& space,
                            Dialect dialect) {
  std::string objects;
  std::string aliases;
  std::string functions;
  for (const KernelSignature& kernel : translation.kernels) {
    const std::string name = host_name(kernel.name);
    objects += declare_object(
        kernel, call_operators(kernel, usual_style(kernel, space, dialect), dialect), dialect);
    if (is_function(kernel.name, dialect)) {
      functions += declare_functions(kernel, space, dialect);
    } else {
      aliases += fmt::format("using ::{}::{};\n", space, name);
    }
  }
  for (const KernelSignature& function : translation.functions) {
    objects += declare_object(
        function, value_operator(function, usual_style(function, space, dialect)), dialect);
  }
  // Names that come through a directive, unlike global ones, can live beside the plain functions.
  return fmt::format(
      "#include <brook/detail/refusal.h>\n{4}\n"
      "namespace {0} {{\n{1}namespace freshet_names {{\n{2}}}\n}}\n"
      "namespace freshet {{ namespace kernels {{ using namespace ::{0}; }} }}\n"
      "using namespace {0}::freshet_names;\n"
      "{3}",
      space, objects, aliases, functions,
      dialect == Dialect::BrookPlus ? "#include <vector>  // as Brook+'s header did\n" : "");
}

std::string define_plain_functions(const lang::Translation& translation, const std::string& space) {
  std::string friends;
  for (const KernelSignature& kernel : translation.kernels) {
    for (const Style& style : plain_styles(kernel)) {
      friends += define_plain_function(kernel, style, space, translation);
    }
  }
  return fmt::format("struct {} {{\n{}}};\n", guard_macro(space, friends), friends);
}

std::string declare_plain_functions(std::span<const KernelSignature> kernels) {
  std::string text;
  for (const KernelSignature& kernel : kernels) {
    for (const Style& style : plain_styles(kernel)) {
      text +=
          fmt::format("void {}({});\n", host_name(kernel.name), overload(kernel, style).parameters);
    }
  }
  return text;
}

}  // namespace freshet::tools
