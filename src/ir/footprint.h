// Which gathers only look at the instance's own neighbourhood.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "ir/index_line.h"
#include "ir/kernel.h"
#include "ir/neighbour.h"

namespace freshet::ir {

// Where a gather looks when its step would leave the space.
enum class Border : uint8_t {
  Clamp,    // a a | a b c d
  Wrap,     // c d | a b c d
  Mirror,   // c b | a b c d
  Reflect,  // b a | a b c d
};

// What a near gather reads: on each axis, the instance's position plus a step.
struct Look {
  std::array<int8_t, kMaxRank> steps = {};
  std::array<Border, kMaxRank> borders = {};

  static Look of(uint64_t bits) { return std::bit_cast<Look>(bits); }
  uint64_t bits() const { return std::bit_cast<uint64_t>(*this); }
};

// Whether an index wraps can depend on a call's scalars and extents, as in `(x + 1) % size`. So the
// kernel is studied once, and each call that differs in those is then checked exactly.
class Footprints {
 public:
  // For each Gather instruction in order, the bits of its Look, or kFar.
  using Offsets = std::vector<uint64_t>;
  static constexpr uint64_t kFar = UINT64_MAX;
  static constexpr int kMaxStep = 8;

  // The kernel must be simplified, and outlive this.
  explicit Footprints(const Kernel& kernel);

  // Bit n: each index into operand n depends only on the position along its own axis and on the
  // call. Without that, no call makes it a stencil.
  uint64_t candidates() const { return candidates_; }
  // The scalar parameters that those indices depend on.
  const std::set<uint32_t>& deciding_scalars() const { return deciding_scalars_; }

  // The gathers of one parameter are all near or all far.
  Offsets offsets(const CallFacts& call) const;
  // The kernel in which the near parameters are Inputs, and their gathers are Neighbours of Reads.
  // A border that turns back becomes Selects among Neighbours, so no back end knows of it.
  Kernel as_stencil(const Offsets& offsets) const;

 private:
  struct Guard {
    Value condition;
    bool holds;
    uint32_t axes;
  };
  struct Site {
    const Instr* gather;
    std::vector<Guard> guards;
  };
  // What a value is computed from, if that is only the position and the call.
  struct Sources {
    uint32_t axes = 0;
    std::set<uint32_t> scalars;
  };

  uint64_t operand_bit(const Site& site) const;
  void find_sites(const Block& block, std::vector<Guard>& guards);
  std::optional<Sources> sources_of(Value value) const;
  bool fit_axis(const Site& site, const CallFacts& call, uint32_t axis, Look& look) const;

  const Kernel& kernel_;
  std::vector<const Instr*> definitions_;
  std::vector<Site> sites_;
  uint64_t candidates_ = 0;
  std::set<uint32_t> deciding_scalars_;
};

}  // namespace freshet::ir
