// How many threads this process should keep busy.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace freshet::backend::host {

// The processors that the affinity mask and the control groups' CPU quotas allow.
uint32_t usable_processors();

// So many processes run on them, and each should keep only its share busy.
void share_processors(uint32_t processes);

// FRESHET_THREADS, or else that share of the usable processors. Throws Error if the setting is not
// a count.
uint32_t thread_count();

// The tightest quota, in processors rounded up, on the way from this process's control groups to
// the root. `membership` is the text of /proc/self/cgroup, and the groups lie under `mount`.
std::optional<uint32_t> processor_quota(std::string_view membership, const std::string& mount);

}  // namespace freshet::backend::host
