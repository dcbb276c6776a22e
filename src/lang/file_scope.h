// The names at file scope. Each declaration is parsed when a kernel first needs it, so order does
// not matter and the rest of the host code is never looked at.
#pragma once

#include <functional>
#include <set>

#include "lang/kernel_table.h"
#include "lang/outline.h"
#include "lang/report.h"
#include "lang/tree.h"

namespace freshet::lang {

// A variable, a type, or the kernels that a template's parameter stands for.
struct Symbol {
  Variable* variable = nullptr;
  const Type* type = nullptr;
  uint32_t pointer_depth = 0;  // of a typedef that only the host can use
  Overloads* kernels = nullptr;
};

struct Scope {
  std::unordered_map<std::string_view, Symbol> names;
  std::unordered_map<std::string_view, const Type*> tags;
};

class FileScope {
 public:
  FileScope(const Outline& outline, Module& module, Reporter& reporter)
      : outline_(outline),
        module_(module),
        reporter_(reporter),
        kernels_(*this, module, reporter) {}

  // Parses the program's kernels, and what they use, into the module.
  void parse_kernels(bool keeps_assertions);
  // Parses every struct that a kernel could use, and returns them. Headers with host functions are
  // left alone: they may not bear being included early.
  std::vector<const Type*> parse_usable_structs();
  // The types of matrix.br, if it is included.
  std::vector<const Type*> parse_matrices();
  // Parses the heads of kernels that are declared but not defined.
  std::vector<const Function*> parse_prototypes();
  KernelTable& kernels() { return kernels_; }
  const KernelTable& kernels() const { return kernels_; }

  // What the outline says a name is, without parsing anything.
  std::optional<Meaning> meaning_of(std::string_view name) const;
  // Null unless the name is a type or a constant.
  const Symbol* find(std::string_view name);
  const Type* find_tag(std::string_view tag);
  std::vector<std::string_view> names(Meaning meaning) const;

  // The items that were parsed, in order.
  std::set<const Item*> used_items() const;
  // The item at whose top level a struct or an enum is defined, if there is one.
  const Item* item_defining(const Type* type) const;
  // Other typedefs of a struct or an enum that were parsed, as declarators in order:
  // "*CellPointer".
  std::vector<std::string> aliases_of(const Type* structure) const;

 private:
  friend class Parser;

  void check_host_function(TokenSpan tokens);
  bool succeeds_apart(const std::function<bool(FileScope&)>& parse) const;
  bool parse_item(std::string_view name, const Declared& declared);

  const Outline& outline_;
  Module& module_;
  Reporter& reporter_;
  Scope scope_;
  KernelTable kernels_;
  bool keeps_assertions_ = true;
  std::set<std::string_view> ambiguous_names_;  // each is reported once
  std::set<uint32_t> used_items_;
  std::set<uint32_t> broken_items_;
  std::unordered_map<const Type*, const Item*> defining_items_;
  std::unordered_map<const Type*, std::set<std::string>> aliases_;
  uint32_t nesting_ = 0;  // of all the parsers at work
};

}  // namespace freshet::lang
