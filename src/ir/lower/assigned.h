#pragma once

#include "lang/tree.h"

namespace freshet::ir::lowering {

// The variables that a statement may assign, whole or in part, each once, in order of appearance.
std::vector<const lang::Variable*> assigned_in(const lang::Stmt& stmt);

}  // namespace freshet::ir::lowering
