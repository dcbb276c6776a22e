// The routines that ranks run in place of the program's own. They last as long as this does.
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "split/localise.h"
#include "split/trees.h"

namespace freshet::split {

class Routines {
 public:
  // For a node whose routine is as it was lowered, with its inputs not yet resized.
  const graph::Routine& simplified(const graph::Graph& graph, const graph::Node& node);
  // The routine itself, if that will do. Otherwise it takes more scalars.
  const graph::Routine& localised(const graph::Routine& routine, const Localisation& localisation);
  const graph::Routine& pass(const graph::Routine& reduction, const Pass& pass);

 private:
  template <class Key, class Made = graph::Routine>
  using ByRoutine = std::map<std::pair<uint32_t, Key>, Made>;

  ByRoutine<std::vector<ir::Resize>> simplified_;
  ByRoutine<Localisation, std::optional<graph::Routine>> localised_;
  ByRoutine<PassForm> passes_;
};

}  // namespace freshet::split
