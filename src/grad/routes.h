// How the adjoint of each gather of one call gets back to the element that it read.
#pragma once

#include "grad/pieces.h"
#include "grad/variation.h"
#include "ir/analysis/accesses.h"

namespace freshet::grad {

struct Route {
  enum class Kind : uint8_t {
    None,       // it does not vary
    Own,        // it is the instance's own element
    Temporary,  // through which the element gathers it (transposed.h)
    Atomic,     // its index is computed
  };
  // Data may choose among a few neighbours. Along each axis with a choice, the gather is this one
  // if its index is so far from the position.
  struct Choice {
    std::array<std::optional<int64_t>, ir::kMaxRank> steps;
    std::vector<Piece> pieces;
  };

  Kind kind = Kind::None;
  std::vector<Choice> choices;
  bool is_flat = false;  // the maps take a line as rows
  uint32_t temporary = 0;
  bool stays_inside = false;  // of an Atomic: no subscript is clamped
};

struct Routes {
  Code* code;                         // with its short loops unrolled, if they gather what varies
  std::vector<Route> gathers;         // in the order of `walk`
  std::vector<uint32_t> temporaries;  // for each, the slot that it serves
  // If an Atomic is only known to stay inside when the space, a line, is taken as these rows.
  std::optional<ir::Shape> rows;
};

// They hold for any call with these extents that agrees on the scalars in `rests_on`.
Routes find_routes(Code& code, std::span<const Varies> given, const ir::Shape& space,
                   const ir::CallFacts& call, ir::ScalarSet& rests_on);

}  // namespace freshet::grad
