#include "backend/cpu/sweep/storage.h"

#include <map>

#include "backend/cpu/abi.h"

namespace freshet::backend::cpu {
namespace {

// Stores must stay behind the Neighbours of instances yet to run, and stay aligned.
void follow(Plane& plane, const Plane& earlier) {
  plane.offset = earlier.offset;
  for (uint32_t axis = 0; axis < kSweepRank; axis++) {
    plane.lag[axis] = earlier.lag[axis] + earlier.padding.before[axis];
  }
  plane.lag[0] = (plane.lag[0] + kCacheLine - 1) / kCacheLine * kCacheLine;
}

}  // namespace

void assign_storage(Pipeline& pipeline) {
  std::vector<size_t> last_uses(pipeline.planes.size());
  for (size_t i = 0; i < pipeline.phases.size(); i++) {
    for (const auto [is_plane, index] : pipeline.phases[i].operands) {
      if (is_plane) last_uses[index] = i;
    }
  }

  // Both by element size.
  std::multimap<uint32_t, const Plane*> dying;
  std::multimap<uint32_t, const Plane*> dead;
  for (size_t i = 0; i < pipeline.phases.size(); i++) {
    for (const auto [is_plane, index] : pipeline.phases[i].operands) {
      if (!is_plane || last_uses[index] != i) continue;
      dying.emplace(pipeline.planes[index].element_size, &pipeline.planes[index]);
    }
    for (const uint32_t made : pipeline.phases[i].made) {
      Plane& plane = pipeline.planes[made];
      if (const auto earlier = dying.extract(plane.element_size)) {
        follow(plane, *earlier.mapped());
      } else if (const auto former = dead.extract(plane.element_size)) {
        plane.offset = former.mapped()->offset;
      } else {
        plane.offset = pipeline.bytes_per_instance;
        pipeline.bytes_per_instance += plane.element_size;
      }
    }
    dead.merge(dying);
  }
}

}  // namespace freshet::backend::cpu
