#pragma once

#include "collectives/expander.h"

namespace freshet::collectives {

// The sum of the words before each one.
Line sum_earlier(Expander& expander, const Line& words);

}  // namespace freshet::collectives
