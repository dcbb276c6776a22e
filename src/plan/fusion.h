// Turns a run of calls from one cluster into one node of a merged routine.
//
//   v1 = f(v0)
//   v2 = g(v1, v0)     ->     v2 = f_g(v0)
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "ir/splice.h"
#include "plan/runs.h"

namespace freshet::plan {

// A value made in the run is stored if it is demanded or read elsewhere, or if it is live and
// either nothing consumes it or it could not be recomputed. The other live ones are left for the
// runtime to keep as recipes.
class Fusion {
 public:
  Fusion(uint32_t max_operands, uint32_t max_scalar_words)
      : max_operands_(max_operands), max_scalar_words_(max_scalar_words) {}

  // Ends the life of merged routines that were never used, if there are many.
  bool trim();

  // None if it would be too large, or is a lone call as it stands that stores all of its outputs.
  std::optional<Call> merge(Draft& draft, const Dependences& dependences,
                            std::span<const uint32_t> calls, const Run& run);
  // A merged sweep of this rank that takes the ends of its outputs from more operands.
  const Routine& keeping_ends(const Routine& sweep, uint32_t rank);

 private:
  // A value that the run touches.
  struct Local {
    uint32_t value;
    int16_t writer = ir::Tap::kOpen;
    uint32_t readers = 0;
    bool is_stored = false;
    bool is_recomputable = false;
    bool feeds_recipe = false;
    bool is_gathered = false;
    bool has_old_border = false;  // so the next turn of a loop will start from it
  };

  Local& local(uint32_t value);
  void find_locals(const Draft& draft, std::span<const uint32_t> calls);
  void choose_stored(const Draft& draft, const Dependences& dependences,
                     std::span<const uint32_t> calls);
  void find_recipe_inputs(const Draft& draft, std::span<const uint32_t> calls);
  void wire(Draft& draft, std::span<const uint32_t> calls, const Shape& space);
  int16_t operand_for(const Draft& draft, const Port& port, Use use);
  int16_t store_for(const Port& port, const Use& use, ir::Tap tap);
  void wire_scalars(const Draft& draft, std::span<const uint32_t> calls);
  bool fits(bool needs_ends) const;
  const Routine& routine();

  uint32_t max_operands_;
  uint32_t max_scalar_words_;
  std::map<std::vector<uint64_t>, Routine> routines_;

  // Of the run at hand.
  std::vector<const Routine*> stages_;
  bool is_sweep_ = false;
  std::vector<Local> locals_;
  std::vector<uint32_t> local_of_;  // by value; right only if it points back
  std::vector<ir::Tap> taps_;
  std::vector<Port> ports_;
  std::vector<Use> uses_;
  std::vector<int16_t> scalar_taps_;
  std::vector<graph::ScalarPort> scalars_;  // with their words in the draft
  uint32_t scalar_words_ = 0;
  std::vector<uint64_t> key_;
};

}  // namespace freshet::plan
