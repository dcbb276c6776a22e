// Turns a run of calls from one cluster into one call of a merged routine.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "ir/splice.h"
#include "plan/dependence.h"

namespace freshet::plan {

struct MergeLimits {
  uint32_t max_operands;
  uint32_t max_scalar_bytes;
  // How many of these stages the device would put in one sweep.
  std::function<size_t(std::span<const SweepStage>, const Shape&)> sweep_length;
};

// A value made in the run is stored if it is demanded or read elsewhere, or if it is live and
// either nothing consumes it or it could not be recomputed. The other live ones are left for the
// runtime to keep as recipes.
class Fusion {
 public:
  explicit Fusion(MergeLimits limits) : limits_(std::move(limits)) {}

  const MergeLimits& limits() const { return limits_; }

  // Ends the life of merged routines that were never used, if there are many.
  void trim();

  // Appends the merged call to the window and returns its number; none if it would be too large.
  // `stages` has each call's routine, or its stencil form. A lone call that stores all of its
  // outputs stays as it is.
  uint32_t merge(Window& window, const Dependences& dependences, std::span<const uint32_t> calls,
                 std::span<const Routine* const> stages);

 private:
  // A value that the run touches.
  struct Local {
    uint32_t value;
    int16_t writer = ir::Tap::kOpen;
    uint32_t readers = 0;
    bool is_stored = false;
    bool is_recomputable = false;
    bool feeds_recipe = false;
  };

  Local& local(uint32_t value);
  void find_locals(const Window& window, std::span<const uint32_t> calls);
  void choose_stored(const Window& window, const Dependences& dependences,
                     std::span<const uint32_t> calls);
  void find_recipe_inputs(const Window& window, std::span<const uint32_t> calls);
  void wire(const Window& window, std::span<const uint32_t> calls);
  int16_t operand_for(const Window& window, const Port& port, const Access& access);
  int16_t store_for(const Port& port, const Access& access, ir::Tap tap);
  bool fits() const;
  const Routine& routine();

  MergeLimits limits_;
  std::map<std::vector<uint64_t>, Routine> routines_;

  // Of the run at hand.
  std::span<const Routine* const> stages_;
  bool is_sweep_ = false;
  std::vector<Local> locals_;
  std::vector<uint32_t> local_of_;  // by value; right only if it points back
  std::vector<ir::Tap> taps_;
  std::vector<Port> ports_;
  std::vector<Access> accesses_;
  std::vector<uint64_t> key_;
};

}  // namespace freshet::plan
