// Lets a sweep span two levels of a hierarchy of grids. It starts from the coarse streams that its
// stages stretch, and takes along the restrictions of what it makes.
//
//   v2 = smooth(v0, v1) over <64, 64>
//   v3 = residual(v2, v1) over <64, 64>   ->   v2, v4 = [smooth residual coarsen](v0, v1)
//   v4 = coarsen(v3) over <32, 32>                                            over <64, 64>
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "ir/passes/levels.h"
#include "plan/fusion.h"

namespace freshet::plan {

// A run over a fine grid, with some operands on coarser ones.
struct Leg {
  std::vector<uint32_t> calls;
  Run run;
};

class Legs {
 public:
  using IsPlaced = std::function<bool(uint32_t call)>;

  Legs(Forms& forms, Costs& costs) : forms_(forms), costs_(costs) {}

  void begin(const Draft& draft, const Dependences& dependences);
  // Null if the run is best left as it is. Valid until the next is asked for.
  const Leg* around(Draft& draft, const Dependences& dependences, std::span<const uint32_t> calls,
                    const Run& run, const IsPlaced& is_placed);
  // The latest leg as one node. None if it would be too large.
  std::optional<Call> merge(Draft& draft, const Dependences& dependences, Fusion& fusion);
  // Forgets the routines that were made from those which Fusion::trim may have ended.
  void trim();

  // A call over a coarse grid as a stage over the fine one, if it is a restriction.
  std::optional<Form> restriction(Draft& draft, const Call& call, const Shape& fine);

 private:
  struct Regridded {
    Routine routine;
    Stage stage;
  };

  bool start_from(Draft& draft, std::span<const uint32_t> calls, const Run& run);
  bool stretch_inputs(Draft& draft, const Call& call, Form& form);
  bool can_follow(const Draft& draft, const Dependences& dependences, uint32_t call,
                  const Form& form, const IsPlaced& is_placed) const;
  bool try_to_add(Draft& draft, const Dependences& dependences, uint32_t call, uint32_t value,
                  const IsPlaced& is_placed);
  Form regridded(const Routine& routine, const ir::Regridding& how, Form form);
  const Routine& spaced(const Draft& draft, const Call& merged);

  Forms& forms_;
  Costs& costs_;
  std::map<std::pair<uint32_t, ir::Regridding>, Regridded> regridded_;  // by routine
  std::map<std::pair<uint32_t, std::vector<ir::Spacing>>, Routine> spaced_;
  std::multimap<uint32_t, uint32_t> coarser_readers_;  // the calls that gather each value
  Leg leg_;
  double seconds_ = 0;  // that the leg takes so far
};

}  // namespace freshet::plan
