// The access maps of a kernel's gathers, for one call.
//
// Whether an index wraps, or a loop is short, can depend on the call's scalars and extents, as in
// `(x + 1) % size`. So each answer is a fact about one call. It holds for any other with the same
// extents that agrees on the scalars which the answer adds to `rests_on`.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/analysis/access_map.h"
#include "ir/analysis/box_evaluator.h"

namespace freshet::ir {

// A value that is the position along one axis of a factored space, as `i / n` and `i % n` are.
struct Coordinate {
  uint32_t value;
  uint32_t axis;

  auto operator<=>(const Coordinate&) const = default;
};

class Accesses {
 public:
  // Heeding the conditions around a gather may give a finer map, which rests on more scalars.
  enum class Guards : bool { Ignored, Heeded };

  // The kernel must be simplified, and outlive this.
  explicit Accesses(const Kernel& kernel);

  // Gathers are numbered in the order of `walk`.
  size_t gather_count() const { return sites_.size(); }
  const Instr& gather(size_t number) const { return *sites_[number].gather; }
  bool is_in_loop(size_t number) const { return !sites_[number].loops.empty(); }
  bool is_guarded(size_t number) const { return !sites_[number].guards.empty(); }

  // In a flat call, an operand that is a line of the same length is factored like the space.
  AccessMap map_of(size_t number, const CallFacts& call, Guards guards, ScalarSet& rests_on) const;

  // How often every instance gets past the first Exit of the last of these nested loops.
  std::optional<int64_t> trips(std::span<const Instr* const> loops, const CallFacts& call,
                               ScalarSet& rests_on) const;

  // For a call over a line: the numbers by which it divides its positions, which may be the
  // lengths of rows and planes.
  std::vector<int64_t> divisors(const CallFacts& call, ScalarSet& rests_on) const;
  // For a flat call.
  std::vector<Coordinate> coordinates(const CallFacts& call, ScalarSet& rests_on) const;

 private:
  struct Guard {
    Value condition;
    bool holds;
  };
  struct GatherSite {
    const Instr* gather = nullptr;
    std::vector<Guard> guards;
    std::vector<const Instr*> loops;
    std::vector<bool> is_past_exit;  // by loop
  };
  class Partition;

  void find_sites(const Block& block, GatherSite& around);

  const Kernel& kernel_;
  std::vector<const Instr*> definitions_;
  std::vector<GatherSite> sites_;
};

}  // namespace freshet::ir
