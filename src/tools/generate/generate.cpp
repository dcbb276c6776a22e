#include "tools/generate/generate.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/generate/declarations.h"
#include "tools/generate/error.h"
#include "tools/generate/files.h"
#include "tools/generate/host_code.h"
#include "tools/generate/spelling.h"

namespace freshet::tools {
namespace {

using lang::KernelSignature;

constexpr std::string_view kFloatModeNames[] = {"kDefaultFloat", "kStrictFloat", "kFastFloat"};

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

bool is_fixed_point(std::string_view type) {
  if (type.starts_with("short")) type.remove_prefix(5);
  return type == "fixed" || type == "fixed2" || type == "fixed3" || type == "fixed4";
}

bool needs_fixed_point(const lang::Translation& translation) {
  bool is_needed = false;
  for (const auto* list : {&translation.kernels, &translation.functions, &translation.prototypes}) {
    for (const KernelSignature& kernel : *list) {
      is_needed |= is_fixed_point(kernel.result) ||
                   std::ranges::any_of(kernel.params, is_fixed_point, &lang::ParamSignature::type);
    }
  }
  // In a definition, a member's type is a word that another follows.
  for (const lang::HostStruct& type : translation.structs) {
    std::string_view rest = type.definition;
    for (size_t end = 0; (end = rest.find(' ')) != std::string_view::npos;
         rest.remove_prefix(end + 1)) {
      is_needed |= is_fixed_point(rest.substr(0, end));
    }
  }
  return is_needed;
}

std::string includes(const lang::Translation& translation, Dialect dialect) {
  if (dialect == Dialect::BrookGpu) return "#include <brook/brook.hpp>\n";
  return std::string("#include <brook/brook.h>\n#include <brook/detail/kernel.h>\n") +
         (needs_fixed_point(translation) ? "#include <brook/fixed.h>\n" : "");
}

std::string as_header(const std::string& label, const std::string& text) {
  return fmt::format("{} Edit the .br file instead.\n{}", lang::kGeneratedMark,
                     guarded(guard_macro(label, text), text));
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
  if (translation.kernels.empty() && translation.functions.empty()) return "";
  std::string text = fmt::format(
      "namespace {} {{\n"
      "static ::brook::detail::Module freshet_module = {{{},\n"
      "    ::brook::detail::{}, nullptr}};\n",
      space, embed(translation.embedded_source), kFloatModeNames[static_cast<int>(float_mode)]);
  for (const auto* list : {&translation.kernels, &translation.functions}) {
    for (const KernelSignature& kernel : *list) {
      text += fmt::format(
          "static ::brook::detail::Kernel Record_{0} = {{&freshet_module, \"{1}\", nullptr}};\n"
          "const Kernel_{0} {0}(&Record_{0});\n",
          host_name(kernel.name), kernel.entry);
    }
  }
  return text + "}\n" + define_plain_functions(translation, space);
}

// Those of other files, which this one's host code may call.
std::string declare_prototypes(const lang::Translation& translation, Dialect dialect) {
  return dialect == Dialect::BrookGpu ? declare_plain_functions(translation.prototypes) : "";
}

std::vector<std::string> list_inputs(const lang::Translation& translation,
                                     std::initializer_list<std::string> outputs) {
  std::vector<std::string> inputs;
  for (const lang::HostFile& file : translation.files) {
    for (const std::string& output : outputs) {
      if (!same_file(file.path, output)) continue;
      throw Error("the output would overwrite the input '" + file.path + "'; choose another -o");
    }
    inputs.push_back(absolute_path(file.path));
  }
  return inputs;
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
                                  const KernelOptions& options, HostOptions host) {
  const lang::Translation translation = check_file(path, options.preprocessor);
  const std::string header = prefix + ".h";
  const std::string source = prefix + ".cpp";
  std::vector<std::string> inputs = list_inputs(translation, {header, source});
  if (host.dialect == Dialect::Freshet) host.dialect = infer_dialect(translation);

  const std::string space = "freshet_kernels_" + identifier_from(stem_of(path));
  const std::string declarations =
      as_header(space, includes(translation, host.dialect) + declare_structs(translation) +
                           declare_kernels(translation, space, host.dialect));
  update_file(header, declarations);
  // The source repeats the header, so it compiles wherever it is moved or included.
  update_file(source, declarations + declare_prototypes(translation, host.dialect) +
                          define_kernels(translation, space, options.float_mode) +
                          host_code(translation, host));
  return inputs;
}

std::vector<std::string> generate_prototypes(const std::string& path, const std::string& header,
                                             const lang::Options& options) {
  const lang::Translation translation = check_file(path, options);
  std::vector<std::string> inputs = list_inputs(translation, {header});
  update_file(header, as_header(stem_of(path), includes(translation, Dialect::BrookGpu) +
                                                   declare_structs(translation) +
                                                   declare_plain_functions(translation.prototypes) +
                                                   declare_plain_functions(translation.kernels) +
                                                   host_code(translation, {Dialect::BrookGpu})));
  return inputs;
}

}  // namespace freshet::tools
