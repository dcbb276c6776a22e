#include "tools/generate/declarations.h"

#include <fmt/core.h>

#include <algorithm>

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

  Handles handles;
  bool reduces_to_variable = false;
  bool takes_values = false;  // in place of input and output streams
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

std::string parameter_type(const ParamSignature& param, Style style) {
  const std::string type = host_type(param.type);
  const ParamKind kind = param.kind;
  if (kind == ParamKind::Constant || (kind == ParamKind::Input && style.takes_values)) {
    return style.handles == Style::Plain ? type : "const " + type + "&";
  }
  if ((kind == ParamKind::Output && style.takes_values) ||
      (kind == ParamKind::Reduce && style.reduces_to_variable)) {
    return type + "&";
  }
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
Overload overload(const KernelSignature& kernel, Style style, std::string_view vout_prefix = "") {
  Overload result;
  for (const ParamSignature& param : kernel.params) {
    const std::string_view comma = result.arguments.empty() ? "" : ", ";
    // The underscore keeps clear of keywords, macros and types.
    result.parameters += fmt::format("{}{} {}_", comma, parameter_type(param, style), param.name);
    result.arguments +=
        fmt::format("{}{}{}_", comma, param.kind == ParamKind::Vout ? vout_prefix : "", param.name);
  }
  return result;
}

std::vector<Style> stream_styles(const KernelSignature& kernel, Style::Handles handles) {
  std::vector<Style> styles = {{handles}};
  if (kernel.is_reduction) styles.push_back({handles, true});
  return styles;
}

// Only a kernel written for values gets a function on them, since programs take the address of
// others. With a library's name it would capture calls such as pow(x, y).
std::vector<Style> plain_styles(const KernelSignature& kernel) {
  const auto is_stream = [](const ParamSignature& p) { return p.kind != ParamKind::Constant; };
  if (std::ranges::none_of(kernel.params, is_stream)) return {};
  std::vector<Style> styles = stream_styles(kernel, Style::Plain);
  if (suits_values(kernel) && std::ranges::any_of(kernel.params, is_plain_output) &&
      !is_function(kernel.name, Dialect::Freshet)) {
    styles.push_back({.handles = Style::Plain, .takes_values = true});
  }
  return styles;
}

std::string call_operators(const KernelSignature& kernel, Style::Handles handles) {
  std::vector<Style> styles = stream_styles(kernel, handles);
  if (suits_values(kernel)) styles.push_back({.handles = handles, .takes_values = true});
  std::string text;
  for (const Style style : styles) {
    const std::string_view start = style.takes_values ? "call_by(::brook::detail::call_on_values, "
                                   : has(kernel, ParamKind::Vout)
                                       ? "call_by(::brook::detail::call_pushing, "
                                       : "call(";
    const auto [parameters, arguments] =
        overload(kernel, style, handles == Style::Typed ? "" : "&");
    text += fmt::format("  void operator()({}) const {{ {}{}); }}\n", parameters, start, arguments);
  }
  if (kernel.is_reduction) {
    text += fmt::format(
        "  ::brook::detail::Operator as_operator() const {{ return {{&declaration(), \"{}\"}}; "
        "}}\n",
        std::ranges::find(kernel.params, ParamKind::Reduce, &ParamSignature::kind)->type);
  }
  return text;
}

// The runtime takes the result as one more output.
std::string value_operator(const KernelSignature& function, Style::Handles handles) {
  const auto [parameters, arguments] = overload(function, {handles, false, true});
  return fmt::format(
      "  {0} operator()({1}) const {{\n"
      "    {0} result{{}};\n"
      "    call_by(::brook::detail::call_on_values, {2}{3}result);\n"
      "    return result;\n"
      "  }}\n",
      host_type(function.result), parameters, arguments, arguments.empty() ? "" : ", ");
}

// It lives in the file's own namespace, so that it has no symbol in common with the program.
std::string declare_object(const std::string& name, const std::string& operators) {
  return fmt::format(
      "struct Kernel_{0} : ::brook::detail::KernelObject {{\n"
      "  using KernelObject::KernelObject;\n"
      "{1}"
      "}};\n"
      "extern const Kernel_{0} {0};\n",
      name, operators);
}

std::string forwarders(const KernelSignature& kernel, std::span<const Style> styles,
                       const std::string& space, std::string_view specifiers) {
  std::string text;
  for (const Style style : styles) {
    const auto [parameters, arguments] = overload(kernel, style);
    text += fmt::format("{0} void {1}({2}) {{ ::{3}::{1}({4}); }}\n", specifiers,
                        host_name(kernel.name), parameters, space, arguments);
  }
  return text;
}

// These overload the library's functions, or the program's.
std::string declare_functions(const KernelSignature& kernel, const std::string& space,
                              Dialect dialect) {
  if (dialect != Dialect::BrookGpu) {
    return forwarders(kernel, stream_styles(kernel, Style::Typed), space, "inline");
  }
  std::string text = declare_plain_functions({&kernel, 1});
  if (text.empty() || std::ranges::any_of(kernel.params, is_sized)) {
    text += forwarders(kernel, stream_styles(kernel, Style::Untyped), space, "inline");
  }
  return text;
}

}  // namespace

std::string declare_kernels(const lang::Translation& translation, const std::string& space,
                            Dialect dialect) {
  const Style::Handles handles = dialect == Dialect::BrookGpu ? Style::Untyped : Style::Typed;
  std::string objects;
  std::string aliases;
  std::string functions;
  for (const KernelSignature& kernel : translation.kernels) {
    const std::string name = host_name(kernel.name);
    objects += declare_object(name, call_operators(kernel, handles));
    if (is_function(kernel.name, dialect)) {
      functions += declare_functions(kernel, space, dialect);
    } else {
      aliases += fmt::format("using ::{}::{};\n", space, name);
    }
  }
  for (const KernelSignature& function : translation.functions) {
    objects += declare_object(host_name(function.name), value_operator(function, handles));
  }
  // Names that come through a directive, unlike global ones, can live beside the plain functions.
  return fmt::format(
      "\n"
      "namespace {0} {{\n{1}namespace freshet_names {{\n{2}}}\n}}\n"
      "namespace freshet {{ namespace kernels {{ using namespace ::{0}; }} }}\n"
      "using namespace {0}::freshet_names;\n"
      "{3}",
      space, objects, aliases, functions);
}

std::string define_plain_functions(const lang::Translation& translation, const std::string& space) {
  std::string friends;
  for (const KernelSignature& kernel : translation.kernels) {
    friends += forwarders(kernel, plain_styles(kernel), space, "  __attribute__((used)) friend");
  }
  return fmt::format("struct {} {{\n{}}};\n", guard_macro(space, friends), friends);
}

std::string declare_plain_functions(std::span<const KernelSignature> kernels) {
  std::string text;
  for (const KernelSignature& kernel : kernels) {
    for (const Style style : plain_styles(kernel)) {
      text +=
          fmt::format("void {}({});\n", host_name(kernel.name), overload(kernel, style).parameters);
    }
  }
  return text;
}

}  // namespace freshet::tools
