// The diagnostics that need a kernel's IR, and so come after the front end's.
#pragma once

#include "lang/translate.h"

namespace freshet::ir {

// Adds them to a translation that has no errors yet. A generic kernel's come when it is lowered.
void review(lang::Translation& translation);

}  // namespace freshet::ir
