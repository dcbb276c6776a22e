// The calls that a device has recorded and not yet run.
//
// Calls name values, not streams. A call that assigns a whole stream makes a new value, which no
// earlier call can have seen; only a write to part of one (a domain or a scatter) changes a value
// in place.
#pragma once

#include <span>
#include <vector>

#include "plan/launch.h"
#include "plan/routine.h"

namespace freshet::plan {

inline constexpr uint32_t kNone = UINT32_MAX;

struct Box {
  Extents origin = {0, 0, 0, 0};
  Shape shape;

  uint32_t end(uint32_t axis) const { return origin[axis] + shape.extents[axis]; }
  bool operator==(const Box&) const = default;

  bool overlaps(const Box& other) const {
    for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
      if (origin[axis] >= other.end(axis) || other.origin[axis] >= end(axis)) return false;
    }
    return true;
  }

  bool covers(const Box& other) const {
    for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
      if (origin[axis] > other.origin[axis] || end(axis) < other.end(axis)) return false;
    }
    return true;
  }
};

// What a call does with one operand. An operand that is not used has only a box, for its extents.
struct Access {
  uint32_t reads = kNone;     // a value
  uint32_t writes = kNone;    // a value: a new one, or `reads`
  uint32_t box = kNone;       // none stands for the whole value
  bool is_congruent = false;  // it reads a whole value that has the extents of the call's space

  bool is_in_place() const { return writes != kNone && writes == reads; }
  bool makes_value() const { return writes != kNone && writes != reads; }
  // The new value starts as the old one, whose storage it would like to have.
  bool is_update() const { return makes_value() && reads != kNone; }
};

struct Call {
  const Routine* routine;
  Shape space;
  uint32_t first_access;
  uint32_t first_scalar;
};

// Who wants a value once the window has run.
enum class Fate : uint8_t {
  Dead,
  Live,      // someone may ask later
  Demanded,  // it must be in memory
  Shared,    // and another library may change it, so no recipe may read it
};

struct Window {
  std::vector<Call> calls;
  std::vector<Access> accesses;
  std::vector<Box> boxes;
  std::vector<std::byte> scalars;
  std::vector<Fate> fates;  // by value
  size_t large_calls = 0;   // those that are not batchable
  bool has_dead_values = false;
  bool is_loose = true;  // its recorder saw that no call depends on another

  std::span<const Access> accesses_of(const Call& call) const {
    return {accesses.data() + call.first_access, call.routine->ports.size()};
  }

  void clear() {
    calls.clear();
    accesses.clear();
    boxes.clear();
    scalars.clear();
    fates.clear();
    large_calls = 0;
    is_loose = true;
  }
};

}  // namespace freshet::plan
