#pragma once

#include "lang/token.h"

namespace freshet::lang {

// Text that compiles to these tokens again, with line markers that keep each on its line.
std::string embed(std::span<const TokenSpan> runs, const Sources& sources);

}  // namespace freshet::lang
