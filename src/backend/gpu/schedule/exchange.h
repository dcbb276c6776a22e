// Passes values between the threads of a group. Every thread of the group must take part.
#pragma once

#include "backend/gpu/schedule/assembler.h"
#include "backend/gpu/schedule/limits.h"

namespace freshet::backend::gpu::schedule {

inline constexpr uint32_t kWarpSize = 32;

// The U32 `word` of the thread with this id.
ir::Value fetch_by_memory(Assembler& assembler, ir::Value word, ir::Value thread);

// A bit for each thread of one warp, from `start` up to `end`, in which the condition holds.
ir::Value ballot_by_memory(Assembler& assembler, ir::Value condition, ir::Value start,
                           ir::Value end);

// Each returns the values of the thread whose id is ours xor `mask`, a U32.

// Needs a mask below the device's shuffle width.
ir::Values exchange_by_shuffle(Assembler& assembler, const ir::Values& values, ir::Value mask);

ir::Values exchange_by_memory(Assembler& assembler, const ir::Values& values, ir::Value mask,
                              const Limits& limits);

// The same by a loop, for two Private arrays of U32: `to` gets what that thread has in `from`.
void exchange_array_by_memory(Assembler& assembler, uint32_t from, uint32_t to, ir::Value mask,
                              const Limits& limits);

}  // namespace freshet::backend::gpu::schedule
