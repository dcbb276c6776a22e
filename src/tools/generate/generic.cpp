#include "tools/generate/generic.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "tools/generate/refusals.h"
#include "tools/generate/spelling.h"

namespace freshet::tools {
namespace {

using lang::KernelSignature;
using lang::ParamKind;
using lang::ParamSignature;
using Kernels = std::vector<const KernelSignature*>;

enum class Target : uint8_t { Stream, Variable, Scalar };

// A function's head in C++. Names are numbered, so kernels that C++ cannot tell apart have one.
struct Head {
  std::string generic;  // "template <...> ", or nothing
  std::string parameters;
  std::string arguments;

  auto operator<=>(const Head&) const = default;
};

// For a function with a static object. If that were exported, its library could never be closed,
// and would share it with every other library whose .br file and kernel have the same names.
constexpr std::string_view kPrivate = "__attribute__((__visibility__(\"hidden\")))";

void append(std::string& list, const std::string& item, std::string_view separator = ", ") {
  if (!list.empty()) list += separator;
  list += item;
}

// For each place, the struct that says why a number is refused there. None if it is not checked.
using Checks = std::vector<std::string>;

std::string parameter_type(const ParamSignature& param, size_t place, const std::string& element,
                           Target target, const Checks& checks) {
  if (param.kind == ParamKind::Constant) {
    return place < checks.size() && !checks[place].empty()
               ? checked_value_type(element, checks[place], place)
               : fmt::format("const typename ::brook::detail::Given<{}>::Type&", element);
  }
  if (param.kind == ParamKind::Reduce && target == Target::Variable) return element + "&";
  if (param.kind == ParamKind::Reduce && target == Target::Scalar)
    return fmt::format("::freshet::Scalar<{}>&", element);
  return fmt::format("const ::brook::detail::StreamOf<{}>&", element);
}

Head head_of(const KernelSignature& kernel, Target target, const Checks& checks = {}) {
  Head head;
  const std::vector<std::string>& types = kernel.type_params;
  for (size_t i = 0; i < types.size(); ++i) append(head.generic, fmt::format("class Type{}_", i));
  for (size_t i = 0; i < kernel.params.size(); ++i) {
    const ParamSignature& param = kernel.params[i];
    const size_t deduced = std::ranges::find(types, param.type) - types.begin();
    const bool is_deduced = deduced < types.size();
    const std::string element =
        is_deduced ? fmt::format("Type{}_", deduced) : host_type(param.type);
    if (is_deduced && param.kind == ParamKind::Reduce && target == Target::Variable)
      head.generic += fmt::format(", class = ::brook::detail::IfVariable<{}>", element);
    append(head.parameters,
           fmt::format("{} argument{}_", parameter_type(param, i, element, target, checks), i));
    append(head.arguments, fmt::format("argument{}_", i));
  }
  if (!head.generic.empty()) head.generic = fmt::format("template <{}> ", head.generic);
  return head;
}

bool is_generic(const KernelSignature& kernel, size_t place) {
  return std::ranges::count(kernel.type_params, kernel.params[place].type) > 0;
}

// Whether C++ needs the exact type of this constant to choose between the two.
bool is_told_apart_by(size_t constant, const KernelSignature& a, const KernelSignature& b) {
  if (a.params.size() != b.params.size()) return false;
  for (size_t i = 0; i < a.params.size(); i++) {
    const bool is_constant = a.params[i].kind == ParamKind::Constant;
    if (is_constant != (b.params[i].kind == ParamKind::Constant)) return false;
    const bool is_either_generic = is_generic(a, i) || is_generic(b, i);
    if (!is_constant && !is_either_generic && a.params[i].type != b.params[i].type) return false;
  }
  return a.params[constant].type != b.params[constant].type;
}

// Kernels that share a head share its rules, which are those of the first.
std::string rules_name(const Kernels& kernels, const KernelSignature& kernel) {
  const auto has_same_head = [&](const KernelSignature* other) {
    return head_of(*other, Target::Stream) == head_of(kernel, Target::Stream);
  };
  return fmt::format("Rules{}_{}", std::ranges::find_if(kernels, has_same_head) - kernels.begin(),
                     host_name(kernel.name));
}

Checks checks_of(const Kernels& kernels, const KernelSignature& kernel, const std::string& space,
                 Dialect dialect) {
  if (is_old(dialect)) return {};
  Checks checks(kernel.params.size(), fmt::format("::{}::{}", space, rules_name(kernels, kernel)));
  for (size_t i = 0; i < checks.size(); i++) {
    const auto is_rival = [&](const auto* other) { return is_told_apart_by(i, kernel, *other); };
    if (std::ranges::any_of(kernels, is_rival)) checks[i].clear();
  }
  return checks;
}

std::string declare_all_rules(const Kernels& kernels) {
  std::map<std::string, const KernelSignature*> firsts;
  for (const KernelSignature* kernel : kernels)
    firsts.emplace(rules_name(kernels, *kernel), kernel);
  std::string text;
  for (const auto& [name, kernel] : firsts) text += declare_rules(*kernel, name);
  return text;
}

std::vector<Target> targets_of(const KernelSignature& kernel) {
  if (!kernel.is_reduction) return {Target::Stream};
  return {Target::Stream, Target::Variable, Target::Scalar};
}

std::map<Head, Kernels> by_head(const Kernels& kernels, const std::string& space, Dialect dialect) {
  std::map<Head, Kernels> heads;
  for (const KernelSignature* kernel : kernels) {
    const Checks checks = checks_of(kernels, *kernel, space, dialect);
    for (const Target target : targets_of(*kernel))
      heads[head_of(*kernel, target, checks)].push_back(kernel);
  }
  return heads;
}

// Nothing if some type does not follow from a stream. The C++ compiler must then explain.
std::string explain_wrong_calls(const Kernels& kernels, const std::string& space, Dialect dialect) {
  std::vector<ParameterList> overloads;
  for (const KernelSignature* kernel : kernels) {
    const Checks checks = checks_of(kernels, *kernel, space, dialect);
    for (const Target target : targets_of(*kernel)) {
      std::vector<std::string>& types = overloads.emplace_back().types;
      for (size_t i = 0; i < kernel->params.size(); ++i) {
        const ParamSignature& param = kernel->params[i];
        const size_t source = place_that_gives(*kernel, param.type);
        if (is_generic(*kernel, i) && source == kernel->params.size()) return "";
        const std::string element =
            is_generic(*kernel, i)
                ? fmt::format("typename ::brook::detail::ElementAt<{}, Given_...>::Type", source)
                : host_type(param.type);
        types.push_back(parameter_type(param, i, element, target, checks));
      }
    }
  }
  return declare_refusing_operators(kernels, overloads);
}

// Kernels with one head differ in their subscripts. The first that suits the streams' ranks is
// called, or else the last.
std::string body(const Kernels& kernels, const std::string& use) {
  std::string text;
  for (const KernelSignature* kernel : kernels) {
    std::string test;
    for (size_t i = 0; i < kernel->params.size() && kernel != kernels.back(); ++i) {
      if (const uint32_t rank = kernel->params[i].rank; rank > 0)
        append(test, fmt::format("argument{}_.rank() == {}", i, rank), " && ");
    }
    std::string types;
    for (size_t i = 0; i < kernel->type_params.size(); ++i)
      append(types, fmt::format("FreshetTypeName<Type{}_>::get()", i));
    text += fmt::format(
        "    {}{{\n"
        "      static const ::brook::detail::KernelForm form_(module_, \"{}\", {{{}}});\n"
        "      return {};\n"
        "    }}\n",
        test.empty() ? "" : fmt::format("if ({}) ", test), kernel->entry, types, use);
  }
  return text;
}

// What a scan asks for: the reduction that folds one stream's elements into another's.
std::string declare_foldings(const Kernels& kernels) {
  std::map<Head, const KernelSignature*> reductions;
  for (const KernelSignature* kernel : kernels) {
    if (!kernel->is_reduction) continue;
    KernelSignature streams = *kernel;
    streams.params = {*std::ranges::find(kernel->params, ParamKind::Input, &ParamSignature::kind),
                      *std::ranges::find(kernel->params, ParamKind::Reduce, &ParamSignature::kind)};
    reductions.emplace(head_of(streams, Target::Stream), kernel);
  }
  std::string text;
  for (const auto& [head, kernel] : reductions) {
    text += fmt::format("  {}{} ::brook::detail::Kernel& folding({}) const {{\n{}  }}\n",
                        head.generic, kPrivate, head.parameters,
                        body({kernel}, "(void)argument0_, (void)argument1_, form_.declaration()"));
  }
  return text;
}

std::string declare_type_names(const lang::Translation& translation) {
  std::string text =
      "template <class Type_> struct FreshetTypeName : ::brook::detail::TypeName<Type_> {};\n";
  for (const lang::HostStruct& type : translation.structs) {
    text += fmt::format(
        "template <> struct FreshetTypeName<::{0}> {{\n"
        "  static const char* get() {{ return \"{0}\"; }}\n"
        "}};\n",
        type.name);
  }
  return text;
}

// Those that take only values stay sub-kernels: their names would capture the host's own calls.
std::map<std::string, Kernels> by_name(const lang::Translation& translation) {
  const auto is_stream = [](const ParamSignature& param) {
    return !param.is_plain || param.kind == ParamKind::Reduce;
  };
  std::map<std::string, Kernels> kernels;
  for (const KernelSignature& kernel : translation.generics) {
    if (std::ranges::any_of(kernel.params, is_stream))
      kernels[host_name(kernel.name)].push_back(&kernel);
  }
  return kernels;
}

}  // namespace

std::string declare_generics(const lang::Translation& translation, const std::string& space,
                             Dialect dialect) {
  std::string objects;
  std::string aliases;
  std::string functions;
  for (const auto& [name, kernels] : by_name(translation)) {
    const bool needs_functions = is_function(kernels.front()->name, dialect);
    if (!is_old(dialect)) objects += declare_all_rules(kernels);
    objects += fmt::format("struct Kernel_{} {{\n  ::brook::detail::Module* module_;\n", name);
    for (const auto& [head, alike] : by_head(kernels, space, dialect)) {
      objects +=
          fmt::format("  {}{} void operator()({}) const {{\n{}  }}\n", head.generic, kPrivate,
                      head.parameters, body(alike, fmt::format("form_.call({})", head.arguments)));
      if (!needs_functions) continue;
      functions += fmt::format("{0}inline void {1}({2}) {{ ::{3}::{1}({4}); }}\n", head.generic,
                               name, head.parameters, space, head.arguments);
    }
    objects += explain_wrong_calls(kernels, space, dialect);
    if (needs_functions) functions += declare_refusing_functions(kernels, space);
    objects +=
        fmt::format("{1}}};\nextern const Kernel_{0} {0};\n", name, declare_foldings(kernels));
    if (!needs_functions) aliases += fmt::format("using ::{}::{};\n", space, name);
  }
  if (objects.empty()) return "";
  return fmt::format(
      "#include <brook/detail/generic.h>\n"
      "namespace {} {{\n{}{}namespace freshet_names {{\n{}}}\n}}\n{}",
      space, declare_type_names(translation), objects, aliases, functions);
}

std::string define_generics(const lang::Translation& translation, std::string_view module) {
  std::string text;
  for (const auto& [name, kernels] : by_name(translation))
    text += fmt::format("const Kernel_{0} {0} = {{&{1}}};\n", name, module);
  return text;
}

}  // namespace freshet::tools
