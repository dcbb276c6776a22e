// Mistakes that only running can show, as Check instructions for passes/scatter_guard.h to report.
#pragma once

#include "ir/kernel.h"

namespace freshet::ir::lowering {

// Removes them all if none can fail, as when every subscript is a counter of a constant loop.
void drop_idle_checks(Kernel& kernel);

// Has each element of a reduction pass the Checks of its step (fold_forms.h).
void add_checks_of_step(Kernel& reduction, const Kernel& step);

// For a reduction of one number.
void check_elements_are_not_negative(Kernel& reduction);

}  // namespace freshet::ir::lowering
