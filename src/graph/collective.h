// A node that is no single kernel: a scan, a sort, a histogram or a compaction. Passes over the
// graph see what it means. The planner replaces it by the calls that it expands to.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace freshet::graph {

// Calls of ordinary routines, in order, which together write all that one collective does.
struct Expansion {
  // They are numbered after the collective's ports.
  struct Temporary {
    uint32_t count;
    uint32_t element_bytes;
    bool starts_as_zeros;  // or else its first writer finds anything there, as in an Output
  };
  // A port or a temporary. One subscript sees a whole value of any rank as a line.
  struct Operand {
    uint32_t number;
    uint32_t length = 0;  // if not 0, only so many of a temporary's first elements
  };
  // One of the collective's words of scalars, or else a literal.
  struct Word {
    uint32_t source = kNone;
    uint64_t literal = 0;
  };
  struct Call {
    const Routine* routine;
    ir::Shape space;
    std::vector<Operand> operands;  // by port
    std::vector<Word> words;
    uint64_t streamed_ports = 0;  // bit n: it gathers each element of that port once, in order
  };

  std::vector<Temporary> temporaries;
  std::vector<Call> calls;
};

// The node's space is the shape of its items, which count as one line in row-major order.
struct Collective {
  enum class Kind : uint8_t {
    Scan,        // (items, results, the operator's gathers...)
    Sort,        // (keys, sorted keys[, values, sorted values])
    Histogram,   // (items, counts)
    Compaction,  // (items, keep, count[, results])
  };

  Kind kind;
  // A scan's operator, which is a reduction; null for a sum. The scalars are the initial value, if
  // it is exclusive, and then the operator's constants.
  std::shared_ptr<const ir::Kernel> fold;
  bool is_exclusive = false;
  // All else that decides its results, such as a sort's order, in words that any process would use.
  std::string choices;
  // For operands of these shapes, by port. Throws if its kernels cannot be made.
  std::function<Expansion(std::span<const ir::Shape>)> expand;
};

}  // namespace freshet::graph
