#include "plan/hazards.h"

#include <algorithm>
#include <utility>

namespace freshet::plan {
namespace {

constexpr size_t kChunk = 64;
constexpr size_t kMaxProbes = 2048;
constexpr size_t kMaxPredecessors = 32;
constexpr Box kEverything{.shape = {{UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX}}};

void enclose(Box& bounds, const Box& box) {
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
    const uint32_t end = std::max(bounds.end(axis), box.end(axis));
    bounds.origin[axis] = std::min(bounds.origin[axis], box.origin[axis]);
    bounds.shape.extents[axis] = end - bounds.origin[axis];
  }
}

}  // namespace

void Hazards::clear() {
  uses_.clear();
  chunk_bounds_.clear();
  covered_ = 0;
  has_writes_ = false;
  barrier_ = kNone;
}

void Hazards::add(uint32_t call, const Box* box, bool writes, std::vector<uint32_t>& predecessors) {
  if (barrier_ != kNone) predecessors.push_back(barrier_);
  const Use use{box != nullptr ? *box : kEverything, call, writes};
  if (!search(use, predecessors)) {
    for (const Use& earlier : uses_) {
      if (earlier.call != kNone) predecessors.push_back(earlier.call);
    }
    clear();
    barrier_ = call;
    return;
  }
  if (covered_ > uses_.size() / 2) {
    std::erase_if(uses_, [](const Use& earlier) { return earlier.call == kNone; });
    chunk_bounds_.clear();
    covered_ = 0;
    for (const Use& earlier : std::exchange(uses_, {})) remember(earlier);
  }
  remember(use);
}

// False if it gave up.
bool Hazards::search(const Use& use, std::vector<uint32_t>& predecessors) {
  if (uses_.empty() || !(use.writes || has_writes_) || !bounds_.overlaps(use.box)) return true;
  const size_t most = predecessors.size() + kMaxPredecessors;
  size_t probes = chunk_bounds_.size();
  for (size_t chunk = 0; chunk < chunk_bounds_.size(); chunk++) {
    if (!chunk_bounds_[chunk].overlaps(use.box)) continue;
    for (size_t i = chunk * kChunk; i < std::min(uses_.size(), (chunk + 1) * kChunk); i++) {
      Use& earlier = uses_[i];
      if (earlier.call == kNone || !(use.writes || earlier.writes)) continue;
      if (!earlier.box.overlaps(use.box)) continue;
      predecessors.push_back(earlier.call);
      if (use.writes && use.box.covers(earlier.box)) {
        earlier.call = kNone;
        covered_++;
      }
    }
    probes += kChunk;
    if (probes > kMaxProbes || predecessors.size() > most) return false;
  }
  return true;
}

void Hazards::remember(const Use& use) {
  if (uses_.empty()) bounds_ = use.box;
  if (uses_.size() % kChunk == 0) chunk_bounds_.push_back(use.box);
  enclose(bounds_, use.box);
  enclose(chunk_bounds_.back(), use.box);
  has_writes_ |= use.writes;
  uses_.push_back(use);
}

}  // namespace freshet::plan
