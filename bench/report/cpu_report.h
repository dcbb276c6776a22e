// The tables that only the cpu back end has. Each prints the rows that are wanted, and returns
// whether all their runs succeeded.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace bench {

using Wanted = std::function<bool(const std::string& row)>;

// The rows of the first two tables.
std::vector<std::string> cpu_rows();

// Against ISPC and against plain C++.
bool print_cpu_rivals(const Wanted& is_wanted, const std::string& scale);
// What has a time limit: a small call, and starting up.
bool print_cpu_limits(const Wanted& is_wanted);
// FRESHET_PLAN=auto against off for these workloads, from an empty kernel cache.
bool print_cpu_plans(const std::vector<std::string>& workloads, const std::string& scale);

}  // namespace bench
