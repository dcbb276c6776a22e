// Moves a gang's elements between memory, where they lie one after another, and registers, which
// hold one vector for each field.
#pragma once

#include <optional>

#include "backend/cpu/emit/gang.h"

namespace freshet::backend::cpu {

// One for each field of a layout. A field without a value is left as it is.
using Fields = std::vector<std::optional<Reg>>;

Reg load_field(const Gang& gang, const ir::Layout& layout, uint32_t field, const Reg& first);

// Whether every field has a value.
bool is_complete(const Fields& fields);

// What is left as it is may be rewritten with the same bytes. Complete elements get zeros for
// padding. If `past_cache` is given and true, `first` is as aligned as a gang in a row that starts
// on a cache line.
void store_fields(const Gang& gang, const ir::Layout& layout, const Fields& fields,
                  const Reg& first, const std::optional<Reg>& past_cache = std::nullopt);

// Stores lane by lane, in order and touching nothing else. `place_of` gives a lane's element.
void store_lanes(const Gang& gang, const ir::Layout& layout, const Fields& fields, const Reg& mask,
                 const std::function<Reg(const Reg& lane)>& place_of);

}  // namespace freshet::backend::cpu
