// Plans, found again by their graph's structure. A loop is planned once and then replayed.
#pragma once

#include <list>
#include <memory>
#include <optional>

#include "plan/group.h"
#include "plan/plan.h"

namespace freshet::plan {

class Planner;
struct Target;

class Cache {
 public:
  struct Found {
    const Plan* plan;
    const graph::Graph* graph;  // that its tasks' nodes are in
    bool is_new;
  };

  explicit Cache(const Target& target);
  ~Cache();

  // What these give is valid until the next is asked for. `make` follows a `find` that failed.
  std::optional<Found> find(const graph::Graph& recorded);
  Found make(const graph::Graph& recorded);
  // For calls that are all wanted, and are one or else small and independent. The graph needs no
  // fates, and the plan has no readers.
  Found one_launch(const graph::Graph& recorded);
  // Forgets every plan, and all that the planner knows of any routine.
  void clear();

 private:
  struct Entry {
    graph::Key key;
    Plan plan;
  };

  std::unique_ptr<Planner> planner_;
  std::list<Entry> entries_;  // the latest first
  size_t cached_nodes_ = 0;
  graph::Key key_;
  Plan one_launch_;  // task n is node n, so only its round ever changes
};

}  // namespace freshet::plan
