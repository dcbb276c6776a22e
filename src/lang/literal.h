// The values of number and character tokens.
#pragma once

#include "lang/scalar.h"
#include "lang/token.h"

namespace freshet::lang {

struct Literal {
  Scalar scalar = Scalar::Int;
  int64_t integer = 0;
  double real = 0;
  bool is_flexible = false;  // a real without a suffix
  std::string_view fault;    // why the token has no value, if it has none
};

Literal read_literal(const Token& token);

// The bytes of a plain string literal; none if it has a prefix or an unknown escape.
std::optional<std::string> read_string(const Token& token);

}  // namespace freshet::lang
