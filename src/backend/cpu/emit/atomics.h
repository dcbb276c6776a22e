// Atomic operations, which a gang's lanes carry out in order.
#pragma once

#include "backend/cpu/emit/tables.h"

namespace freshet::backend::cpu {

// Who else may touch the memory meanwhile. A group's own arrays need no locked instructions.
enum class Rivals : uint8_t { None, OtherThreads };
// In the `bits` of a ScatterAtomic, above its kind: the scatter is a line of this thread's own, and
// its index has 32 bits.
inline constexpr uint64_t kHasNoRivals = 1 << 8;

// Applies an ArrayAtomic or ScatterAtomic with these values to the selected elements, in the lanes
// of the mask. Returns the old values if the instruction has a result.
std::optional<Reg> emit_atomic(const Gang& gang, const ir::Instr& instr, const Selection& selection,
                               const std::vector<Reg>& values, const Reg& mask, Rivals rivals);

}  // namespace freshet::backend::cpu
