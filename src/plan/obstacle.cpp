#include "plan/obstacle.h"

namespace freshet::plan {

std::string_view words_for(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::None: break;
    case Obstacle::InPlace:
      return "a stream that they share is changed through a scatter or a small domain";
    case Obstacle::Domain: return "one of them uses only a domain of the stream between them";
    case Obstacle::ElementType: return "they give the stream between them different types";
    case Obstacle::Reduction: return "a reduction's result is not ready until all of it has run";
    case Obstacle::FarGather:
      return "the stream between them is gathered or resized, and neither as a stencil nor so that "
             "recomputing it would pay";
    case Obstacle::Group: return "a kernel with a group size always runs alone";
    case Obstacle::Prints: return "a kernel with printf or assert always runs alone";
    case Obstacle::Shape: return "their shapes differ";
    case Obstacle::FastMath: return "only one of them was built with --fast-math";
    case Obstacle::Batched: return "they are small, and were batched with other calls instead";
    case Obstacle::Order: return "a call that could not join them had to run between them";
    case Obstacle::Period: return "the chain is cut there, so that a few merged kernels recur";
    case Obstacle::Size: return "one kernel would have too much code or too many streams";
    case Obstacle::AfterReduction: return "a reduction came between them, and it ends a launch";
    case Obstacle::Sharing:
      return "a reduction, a scatter or a local array would undo the tiling of a gathering loop";
    case Obstacle::Unrepeatable:
      return "a sweep runs some instances twice, which this reduction or partial write cannot bear";
    case Obstacle::SweepDepth: return "on this device a deeper sweep would not pay";
  }
  return "the planner kept them apart";
}

}  // namespace freshet::plan
