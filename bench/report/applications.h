// Whole applications beside the best of plain CUDA, JAX and PyTorch.
#pragma once

#include <string>
#include <vector>

namespace bench {

std::vector<std::string> application_rows();

// False if one fails, or if its checksum is not its rivals'.
bool print_applications(const std::vector<std::string>& names, const std::string& backend,
                        const std::string& scale);

}  // namespace bench
