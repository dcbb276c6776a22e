#include "ir/analysis/tallies.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "ir/evaluate.h"

#include "ir/implied.h"

namespace freshet::ir {
namespace {

constexpr uint32_t kGuessedTrips = 64;

class TallyFinder {
 public:
  explicit TallyFinder(const Kernel& kernel) {
    for (const Param& param : kernel.params) {
      Tally& tally = tallies_.emplace_back(Tally{static_cast<uint32_t>(tallies_.size())});
      if (param.role == Role::Scatter) tally.kinds.resize(param.layout.fields.size());
    }
    visit(kernel.body, 1);
  }

  std::vector<Tally> take() {
    std::erase_if(tallies_, [&](const Tally& tally) {
      return has_fence_ || tally.kinds.empty() || tally.updates == 0;
    });
    return std::move(tallies_);
  }

 private:
  void visit(const Block& block, uint32_t trips) {
    for (const Instr& instr : block.instrs) {
      for (const Block& nested : instr.blocks)
        visit(nested, instr.op == Op::Loop ? kGuessedTrips : trips);
      has_fence_ |= instr.op == Op::Fence;
      if (instr.op == Op::Scatter || instr.op == Op::ScatterRead)
        tallies_[instr.slot].kinds.clear();
      if (instr.op == Op::ScatterAtomic) note_update(instr, trips);
    }
  }

  void note_update(const Instr& update, uint32_t trips) {
    Tally& tally = tallies_[update.slot];
    const auto kind = static_cast<Atomic>(update.bits);
    if (tally.kinds.empty() || !update.results.empty() || kind >= Atomic::Exchange ||
        size_of(update.args[0].type) < 4 || (update.bits & kInOrder) != 0 ||
        tally.kinds[update.field].value_or(kind) != kind) {
      return tally.kinds.clear();
    }
    tally.kinds[update.field] = kind;
    tally.updates += trips;
  }

  std::vector<Tally> tallies_;  // by slot; one without kinds is ruled out
  bool has_fence_ = false;
};

}  // namespace

std::vector<Tally> find_tallies(const Kernel& kernel) {
  const bool scatters = std::ranges::count(kernel.params, Role::Scatter, &Param::role) > 0;
  if (!scatters || kernel.reduction || kernel.group_size != 0) return {};
  return TallyFinder(kernel).take();
}

Op op_of(Atomic kind) {
  constexpr std::array kOps = {Op::Add, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor};
  return kOps.at(static_cast<size_t>(kind));
}

// Adding +0 would turn -0 into +0, and an infinity would replace a NaN.
uint64_t identity_of(Atomic kind, Type type) {
  if (is_float(type)) return real_bits(type, kind == Atomic::Add ? -0.0 : NAN);
  const uint64_t ones = integer_bits(type, -1);
  const uint64_t least = is_signed(type) ? ones ^ (ones >> 1) : 0;
  if (kind == Atomic::Min) return ones ^ least;
  if (kind == Atomic::Max) return least;
  return kind == Atomic::And ? ones : 0;
}

}  // namespace freshet::ir
