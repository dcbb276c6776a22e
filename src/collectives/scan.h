#pragma once

#include "collectives/job.h"

namespace freshet::collectives {

// The sum of all earlier elements, for each of some unsigned words.
stream sum_earlier(Job& job, const stream& words);

}  // namespace freshet::collectives
