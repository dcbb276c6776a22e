// What the NaN finder knows of each routine.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/routine.h"
#include "ir/non_finite.h"

namespace freshet::runtime::nan {

struct Anatomy {
  // `shapes` are those of one call's operands.
  Anatomy(const graph::Routine& routine, std::span<const ir::Shape> shapes, bool is_interpreted);

  ir::NonFinite non_finite_in_scalars(const std::byte* block) const;

  std::string name;
  std::vector<ir::Reals> ports;
  std::vector<std::string> port_names;
  std::vector<std::pair<uint32_t, ir::Reals>> scalars;  // by their offsets in the block
  // Stands in for a guarded routine, whose failures have been reported once.
  std::optional<graph::Routine> unwatched;
};

}  // namespace freshet::runtime::nan
