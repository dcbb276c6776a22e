// Finds the form in which a call can be a stage of a sweep.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "ir/footprint.h"
#include "plan/window.h"

namespace freshet::plan {

struct Stage {
  // The call's own routine, or one in which its near Gathers are Inputs with Neighbours.
  const Routine* routine;
  SweepStage summary;
};

// Remembers its answers, so that in a loop each is a comparison of a few words.
class Stencils {
 public:
  void begin(const Window& window) { by_call_.assign(window.calls.size(), nullptr); }
  const Stage& stage_of(const Window& window, uint32_t call);

 private:
  struct Form {
    Routine routine;
    Stage stage;
  };
  struct Study {
    explicit Study(const Routine& routine);

    ir::Footprints footprints;
    Stage plain;
    std::map<ir::Footprints::Offsets, Form> forms;
    std::map<std::vector<std::byte>, const Stage*> by_facts;
  };

  const Stage& find(const Window& window, const Call& call);

  std::unordered_map<const Routine*, Study> studies_;
  std::vector<const Stage*> by_call_;
  std::vector<std::byte> key_;
};

}  // namespace freshet::plan
