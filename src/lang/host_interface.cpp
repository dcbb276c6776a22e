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

class StructExporter {
 public:
  StructExporter(const FileScope& file_scope, const Preprocessed& preprocessed,
                 Translation& translation)
      : file_scope_(file_scope), preprocessed_(preprocessed), translation_(translation) {}

  // Lists a struct of file scope, after those that it contains.
  void require(const Type* type) {
    const Item* item = file_scope_.item_defining(type);
    if (item == nullptr || !listed_.insert(type).second) return;
    std::string definition = fmt::format("typedef {} {}", spell_struct(*type), type->name);
    for (const std::string& alias : file_scope_.aliases_of(type)) definition += ", " + alias;
    definition += ';';

    const Token& first = item->tokens.front();
    const auto source =
        std::ranges::find(preprocessed_.files, first.location.file, &ReadFile::source);
    HostFile& file = translation_.files[source - preprocessed_.files.begin()];
    const StructDefinition place{definition_range(item->tokens),
                                 static_cast<uint32_t>(translation_.structs.size())};
    const auto begin_of = [](const StructDefinition& other) { return other.range.begin; };
    file.structs.insert(std::ranges::upper_bound(file.structs, place.range.begin, {}, begin_of),
                        place);
    translation_.structs.push_back({std::string(type->name), std::move(definition),
                                    source == preprocessed_.files.begin(), file.path});
  }

 private:
  std::string spell_struct(const Type& structure) {
    std::string text =
        structure.tag.empty() ? "struct {" : fmt::format("struct {} {{", structure.tag);
    for (const Member& member : structure.members) {
      const Type* element = element_of(member.type);
      require(element);
      const bool is_inner = element->is_struct() && !listed_.contains(element);
      text +=
          fmt::format(" {} {}{};", is_inner ? spell_struct(*element) : std::string(element->name),
                      member.name, spell_lengths(member.type));
    }
    return text + " }";
  }

  const FileScope& file_scope_;
  const Preprocessed& preprocessed_;
  Translation& translation_;
  std::set<const Type*> listed_;
};

}  // namespace

void describe_kernels(const Module& module, const FileScope& file_scope,
                      const Preprocessed& preprocessed, Translation& translation) {
  StructExporter structs(file_scope, preprocessed, translation);
  for (const Function& function : module.functions) {
    if (!function.is_callable_by_host()) continue;
    KernelSignature kernel{std::string(function.name), function.is_reduction};
    for (const Variable* param : function.params) {
      const Type* element = element_of(param->type);
      structs.require(element);
      kernel.params.push_back({std::string(param->name), *param->param, std::string(element->name),
                               rank_of(param->type), param->sizes});
    }
    translation.kernels.push_back(std::move(kernel));
  }
}

}  // namespace freshet::lang
