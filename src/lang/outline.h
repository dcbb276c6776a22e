// The top level of a program, divided into items without parsing them. Host code may be any C++,
// so a declaration is parsed only when a kernel uses a name that it declares.
#pragma once

#include <unordered_map>

#include "lang/token.h"

namespace freshet::lang {

struct Item {
  TokenSpan tokens;
  bool is_kernel = false;        // a definition or a prototype
  bool has_body = false;         // of a kernel or a host function
  std::string_view kernel_name;  // of an operator: "operator+"
  bool is_operator = false;

  bool is_prototype() const { return !has_body && tokens.back().is(";"); }
  bool is_generic() const { return tokens.front().is("template"); }
};

enum class Meaning : uint8_t { Type, Constant, Variable, HostFunction };

struct Declared {
  Meaning meaning;
  uint32_t item;
  bool in_namespace;
  bool has_namesake = false;  // a type or a constant, and one of the two is in a namespace
};

struct Outline {
  std::vector<Item> items;
  std::unordered_map<std::string_view, Declared> names;  // all but kernels
  std::unordered_map<std::string_view, Declared> tags;   // of structs and enums
  bool has_kernel_in_namespace = false;
};

Outline outline_of(TokenSpan tokens);

// The kernel that starts at `at`, if one does.
std::optional<Item> kernel_at(TokenSpan tokens, size_t at);

// Words such as `static` and `const`, which may stand beside a type without being one.
bool is_qualifier(const Token& token);
// `alignas` or `__attribute__`.
bool is_attribute(const Token& token);
// `int`, `unsigned`, `float4` and the like.
bool is_builtin_type_word(const Token& token);

}  // namespace freshet::lang
