// Cures for a name that means nothing, from what the language and its library have.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace freshet::lang {

// "add #include <freshet/std/random.br>", if a file of the library declares the name.
std::string suggest_include(std::string_view name);

// Like `suggest`, but only for a slip of the fingers. Names of functions lie close together, and
// `erfi` is no misspelling of `erf`.
std::string suggest_function(std::string_view name, std::span<const std::string_view> functions);

}  // namespace freshet::lang
