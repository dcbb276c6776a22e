// A loop that walks down the columns of a table, as in `b[k][x]`, takes one cache line from each of
// its rows. Those lie a page or more apart and often compete for a few cache sets. So a strip of
// such a table is first copied to a panel, which stays in the cache for all the rows that need it.
#pragma once

#include <functional>

#include "backend/cpu/team.h"

namespace freshet::backend::cpu {

inline constexpr uint64_t kLeastPanelRows = 24;  // of the space
inline constexpr uint64_t kMaxPanelBytes = 16 << 20;

// The columns from `x` on, in panels whose rows have room for so many.
struct Strip {
  uint64_t x;
  uint64_t width;
  uint64_t room;
};

// `fill` makes a strip's panels, which take `column_bytes` for each column, and shows the runner
// them.
void run_in_strips(const Executable& executable, const plan::Step& step, const Team& team,
                   const Resources& resources, uint64_t column_bytes,
                   const std::function<void(Runner&, const Strip&)>& fill);

// Whether the step has such tables, and enough rows to repay copying them.
bool gains_from_panels(const Blueprint& blueprint, const plan::Step& step);

void run_with_panels(const Executable& executable, const plan::Step& step, const Team& team,
                     const Resources& resources);

// A transpose (jamming.h) goes down strips too, and so along the rows of its table.
bool is_turned(const Blueprint& blueprint, const plan::Step& step);
void run_turned(const Executable& executable, const plan::Step& step, const Team& team,
                Traffic traffic);

}  // namespace freshet::backend::cpu
