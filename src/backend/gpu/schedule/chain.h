// A chain: one group runs the steps of a table in order, with a barrier after each.
#pragma once

#include <functional>

#include "backend/gpu/schedule/assembler.h"
#include "backend/gpu/schedule/limits.h"
#include "plan/group.h"

namespace freshet::backend::gpu::schedule {

// The fields of the descriptor at hand.
using ReadDescriptor = std::function<ir::Values(const ir::Layout&)>;

// The most that one launch can take.
uint32_t steps_in_chain(uint32_t descriptor_bytes);

// Calls `run_step` for the code of one step. Geometry::tiles is their number. The table, which may
// be across a bus, is first brought into shared memory all at once.
void walk_chain(Assembler& assembler, uint32_t table, uint32_t descriptor_bytes,
                const std::function<void(const ReadDescriptor&)>& run_step);

// As Device::estimate.
double link_seconds(const plan::Group& group, const Limits& limits);

}  // namespace freshet::backend::gpu::schedule
