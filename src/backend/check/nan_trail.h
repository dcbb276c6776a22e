// Interprets a call, and follows a NaN or an infinity that it stores back to where that arose.
//
// One that is made and then discarded, as in `q = a / b; if (b == 0) q = 0;`, leaves no trail.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "ir/non_finite.h"
#include "ir/usage.h"
#include "plan/launch.h"

namespace freshet::backend::check {

struct NanTrail {
  bool is_made = false;  // or else the instance was given it
  ir::NonFinite kind = 0;
  std::string cause;  // "sqrt(-1) = nan", or what was given: "a[3] = nan"
  ir::Location location;
  plan::Extents instance = {};
  std::string operands;     // "scale = 2, a = -1"
  std::string destination;  // a parameter's name
};

struct NanInquiry {
  std::shared_ptr<const ir::Kernel> kernel;
  plan::Step step;                   // in the host's memory
  std::span<const ir::Usage> usage;  // by operand
  ir::NonFinite sought;
  // Elements of its outputs or its target that are known to go wrong. Only their instances run,
  // unless the kernel has a scatter or a group size.
  std::span<const plan::Extents> suspects;
};

// The first that was made, or failing that the first that was passed on.
std::optional<NanTrail> follow_nans(const NanInquiry& inquiry);

// "0.5", or "{1, 2.5}".
std::string spell_element(const ir::Reals& reals, const std::byte* element);

}  // namespace freshet::backend::check
