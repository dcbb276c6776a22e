#include "lang/file_scope.h"

#include <fmt/core.h>

#include "lang/library.h"
#include "lang/parser.h"

namespace freshet::lang {

void FileScope::parse_kernels(bool keeps_assertions) {
  keeps_assertions_ = keeps_assertions;
  for (const Item& item : outline_.items) {
    if (item.is_kernel) kernels_.add(item);
    if (!item.is_kernel && item.has_body) check_host_function(item.tokens);
  }
  kernels_.parse_program();
}

// Tries in a scope of its own what no kernel needs, and what may therefore hold anything.
bool FileScope::succeeds_apart(const std::function<bool(FileScope&)>& parse) const {
  Module module;
  Reporter reporter(module_.sources);
  try {
    FileScope trial(outline_, module, reporter);
    return parse(trial) && reporter.error_count() == 0;
  } catch (const Abandoned&) {
    return false;
  }
}

std::vector<const Function*> FileScope::parse_prototypes() {
  std::vector<const Function*> heads;
  std::set<std::string_view> names;
  for (const Item& item : outline_.items) {
    if (!item.is_kernel || item.is_generic() || kernels_.has_own(item.kernel_name) ||
        !item.is_prototype() || !names.insert(item.kernel_name).second)
      continue;
    const auto parse = [&](FileScope& scope) {
      Function& head = scope.module_.patterns.emplace_back(
          Function{.name = item.kernel_name, .result = error_type(), .entry = item.kernel_name});
      Parser(item, scope, &head).parse_kernel_head();
      return head.result->is_void();
    };
    if (succeeds_apart(parse) && parse(*this)) heads.push_back(&module_.patterns.back());
  }
  return heads;
}

std::vector<const Type*> FileScope::parse_matrices() {
  std::map<uint32_t, std::string_view> tags;  // by item
  for (const auto& [tag, declared] : outline_.tags) {
    const Location location = outline_.items[declared.item].tokens.front().location;
    if (module_.sources.position(location).path == library_path("matrix.br"))
      tags[declared.item] = tag;
  }
  std::vector<const Type*> matrices;
  for (const auto& [item, tag] : tags) matrices.push_back(find_tag(tag));
  return matrices;
}

std::vector<const Type*> FileScope::parse_usable_structs() {
  std::set<uint32_t> headers_with_code;
  for (const Item& item : outline_.items) {
    const uint32_t file = item.tokens.front().location.file;
    if (item.has_body && !item.is_kernel && file != 0) headers_with_code.insert(file);
  }
  std::map<std::pair<uint32_t, std::string_view>, bool> names;  // whether each is a tag
  for (const auto* table : {&outline_.tags, &outline_.names}) {
    for (const auto& [name, declared] : *table) {
      const Location location = outline_.items[declared.item].tokens.front().location;
      if (declared.meaning == Meaning::Type && !declared.in_namespace &&
          !headers_with_code.contains(location.file) && !is_in_library(module_.sources, location))
        names[{declared.item, name}] = table == &outline_.tags;
    }
  }
  std::vector<const Type*> structs;
  for (const auto& [key, is_tag] : names) {
    const auto parse = [name = key.second, tagged = is_tag](FileScope& scope) -> const Type* {
      if (tagged) return scope.find_tag(name);
      const Symbol* symbol = scope.find(name);
      return symbol == nullptr ? nullptr : symbol->type;
    };
    const auto is_struct = [&](FileScope& scope) {
      const Type* type = parse(scope);
      return type != nullptr && type->is_struct();
    };
    if (succeeds_apart(is_struct)) structs.push_back(parse(*this));
  }
  return structs;
}

// A parameter such as `out float a<>` shows that the function was meant to be a kernel.
void FileScope::check_host_function(TokenSpan tokens) {
  for (size_t at = 1; at + 4 < tokens.size() && !tokens[at].is("{"); ++at) {
    const bool is_result = tokens[at - 1].is_any({"(", ","}) &&
                           tokens[at].is_any({"out", "reduce"}) && tokens[at + 1].is_word() &&
                           tokens[at + 2].is_word() && tokens[at + 3].is_any({"<", "["});
    if (!is_result) continue;
    reporter_.report("missing-kernel", tokens.front().location,
                     fmt::format("only a kernel can have the '{}' parameter '{}'", tokens[at].text,
                                 tokens[at + 2].text),
                     "start the definition with 'kernel', or 'reduce' for a reduction");
    return;
  }
}

// Returns whether the item is sound, so far as is known.
bool FileScope::parse_item(std::string_view name, const Declared& declared) {
  const uint32_t index = declared.item;
  // A global name is the right one for every kernel that is itself global.
  if (declared.has_namesake && (declared.in_namespace || outline_.has_kernel_in_namespace) &&
      ambiguous_names_.insert(name).second) {
    reporter_.report("redefinition", outline_.items[index].tokens.front().location,
                     fmt::format("'{}' is also declared in another namespace", name),
                     "kernels ignore namespaces, so rename one of the two");
  }
  if (used_items_.insert(index).second &&
      !Parser(outline_.items[index], *this, nullptr).parse_file_declaration()) {
    broken_items_.insert(index);
  }
  return !broken_items_.contains(index);
}

std::optional<Meaning> FileScope::meaning_of(std::string_view name) const {
  const auto found = outline_.names.find(name);
  return found == outline_.names.end() ? std::nullopt : std::optional(found->second.meaning);
}

const Symbol* FileScope::find(std::string_view name) {
  const std::optional<Meaning> meaning = meaning_of(name);
  if (meaning != Meaning::Type && meaning != Meaning::Constant) return nullptr;
  if (!parse_item(name, outline_.names.at(name)) && !scope_.names.contains(name)) {
    scope_.names[name] =
        meaning == Meaning::Type
            ? Symbol{.type = error_type()}
            : Symbol{&module_.variables.emplace_back(Variable{name, error_type()})};
  }
  const auto found = scope_.names.find(name);
  return found == scope_.names.end() ? nullptr : &found->second;
}

const Type* FileScope::find_tag(std::string_view tag) {
  const auto declared = outline_.tags.find(tag);
  if (declared == outline_.tags.end()) return nullptr;
  if (!parse_item(tag, declared->second)) return error_type();
  const auto found = scope_.tags.find(tag);
  return found == scope_.tags.end() ? nullptr : found->second;
}

std::vector<std::string_view> FileScope::names(Meaning meaning) const {
  std::vector<std::string_view> names;
  for (const auto* table : {&outline_.tags, &outline_.names}) {
    for (const auto& [name, declared] : *table) {
      if (declared.meaning == meaning) names.push_back(name);
    }
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> FileScope::aliases_of(const Type* structure) const {
  const auto found = aliases_.find(structure);
  if (found == aliases_.end()) return {};
  return {found->second.begin(), found->second.end()};
}

std::set<const Item*> FileScope::used_items() const {
  std::set<const Item*> items = kernels_.used_items();
  for (const uint32_t index : used_items_) items.insert(&outline_.items[index]);
  return items;
}

const Item* FileScope::item_defining(const Type* type) const {
  const auto found = defining_items_.find(type);
  return found == defining_items_.end() ? nullptr : found->second;
}

}  // namespace freshet::lang
