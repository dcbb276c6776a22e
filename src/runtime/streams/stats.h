#pragma once

#include "freshet/stats.h"

namespace freshet::runtime {

// Of all devices together.
Stats total_stats();

// As JSON, to the file that FRESHET_STATS names.
void write_stats_file();

}  // namespace freshet::runtime
