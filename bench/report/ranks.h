// What ranks cost beside one process, and a model of how they would scale over GPUs.
#pragma once

#include <string>

namespace bench {

// `gpu_backend` is empty if there is no GPU. False if a run fails, or if ranks change a checksum.
bool print_ranks(const std::string& gpu_backend, const std::string& scale);

}  // namespace bench
