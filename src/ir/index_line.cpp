#include "ir/index_line.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "ir/evaluate.h"

namespace freshet::ir {
namespace {

constexpr size_t kMaxValues = 256;  // in one index, which also bounds the recursion

// A line's ends as numbers.
struct Ends {
  double first;
  double last;
  int64_t slope;
};

double number(Type type, uint64_t bits) {
  if (is_float(type)) return as_real(type, bits);
  return is_signed(type) ? static_cast<double>(as_integer(type, bits)) : static_cast<double>(bits);
}

// Whether every whole step from this number towards zero is exact as well, in quarters.
bool is_exact(Type type, double value) {
  const double limit = type == Type::F32 ? 0x1p22 : 0x1p50;
  return std::abs(value) < limit && 4 * value == std::floor(4 * value);
}

std::optional<int64_t> product_slope(const Ends& a, const Ends& b) {
  if (a.slope != 0 && b.slope != 0) return std::nullopt;
  const double factor = a.slope != 0 ? b.first : a.first;
  if (factor != std::floor(factor) || std::abs(factor) > 0x1p16) return std::nullopt;
  return (a.slope + b.slope) * static_cast<int64_t>(factor);
}

// Whether two lines keep one order throughout.
bool never_cross(const Ends& a, const Ends& b) {
  return a.slope == b.slope || (a.first - b.first) * (a.last - b.last) > 0;
}

// The slope that the result has if it has no break. Every break of these operations goes one way,
// so the caller will see any in the distance between the ends.
std::optional<int64_t> slope_of(Op op, Type result, const std::array<Ends, 3>& args) {
  const auto& [a, b, c] = args;
  const auto only_if = [](bool holds, int64_t slope) {
    return holds ? std::optional(slope) : std::nullopt;
  };
  switch (op) {
    case Op::Add: return a.slope + b.slope;
    case Op::Sub: return a.slope - b.slope;
    case Op::Neg:
    case Op::Not: return -a.slope;
    case Op::Mul: return product_slope(a, b);
    case Op::Fma:
      if (const auto slope = product_slope(a, b)) return *slope + c.slope;
      return std::nullopt;
    case Op::Abs: return a.first < 0 || a.last < 0 ? -a.slope : a.slope;
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Round: return a.slope;
    case Op::Convert: return only_if(result != Type::Bool, a.slope);
    case Op::Rem: return only_if(b.slope == 0, a.slope);
    case Op::And:
      return only_if(b.slope == 0 && b.first >= 0 && b.first < 0x1p32 &&
                         std::has_single_bit(static_cast<uint64_t>(b.first) + 1),
                     a.slope);
    case Op::Div: return only_if(b.slope == 0 && !is_float(result), 0);
    case Op::Shr: return only_if(b.slope == 0, 0);
    case Op::Min: return only_if(never_cross(a, b), a.first < b.first ? a.slope : b.slope);
    case Op::Max: return only_if(never_cross(a, b), a.first < b.first ? b.slope : a.slope);
    case Op::Eq:
    case Op::Ne:
    case Op::Lt:
    case Op::Le: return only_if(never_cross(a, b), 0);
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Line> LineEvaluator::line_of(Value value) {
  if (const auto found = known_.find(value.id); found != known_.end()) return found->second;
  const Instr* instr = definitions_[value.id];
  if (instr == nullptr || known_.size() > kMaxValues) return std::nullopt;
  known_[value.id] = std::nullopt;
  const std::optional<Line> line = compute(*instr, value);
  return known_[value.id] = line;
}

std::optional<Line> LineEvaluator::compute(const Instr& instr, Value value) {
  switch (instr.op) {
    case Op::Const: return constant(instr.bits);
    case Op::SpaceExtent: return constant(call_.extents[instr.field]);
    case Op::Extent: {
      const uint32_t operand = kernel_.params[instr.slot].binding;
      if (operand >= 64 || (call_.congruent >> operand & 1) == 0) return std::nullopt;
      return constant(call_.extents[instr.field]);
    }
    case Op::Scalar: {
      const Param& param = kernel_.params[instr.slot];
      uint64_t bits = 0;
      std::memcpy(&bits, call_.scalars + param.binding + param.layout.fields[instr.field].offset,
                  size_of(value.type));
      return constant(bits);
    }
    case Op::Position:
      if (instr.field == axis_) return Line{first_, last_, first_ != last_ ? 1 : 0};
      return call_.extents[instr.field] == 1 ? std::optional(constant(0)) : std::nullopt;
    case Op::Select:
    case Op::If: {
      const std::optional<Line> condition = line_of(instr.args[0]);
      if (!condition) return std::nullopt;
      const size_t arm = condition->first != 0 ? 0 : 1;
      if (instr.op == Op::Select) return line_of(instr.args[1 + arm]);
      const size_t index = std::ranges::find(instr.results, value) - instr.results.begin();
      return line_of(instr.blocks[arm].yields[index]);
    }
    default: return info(instr.op).effect == Effect::None ? arithmetic(instr) : std::nullopt;
  }
}

std::optional<Line> LineEvaluator::arithmetic(const Instr& instr) {
  std::array<Line, 3> lines{};
  std::array<Ends, 3> ends{};
  bool is_constant = true;
  bool are_exact = true;
  for (size_t i = 0; i < instr.args.size(); i++) {
    const std::optional<Line> line = line_of(instr.args[i]);
    if (!line) return std::nullopt;
    const Type type = instr.args[i].type;
    lines.at(i) = *line;
    ends[i] = {number(type, line->first), number(type, line->last), line->slope};
    is_constant &= line->slope == 0;
    are_exact &= is_exact(type, ends[i].first);
  }
  const Type type = instr.result().type;
  const auto at = [&](uint64_t Line::* end) {
    return evaluate(instr.op, type, instr.args[0].type, lines[0].*end, lines[1].*end,
                    lines[2].*end);
  };
  const Line line{at(&Line::first), at(&Line::last), 0};
  if (is_constant) return line;

  const std::optional<int64_t> slope = slope_of(instr.op, type, ends);
  if (!slope || !are_exact || std::abs(*slope) > 0x10000) return std::nullopt;
  const double first = number(type, line.first);
  const double last = number(type, line.last);
  const double rise = static_cast<double>(*slope) * (last_ - first_);
  if (!is_exact(type, first) || !is_exact(type, last) || last - first != rise) return std::nullopt;
  return Line{line.first, line.last, *slope};
}

}  // namespace freshet::ir
