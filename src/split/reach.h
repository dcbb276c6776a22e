// Which rows of each operand a range of a call's instances touches, from the access maps.
#pragma once

#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "ir/analysis/accesses.h"
#include "split/rows.h"

namespace freshet::split {

// The rows floor((scale * position + offset) / divisor) of a value, for each of the offsets.
struct Reach {
  int64_t scale = 0;
  ir::Interval offsets;
  int64_t divisor = 1;
  bool wraps = false;  // a row outside the value stands for one at its other end

  static Reach anywhere(int64_t rows) { return {.offsets = ir::Interval::below(rows)}; }

  bool is_shift() const { return scale == divisor; }
  Range rows(Range positions, int64_t all_rows) const;
};

// Remembers its answers, so that in a loop each is a comparison of a few words.
class Reaches {
 public:
  // By port, for positions along `axis`. With kMaxRank there, each reach is that of all instances.
  // `shapes` are those of the ports' values. The routine is the node's own, or its simplified form.
  const std::vector<Reach>& of(const graph::Routine& routine, const graph::Graph& graph,
                               const graph::Node& node, std::span<const ir::Shape> shapes,
                               uint32_t axis);

 private:
  struct Question {
    ir::Extents space;
    uint32_t axis;
    std::vector<graph::View> views;
    std::vector<ir::Shape> shapes;

    bool operator==(const Question&) const = default;
  };
  struct Answer {
    Question question;
    std::vector<uint64_t> scalars;
    ir::ScalarSet rests_on = 0;
    std::vector<Reach> reaches;
  };
  struct Known {
    explicit Known(const ir::Kernel& kernel) : accesses(kernel) {}

    ir::Accesses accesses;
    std::deque<Answer> answers;  // the latest first
  };
  class Inquiry;

  std::unordered_map<uint32_t, Known> known_;  // by routine
  Question question_;
  std::vector<Reach> positional_;
};

}  // namespace freshet::split
