// Why a call did not share a launch with one that it depends on.
#pragma once

#include <cstdint>
#include <string_view>

namespace freshet::plan {

enum class Obstacle : uint8_t {
  None,

  // Found with their edge.
  InPlace,      // the value is changed through a domain or a scatter
  Domain,       // one of them uses only part of it
  ElementType,  // they see it as different types
  Reduction,    // it is a reduction's result
  FarGather,    // it is gathered or resized, and not as a stencil

  // Found as clusters form.
  Group,
  Prints,
  Shape,
  FastMath,
  Batched,  // each is small, and has enough company for a batch
  Order,    // other calls come between them

  // Found as a cluster is cut.
  Period,          // a merged kernel holds only so many calls, or whole periods of a loop
  Size,            // too much code, or too many operands
  AfterReduction,  // a reduction ends a launch
  Sharing,         // a reduction, a scatter or an array would spoil a matrix product's tiling
  Unrepeatable,    // a sweep would need to repeat a reduction or a scatter
  SweepDepth,      // the device wants no deeper sweep, or none
};

// A clause about the two calls, for their user.
std::string_view words_for(Obstacle obstacle);

}  // namespace freshet::plan
