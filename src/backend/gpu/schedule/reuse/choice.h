// Decides whether a Map launch is blocked, and how. The decision travels in Strategy::blocking.
#pragma once

#include <vector>

#include "backend/gpu/schedule/arguments.h"
#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/reuse/cost.h"
#include "backend/gpu/schedule/reuse/expose.h"

namespace freshet::backend::gpu::schedule::reuse {

// The blockings that fit one kernel and speed it up. Worked out once for each kernel.
class Options {
 public:
  Options() = default;
  Options(const ir::Kernel& kernel, const Limits& limits);

  // A blocked variant if one should beat the plain variant on this step, or else the plain one.
  Variant improve(const Variant& plain, const Step& step, const Limits& limits) const;

 private:
  struct Option {
    uint8_t number;
    double time;       // of one thread, where the plain map's takes 1
    uint32_t overlap;  // instances in flight that one thread counts for
    bool stages;
  };

  std::vector<Option> list(const ir::Kernel& kernel, const Sharing& sharing, Trips trips,
                           const Limits& limits) const;
  bool has_trips_within(double most, const Step& step) const;

  std::vector<Option> for_many_trips_;
  std::vector<Option> for_few_trips_;
  std::vector<Quantity> trips_;  // of each uniform loop; empty unless the host knows them all
  Exposed exposed_;
  Profile profile_;
};

// As an F64 that the host can work out, if it can.
std::optional<Quantity> rough_trips(const ir::CountedLoop& loop, const ir::Kernel& kernel);

// Null unless the variant is blocked.
const Blocking* blocking_of(const Variant& variant);

}  // namespace freshet::backend::gpu::schedule::reuse
