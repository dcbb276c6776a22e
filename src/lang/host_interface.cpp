#include "lang/host_interface.h"

#include <fmt/core.h>

namespace freshet::lang {
namespace {

// If the item also declares variables, only the braces go, leaving `struct Cell origin;`.
ByteRange definition_range(TokenSpan item) {
  const size_t open = std::ranges::find(item, "{", &Token::text) - item.begin();
  const size_t end = skip_brackets(item, open);
  const bool has_variables = !item.front().is_any({"typedef", "using"}) && end + 1 < item.size();
  if (has_variables) return {item[open].origin.begin, item[end - 1].origin.end};
  return {item.front().origin.begin, item.back().origin.end};
}

std::string spell_enum(const Type& type) {
  std::string text = type.tag.empty() ? "enum" : fmt::format("enum {}", type.tag);
  if (type.scalar != Scalar::Int) text += fmt::format(" : {}", type.name);
  text += " {";
  for (const auto& [name, value] : type.enumerators) {
    text += type.scalar == Scalar::ULong
                ? fmt::format(" {} = {}u,", name, static_cast<uint64_t>(value))
                : fmt::format(" {} = {},", name, value);
  }
  return text + " }";
}

// Each `#ifndef NAME`, `#define NAME` around an item.
std::vector<std::string> guards_around(TokenSpan item, TokenSpan file) {
  std::vector<std::string_view> guards;
  for (size_t at = 0; at < file.size() && file[at].origin.begin < item.front().origin.begin;) {
    const TokenSpan run = run_at(file, at);
    at += run.size();
    if (!starts_directive(run.front()) || run.size() < 2) continue;
    if (run[1].is("endif") && !guards.empty()) guards.pop_back();
    if (run[1].is_any({"else", "elif"}) && !guards.empty()) guards.back() = {};
    if (!run[1].is_any({"if", "ifdef", "ifndef"})) continue;
    const TokenSpan next = at < file.size() ? run_at(file, at) : TokenSpan();
    const bool defines = (next.size() == 3 || (next.size() == 4 && next[3].is("1"))) &&
                         starts_directive(next[0]) && next[1].is("define");
    const std::string_view name = defines ? next[2].text : "";
    std::string test;
    for (const Token& token : run.subspan(1)) test += token.is_any({"(", ")"}) ? "" : token.text;
    const bool is_guard = defines && (test == fmt::format("ifndef{}", name) ||
                                      test == fmt::format("if!defined{}", name));
    guards.push_back(is_guard ? name : "");
  }
  std::erase(guards, "");
  return {guards.begin(), guards.end()};
}

class StructExporter {
 public:
  StructExporter(const FileScope& file_scope, const Outline& outline,
                 const Preprocessed& preprocessed, Translation& translation)
      : file_scope_(file_scope),
        outline_(outline),
        preprocessed_(preprocessed),
        translation_(translation) {}

  // Lists a struct or an enum of file scope, after those that it contains.
  void require(const Type* type) {
    const Item* item = file_scope_.item_defining(type);
    if (item == nullptr || listed_.contains(type)) return;
    std::vector<std::string> names = file_scope_.aliases_of(type);
    if (type->is_struct()) names.emplace(names.begin(), type->name);
    const bool has_name = !names.empty() && !names.front().starts_with('*');
    if (!has_name && type->tag.empty()) return;
    listed_[type] = has_name ? names.front() : type->tag;
    std::string definition = type->is_struct() ? spell_struct(*type) : spell_enum(*type);
    for (const std::string& name : names) definition += (&name == names.data() ? " " : ", ") + name;
    HostStruct host{listed_[type],
                    fmt::format("{}{};", names.empty() ? "" : "typedef ", definition)};
    if (is_global(host.name)) {
      if (type->is_struct()) host.fields = spell_fields(*type, "::" + host.name);
      host.checks = spell_checks(*type, host.name);
    }

    const auto source = std::ranges::find(preprocessed_.files, item->tokens.front().location.file,
                                          &ReadFile::source);
    // Host code never sees the library's files.
    if (source == preprocessed_.files.end()) return translation_.structs.push_back(std::move(host));
    HostFile& file = translation_.files[source - preprocessed_.files.begin()];
    const StructDefinition place{definition_range(item->tokens),
                                 static_cast<uint32_t>(translation_.structs.size())};
    const auto begin_of = [](const StructDefinition& other) { return other.range.begin; };
    file.structs.insert(std::ranges::upper_bound(file.structs, place.range.begin, {}, begin_of),
                        place);
    host.in_main_file = source == preprocessed_.files.begin();
    host.path = file.path;
    host.guards = guards_around(item->tokens, source->tokens);
    translation_.structs.push_back(std::move(host));
  }

  // One of matrix.br, for which the host has a class with the same operators.
  void require_matrix(const Type* type) {
    const Type* row = type->members.front().type->element;
    const std::string& name = listed_[type] = type->name;
    HostStruct host{name, fmt::format("#include <brook/detail/matrix.h>\n"
                                      "typedef ::brook::detail::Matrix<{}, {}> {};",
                                      numeric_type(row->scalar)->name, row->width, name)};
    host.checks = spell_checks(*type, name);
    translation_.structs.push_back(std::move(host));
  }

 private:
  bool is_global(const std::string& name) const {
    return std::ranges::any_of(std::array{&outline_.names, &outline_.tags}, [&](const auto* table) {
      const auto found = table->find(name);
      return found != table->end() && !found->second.in_namespace;
    });
  }

  std::string spell_checks(const Type& type, const std::string& name) const {
    std::string text = fmt::format("FRESHET_SAME_SIZE({}, {});\n", name, type.size);
    for (const auto& [enumerator, value] : type.enumerators) {
      text += fmt::format("FRESHET_SAME_VALUE({}, {}, {}ull);\n", name, enumerator,
                          static_cast<uint64_t>(value));
    }
    return text + spell_member_checks(type, name, "", 0);
  }

  // A struct that is listed has checks of its own.
  std::string spell_member_checks(const Type& structure, const std::string& name,
                                  const std::string& prefix, uint32_t base) const {
    std::string text;
    for (const Member& member : structure.members) {
      const Type* element = element_of(member.type);
      std::string path = prefix + std::string(member.name);
      const std::string expected =
          element->is_struct()       ? fmt::format("::brook::detail::AnyStruct<{}>", element->size)
          : element->name == "fixed" ? "::fixed"
                                     : std::string(element->name);
      text += fmt::format("FRESHET_SAME_MEMBER({}, {}, {}, {}{});\n", name, path,
                          base + member.offset, expected, spell_lengths(member.type));
      if (!element->is_struct() || listed_.contains(element)) continue;
      for (uint32_t axis = 0; axis < rank_of(member.type); axis++) path += "[0]";
      text += spell_member_checks(*element, name, path + '.', base + member.offset);
    }
    return text;
  }

  std::string spell_struct(const Type& structure) {
    std::string text =
        structure.tag.empty() ? "struct {" : fmt::format("struct {} {{", structure.tag);
    for (const Member& member : structure.members) {
      const Type* element = element_of(member.type);
      require(element);
      const auto listed = listed_.find(element);
      const std::string name = listed != listed_.end() ? listed->second
                               : element->is_struct()  ? spell_struct(*element)
                                                       : std::string(element->name);
      text += fmt::format(" {} {}{};", name, member.name, spell_lengths(member.type));
    }
    return text + " }";
  }

  // Those of a struct that is defined inside it come first.
  std::string spell_fields(const Type& structure, const std::string& name) const {
    std::string inner;
    std::string visits;
    for (const Member& member : structure.members) {
      const Type* element = element_of(member.type);
      if (element->is_struct() && !listed_.contains(element)) {
        inner += spell_fields(
            *element,
            fmt::format("::std::remove_all_extents<decltype({}::{})>::type", name, member.name));
      }
      visits += fmt::format(" field_(\"{0}\", value_.{0});", member.name);
    }
    return fmt::format(
        "{}template <class Field_> void freshet_fields({}& value_, Field_& field_) {{{} }}\n",
        inner, name, visits);
  }

  const FileScope& file_scope_;
  const Outline& outline_;
  const Preprocessed& preprocessed_;
  Translation& translation_;
  std::map<const Type*, std::string> listed_;  // with their names
};

KernelSignature signature_of(const Function& function, StructExporter& structs) {
  KernelSignature kernel{.name = std::string(function.name),
                         .is_reduction = function.is_reduction,
                         .entry = std::string(function.entry)};
  for (const Variable* param : function.params) {
    structs.require(param->element());
    kernel.params.push_back({std::string(param->name), *param->param,
                             std::string(param->element()->name), rank_of(param->type),
                             param->sizes, param->is_iter, param->is_plain});
  }
  structs.require(function.result);
  if (!function.result->is_void()) kernel.result = function.result->name;
  return kernel;
}

// The host deduces every template argument from its streams, and its constants follow.
bool suits_host_templates(const Definition& definition) {
  const std::vector<Variable*>& params = definition.head->params;
  const auto is_deduced = [&](const TemplateArgument& parameter) {
    return std::ranges::any_of(params, [&](const Variable* param) {
      return param->element() == parameter.type && param->param != ParamKind::Constant;
    });
  };
  return definition.head->result->is_void() && !definition.head->has_param(ParamKind::Vout) &&
         std::ranges::all_of(definition.parameters, is_deduced);
}

}  // namespace

void describe_kernels(FileScope& file_scope, const Outline& outline,
                      const Preprocessed& preprocessed, Translation& translation) {
  const std::vector<const Definition*> offered = file_scope.kernels().offered_to_host();
  const auto takes_any_type = [](const Definition* definition) {
    return !definition->parameters.empty() && suits_host_templates(*definition);
  };
  StructExporter structs(file_scope, outline, preprocessed, translation);
  for (const Type* type : file_scope.parse_matrices()) structs.require_matrix(type);
  if (std::ranges::any_of(offered, takes_any_type)) {
    for (const Type* type : file_scope.parse_usable_structs()) structs.require(type);
  }
  for (const Definition* definition : offered) {
    const Function& function = *definition->head;
    const bool is_taken = file_scope.meaning_of(function.name).has_value();
    if (definition->is_overloaded || !definition->parameters.empty()) {
      if (is_taken || !suits_host_templates(*definition)) continue;
      KernelSignature& kernel = translation.generics.emplace_back(signature_of(function, structs));
      for (const TemplateArgument& parameter : definition->parameters)
        kernel.type_params.emplace_back(parameter.type->name);
    } else if (function.result->is_void()) {
      translation.kernels.push_back(signature_of(function, structs));
    } else if (!is_taken && !function.has_param(ParamKind::Vout)) {
      translation.functions.push_back(signature_of(function, structs));
    }
  }
  for (const Function* head : file_scope.parse_prototypes())
    translation.prototypes.push_back(signature_of(*head, structs));
  std::ranges::stable_sort(translation.generics, {}, &KernelSignature::name);
}

}  // namespace freshet::lang
