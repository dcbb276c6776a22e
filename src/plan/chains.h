// Joins rounds of small tasks that follow each other into one launch, in which a single group of
// threads runs them in order. A small sweep among them is taken apart if that is faster.
//
//   map    v2 = coarsen(v1) over <8, 8>            chain of 4
//   sweep  v4 = [smooth]x2(v2) over <8, 8>    ->     map    v2 = coarsen(v1) over <8, 8>
//   map    v5 = prolong(v4) over <16, 16>            map    v3 = smooth(v2) over <8, 8>
//                                                    ...
#pragma once

#include <vector>

#include "plan/draft.h"
#include "plan/stages.h"

namespace freshet::plan {

// Keeps its memory from one plan to the next.
class Chains {
 public:
  explicit Chains(Costs& costs) : costs_(costs) {}

  // The plan is complete but for this.
  void form(Plan& plan);

 private:
  struct Choice {
    double alone;   // seconds
    double linked;  // infinite if it cannot be
    bool is_linked = false;
  };

  Choice weigh(const Plan& plan, const Round& round);
  bool can_link(const Plan& plan, const graph::Node& node) const;
  void choose();
  bool admits(const Plan& plan, std::span<const Task> links);
  void append(Plan& plan, const Round& round, bool is_linked, bool follows_link);

  Costs& costs_;
  std::vector<Choice> choices_;       // by round
  std::vector<uint32_t> reads_left_;  // by value
  std::vector<bool> is_made_;         // by value
  std::vector<Round> rounds_;
  std::vector<Task> tasks_;
  std::vector<const Routine*> routines_;  // of the chain at hand
};

}  // namespace freshet::plan
