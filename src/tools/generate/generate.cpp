#include "tools/generate/generate.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/generate/error.h"
#include "tools/generate/files.h"
#include "tools/generate/host_code.h"
#include "tools/generate/spelling.h"

namespace freshet::tools {
namespace {

using lang::KernelSignature;
using lang::ParamKind;

constexpr std::string_view kFloatModeNames[] = {"kDefaultFloat", "kStrictFloat", "kFastFloat"};

enum class Target : bool { Stream, Variable };

struct Overload {
  std::string parameters;
  std::string arguments;
};

std::string parameter_type(const lang::ParamSignature& param, Target target) {
  if (param.kind == ParamKind::Constant) return "const " + param.type + "&";
  if (param.kind == ParamKind::Reduce && target == Target::Variable) return param.type + "&";
  if (param.kind == ParamKind::Gather && !param.sizes.empty()) {
    std::string arguments = param.type;
    for (const uint32_t size : param.sizes) arguments += fmt::format(", {}", size);
    return "const ::brook::detail::SizedGather<" + arguments + ">&";
  }
  return "const ::brook::Stream<" + param.type + ">&";
}

Overload overload(const KernelSignature& kernel, Target target) {
  Overload result;
  for (const lang::ParamSignature& param : kernel.params) {
    const std::string_view comma = result.arguments.empty() ? "" : ", ";
    // The underscore keeps clear of keywords, macros and types.
    result.parameters += fmt::format("{}{} {}_", comma, parameter_type(param, target), param.name);
    result.arguments += fmt::format("{}{}_", comma, param.name);
  }
  return result;
}

std::vector<Overload> overloads(const KernelSignature& kernel) {
  std::vector<Overload> all = {overload(kernel, Target::Stream)};
  if (kernel.is_reduction) all.push_back(overload(kernel, Target::Variable));
  return all;
}

// The object lives in the file's own namespace, so that it has no symbol in common with the
// program. Its global name is an alias, or else functions that overload the C library's.
std::string declare_kernel(const KernelSignature& kernel, const std::string& space) {
  const std::string name = host_name(kernel.name);
  std::string operators;
  std::string functions;
  for (const auto& [parameters, arguments] : overloads(kernel)) {
    operators +=
        fmt::format("  void operator()({}) const {{ call({}); }}\n", parameters, arguments);
    functions += fmt::format("inline void {0}({1}) {{ ::{2}::{0}({3}); }}\n", name, parameters,
                             space, arguments);
  }
  return fmt::format(
      "\n"
      "namespace {0} {{\n"
      "struct Kernel_{1} : ::brook::detail::KernelObject {{\n"
      "  using KernelObject::KernelObject;\n"
      "{2}"
      "}};\n"
      "extern const Kernel_{1} {1};\n"
      "}}\n"
      "{3}",
      space, name, operators,
      is_library_name(name) ? functions : fmt::format("using {}::{};\n", space, name));
}

// A struct from an ordinary header comes from there, so that programs may include that header too.
std::string declare_structs(const lang::Translation& translation) {
  const std::vector<bool> is_plain = find_plain_headers(translation);
  std::string text;
  for (const lang::HostStruct& type : translation.structs) {
    const auto file = std::ranges::find(translation.files, type.path, &lang::HostFile::path);
    if (!type.in_main_file && file != translation.files.end() &&
        is_plain[file - translation.files.begin()]) {
      text += include_directive(type.path) + "\n";
    } else {
      text += guarded(guard_macro(type.name, type.definition), type.definition + "\n");
    }
  }
  return text;
}

std::string header_text(const lang::Translation& translation, const std::string& space) {
  std::string text = "#include <brook/brook.h>\n#include <brook/detail/kernel.h>\n";
  text += declare_structs(translation);
  for (const KernelSignature& kernel : translation.kernels) text += declare_kernel(kernel, space);
  return fmt::format("{} Edit the .br file instead.\n{}", lang::kGeneratedMark,
                     guarded(guard_macro(space, text), text));
}

std::string embed(std::string_view source) {
  std::string text;
  do {
    const size_t length = std::min(source.find('\n'), source.size() - 1) + 1;
    text += "\n    " + string_literal(source.substr(0, length));
    source.remove_prefix(length);
  } while (!source.empty());
  return text;
}

std::string define_kernels(const lang::Translation& translation, const std::string& space,
                           FloatMode float_mode) {
  if (translation.kernels.empty()) return "";
  std::string text = fmt::format(
      "namespace {} {{\n"
      "static ::brook::detail::Module freshet_module = {{{},\n"
      "    ::brook::detail::{}, nullptr}};\n",
      space, embed(translation.embedded_source), kFloatModeNames[static_cast<int>(float_mode)]);
  for (const KernelSignature& kernel : translation.kernels) {
    text += fmt::format(
        "static ::brook::detail::Kernel Record_{0} = {{&freshet_module, \"{1}\", nullptr}};\n"
        "const Kernel_{0} {0}(&Record_{0});\n",
        host_name(kernel.name), kernel.name);
  }
  return text + "}\n";
}

// An unchanged file keeps its date, so that build systems recompile nothing.
void update_file(const std::string& path, const std::string& text) {
  if (read_file(path) != text) write_file(path, text);
}

}  // namespace

lang::Translation check_file(const std::string& path, const lang::Options& options) {
  lang::Translation translation = lang::translate_file(path, options);
  const std::string report = lang::render(translation.diagnostics);
  if (!translation.ok()) throw lang::CompileError(report);
  fmt::print(stderr, "{}", report);
  return translation;
}

std::vector<std::string> generate(const std::string& path, const std::string& prefix,
                                  const KernelOptions& options) {
  const lang::Translation translation = check_file(path, options.preprocessor);
  const std::string header = prefix + ".h";
  const std::string source = prefix + ".cpp";
  std::vector<std::string> inputs;
  for (const lang::HostFile& file : translation.files) {
    if (same_file(file.path, header) || same_file(file.path, source)) {
      throw Error("the output would overwrite the input '" + file.path + "'; choose another -o");
    }
    inputs.push_back(absolute_path(file.path));
  }

  const std::string space = "freshet_kernels_" + identifier_from(stem_of(path));
  const std::string declarations = header_text(translation, space);
  update_file(header, declarations);
  // The source repeats the header, so it compiles wherever it is moved or included.
  update_file(source, declarations + define_kernels(translation, space, options.float_mode) +
                          host_code(translation));
  return inputs;
}

}  // namespace freshet::tools
