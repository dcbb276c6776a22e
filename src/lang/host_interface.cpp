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

class StructExporter {
 public:
  StructExporter(const FileScope& file_scope, const Preprocessed& preprocessed,
                 Translation& translation)
      : file_scope_(file_scope), preprocessed_(preprocessed), translation_(translation) {}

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
    if (type->is_struct()) host.fields = spell_fields(*type, "::" + host.name);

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
    translation_.structs.push_back(std::move(host));
  }

 private:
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

void describe_kernels(FileScope& file_scope, const Preprocessed& preprocessed,
                      Translation& translation) {
  const std::vector<const Definition*> offered = file_scope.kernels().offered_to_host();
  const auto takes_any_type = [](const Definition* definition) {
    return !definition->parameters.empty() && suits_host_templates(*definition);
  };
  StructExporter structs(file_scope, preprocessed, translation);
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
