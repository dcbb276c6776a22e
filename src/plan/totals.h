// Totals: reductions of a large space to one element. Several may share a launch, with any maps.
//
//   v1 = sum(v0)
//   v2 = square(v0)     ->     v1, v3 = [sum square sum](v0)
//   v3 = sum(v2)
#pragma once

#include <span>

#include "plan/draft.h"

namespace freshet::plan {

bool is_total(const Draft& draft, const Call& call);

// How many of the first calls one launch can hold, as far as their reductions go.
size_t length_with_reductions(const Draft& draft, std::span<const uint32_t> calls);

}  // namespace freshet::plan
