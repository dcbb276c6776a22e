// Evaluates an expression over a whole range of positions at once, where it is a straight line.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <unordered_map>

#include "ir/kernel.h"

namespace freshet::ir {

// What is the same for every instance of one call.
struct CallFacts {
  std::array<uint32_t, kMaxRank> extents;  // of the space
  uint64_t congruent;                      // bit n: operand n has those extents too
  const std::byte* scalars;
};

// Exactly first + slope * (position - first position), throughout the range.
struct Line {
  uint64_t first;  // bits
  uint64_t last;
  int64_t slope;
};

// It runs the arithmetic at both ends of the range, and each operation has a rule for when that
// settles everything between. So it needs no patterns: however a program spells a clamp or a wrap,
// a caller that halves the range on failure closes in on the few places where the line breaks.
class LineEvaluator {
 public:
  LineEvaluator(const Kernel& kernel, std::span<const Instr* const> definitions,
                const CallFacts& call, uint32_t axis, uint32_t first, uint32_t last)
      : kernel_(kernel),
        definitions_(definitions),
        call_(call),
        axis_(axis),
        first_(first),
        last_(last) {}

  // None if the value is no line here, or depends on more than the call and this axis.
  std::optional<Line> line_of(Value value);

 private:
  std::optional<Line> compute(const Instr& instr, Value value);
  std::optional<Line> arithmetic(const Instr& instr);
  static Line constant(uint64_t bits) { return {bits, bits, 0}; }

  const Kernel& kernel_;
  std::span<const Instr* const> definitions_;
  const CallFacts& call_;
  uint32_t axis_;
  uint32_t first_;
  uint32_t last_;
  std::unordered_map<uint32_t, std::optional<Line>> known_;
};

}  // namespace freshet::ir
