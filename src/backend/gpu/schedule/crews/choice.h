// Decides whether the groups of a Map launch load cooperatively, as crews or by turning tiles.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "backend/gpu/schedule/crews/turning.h"

namespace freshet::backend::gpu::schedule::crews {

// Worked out once for each kernel.
class Options {
 public:
  Options() = default;
  Options(const ir::Kernel& kernel, const Limits& limits);

  // A variant that should beat the plain one on this step, if there is one.
  std::optional<Variant> improve(const Variant& plain, const Step& step,
                                 const Limits& limits) const;

 private:
  // A gather of a loop's terms.
  struct Source {
    uint32_t operand;
    ir::Walk walk;
    bool looks_up_row;  // by data, so that nothing is known of what neighbours share
  };
  struct Candidate {
    std::optional<Quantity> trips;  // as an F64; none if the loop is ragged
    std::vector<Source> sources;
    uint32_t terms;       // in a chunk
    uint32_t max_owners;  // whose chunks are still deep enough
    bool is_relieved;     // most of its work is in the terms
    bool is_light;
  };
  // For the spaces whose successive instances lie along one axis.
  struct Outlook {
    std::vector<Candidate> loops;
    bool has_compressed_rows = false;
  };

  static Outlook outlook_of(const ir::Kernel& kernel, uint32_t axis);
  std::optional<Crew> crew_for(const Step& step, const Limits& limits) const;

  std::array<Outlook, 2> outlooks_;
  std::optional<Turn> turn_;
};

// Whether `improve` made the variant, and if so how it runs.
bool is_chosen(const Variant& variant);
ThreadKernel threads_of(const ir::Kernel& kernel, const Variant& variant, const Limits& limits);
Geometry geometry_of(const Step& step, const Variant& variant, const Limits& limits);

}  // namespace freshet::backend::gpu::schedule::crews
