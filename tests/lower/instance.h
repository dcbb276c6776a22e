// Runs one instance of a kernel straight from lowering, with no back end and no simplifier.
#pragma once

#include <map>
#include <string>

#include "ir/kernel.h"

namespace freshet::ir {

using Numbers = std::vector<double>;

// The fields of each parameter, by name; those left out are zero. A gather or scatter is one row of
// elements, whatever its rank.
using Arguments = std::map<std::string, Numbers>;

// Verifies the kernel, and returns the arguments as the instance at (3, 5) leaves them.
Arguments run_instance(const Kernel& kernel, Arguments arguments = {});

// Lowers the source's last kernel, runs it and returns its parameter `o`.
Numbers output_of(const std::string& source, Arguments arguments = {});

size_t count(const Kernel& kernel, Op op);

}  // namespace freshet::ir
