// A map over wide elements. Each thread has one instance, and each 32 threads along a row move
// theirs through a Transposer. Those at a ragged end move their own.
#pragma once

#include "backend/gpu/schedule/thread_frame.h"

namespace freshet::backend::gpu::schedule {

bool has_streams_to_transpose(const Profile& profile, bool is_aligned, const Limits& limits);

// The streams of whose elements much moves. None if an instance cannot safely be repeated.
std::vector<ir::Layout> densely_moved(const ir::Kernel& kernel);

void run_wide_map(ThreadFrame& frame);

}  // namespace freshet::backend::gpu::schedule
