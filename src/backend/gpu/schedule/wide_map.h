// A map over wide elements. Each thread has one instance, and each 32 threads along a row move
// theirs through a Transposer. Those at a ragged end move their own.
#pragma once

#include "backend/gpu/schedule/frame.h"

namespace freshet::backend::gpu::schedule {

bool has_streams_to_transpose(const Profile& profile, bool is_aligned, const Limits& limits);

// Those that every instance moves much of, if none is updated only here and there.
std::vector<ir::Layout> densely_moved(const ir::Kernel& kernel);

void run_wide_map(Frame& frame);

}  // namespace freshet::backend::gpu::schedule
