#include "lang/file_scope.h"

#include <fmt/core.h>

#include "lang/parser.h"

namespace freshet::lang {

void FileScope::parse_kernels() {
  // Every head comes before any body, so that a kernel can call a later one.
  std::deque<Parser> parsers;
  for (uint32_t index = 0; index < outline_.items.size(); ++index) {
    const Item& item = outline_.items[index];
    if (!item.is_kernel && item.has_body) check_host_function(item.tokens);
    if (!item.is_kernel) continue;
    if (!item.has_body && item.tokens.back().is(";")) {
      prototypes_.insert(item.kernel_name);
      continue;
    }
    used_items_.insert(index);
    Function& function = module_.functions.emplace_back(
        Function{item.kernel_name, item.tokens.front().location, error_type()});
    parsers.emplace_back(item, *this, &function).parse_kernel_head();
    if (!kernels_.emplace(function.name, &function).second) {
      reporter_.report("redefinition", function.location,
                       fmt::format("there is already a kernel named '{}'", function.name),
                       "kernels cannot be overloaded; give each its own name");
    }
  }
  for (Parser& parser : parsers) parser.parse_kernel_body();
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

const Function* FileScope::find_kernel(std::string_view name) const {
  const auto found = kernels_.find(name);
  return found == kernels_.end() ? nullptr : found->second;
}

std::vector<std::string_view> FileScope::names() const {
  std::vector<std::string_view> names;
  for (const auto& [name, function] : kernels_) names.push_back(name);
  for (const auto& [tag, declared] : outline_.tags) names.push_back(tag);
  for (const auto& [name, declared] : outline_.names) {
    if (declared.meaning == Meaning::Type || declared.meaning == Meaning::Constant)
      names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> FileScope::aliases_of(const Type* structure) const {
  std::vector<std::string> aliases;
  for (const auto& [name, symbol] : scope_.names) {
    if (symbol.type != structure || name == structure->name) continue;
    aliases.push_back(std::string(symbol.pointer_depth, '*').append(name));
  }
  std::ranges::sort(aliases);
  return aliases;
}

const Item* FileScope::item_defining(const Type* structure) const {
  const auto found = struct_items_.find(structure);
  return found == struct_items_.end() ? nullptr : found->second;
}

}  // namespace freshet::lang
