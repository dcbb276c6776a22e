// Finds `float a<h, w>` in host code, which is otherwise not parsed.
//
// C++ never has a type, a name, `<`, and later `>` before `;`, `,` or `)`, at the start of a
// statement or parameter. So templates and comparisons are never mistaken for streams.
#pragma once

#include "lang/report.h"
#include "lang/token.h"

namespace freshet::lang {

// `tokens` are as written, and hold no directives and no kernels.
std::vector<StreamDeclaration> find_streams(TokenSpan tokens, Reporter& reporter);

}  // namespace freshet::lang
