// The names at file scope. Each declaration is parsed when a kernel first needs it, so order does
// not matter and the rest of the host code is never looked at.
#pragma once

#include <set>

#include "lang/outline.h"
#include "lang/report.h"
#include "lang/tree.h"

namespace freshet::lang {

// Either a variable or a type.
struct Symbol {
  Variable* variable = nullptr;
  const Type* type = nullptr;
  uint32_t pointer_depth = 0;  // of a typedef that only the host can use
};

struct Scope {
  std::unordered_map<std::string_view, Symbol> names;
  std::unordered_map<std::string_view, const Type*> tags;
};

class FileScope {
 public:
  FileScope(const Outline& outline, Module& module, Reporter& reporter)
      : outline_(outline), module_(module), reporter_(reporter) {}

  // Parses every kernel into the module.
  void parse_kernels();

  // What the outline says a name is, without parsing anything.
  std::optional<Meaning> meaning_of(std::string_view name) const;
  // Null unless the name is a type or a constant.
  const Symbol* find(std::string_view name);
  const Type* find_tag(std::string_view tag);
  const Function* find_kernel(std::string_view name) const;
  bool has_prototype(std::string_view name) const { return prototypes_.contains(name); }
  std::vector<std::string_view> names() const;

  // The items that were parsed, by index.
  const std::set<uint32_t>& used_items() const { return used_items_; }
  // The item at whose top level a struct is defined, if there is one.
  const Item* item_defining(const Type* structure) const;
  // Other typedefs of a struct that were parsed, as declarators in order: "*CellPointer".
  std::vector<std::string> aliases_of(const Type* structure) const;

 private:
  friend class Parser;

  void check_host_function(TokenSpan tokens);
  bool parse_item(std::string_view name, const Declared& declared);

  const Outline& outline_;
  Module& module_;
  Reporter& reporter_;
  Scope scope_;
  std::unordered_map<std::string_view, const Function*> kernels_;
  std::set<std::string_view> prototypes_;
  std::set<std::string_view> ambiguous_names_;  // each is reported once
  std::set<uint32_t> used_items_;
  std::set<uint32_t> broken_items_;
  std::unordered_map<const Type*, const Item*> struct_items_;
  uint32_t nesting_ = 0;  // of all the parsers at work
};

}  // namespace freshet::lang
