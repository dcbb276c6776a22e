// Kernels that share a name or take template arguments, and how well each suits a call.
#pragma once

#include "lang/outline.h"
#include "lang/tree.h"

namespace freshet::lang {

struct Overloads;

// Exactly one member is set. As placeholders, they are a placeholder type, a value of 0 and kernels
// with no definitions.
struct TemplateArgument {
  const Type* type = nullptr;
  std::optional<int64_t> value;
  Overloads* kernels = nullptr;

  auto operator<=>(const TemplateArgument&) const = default;
};

using TemplateArguments = std::vector<TemplateArgument>;

// A kernel as it was written.
struct Definition {
  const Item* item;
  bool is_library = false;
  bool is_overloaded = false;
  Function* head = nullptr;      // null until it is needed; a pattern if the kernel is generic
  TemplateArguments parameters;  // the pattern's placeholders
  std::map<TemplateArguments, Function*> instances;
};

struct Overloads {
  std::string_view name;
  std::deque<Definition> definitions;
  Overloads* hidden = nullptr;  // the library's of this name, if these are the program's
};

struct Match {
  Definition* definition;
  TemplateArguments arguments;
  uint32_t cost;  // of the conversions; a generic kernel loses a tie

  // A type in the definition's head, with its argument in place of a placeholder.
  const Type* given_for(const Type* type) const;
};

// None if the call does not suit the kernel. The template arguments that follow those `given` are
// deduced.
std::optional<Match> match(Definition& definition, const TemplateArguments& given,
                           std::span<Expr* const> arguments);

// Whether each argument is a type, a value or a kernel, as its parameter is.
bool are_of_kinds(const TemplateArguments& arguments, const TemplateArguments& parameters);

// Whether no call could tell the two apart.
bool are_alike(const Definition& a, const Definition& b);

// "f(float, int[][])"
std::string spell(const Function& function);
// "<float, 4>"
std::string spell(const TemplateArguments& arguments);

}  // namespace freshet::lang
