#include "grad/transposed.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>

#include "grad/pieces.h"
#include "ir/builder.h"
#include "ir/neighbour.h"
#include "ir/passes/lift.h"

namespace freshet::grad {
namespace {

using ir::Border;
using ir::kMaxRank;
using ir::Op;
using ir::Subscript;
using ir::Type;
using ir::Value;

// Larger numbers follow from extents or scalars, and would each need a kernel.
constexpr int64_t kLargestConstant = 32;
constexpr size_t kMostScalars = 48;

// A box around all that is gathered, if that is a small part of the operand.
ir::Box box_around(const Transposition& job) {
  const ir::Box whole{.shape = job.operand};
  ir::Extents low = job.operand.extents;
  ir::Extents high = {};
  for (const Term& term : job.terms) {
    const auto turns = [](const Subscript& each) { return each.border > Border::Clamp; };
    if (job.is_flat || std::ranges::any_of(term.map.subscripts, turns)) return whole;
    const ir::Box image = term.map.image({.shape = job.space}).value();
    for (uint32_t axis = 0; axis < kMaxRank; axis++) {
      low[axis] = std::min(low[axis], image.origin[axis]);
      high[axis] = std::max(high[axis], image.end(axis));
    }
  }
  ir::Box box{low, job.operand};
  std::ranges::transform(high, low, box.shape.extents.begin(), std::minus());
  return 2 * box.shape.count() <= whole.shape.count() ? box : whole;
}

void restrict_to(const ir::Box& box, ir::AccessMap& map) {
  map.operand = box.shape.extents;
  for (uint32_t axis = 0; axis < kMaxRank; axis++) {
    Subscript& subscript = map.subscripts[axis];
    subscript.offsets = subscript.offsets + -(box.origin[axis] * subscript.divisor);
  }
}

// Clamped steps of 1 and -1 with one adjoint are together their own transpose. That spares a
// Laplacian all tests for the edge.
bool is_balanced(std::span<const Term> terms, const Term& term, uint32_t axis) {
  const auto is_alike = [&](const Term& other) {
    return other.from == term.from && other.to == term.to;
  };
  const auto count = [&](const ir::AccessMap& map) {
    return std::ranges::count_if(
        terms, [&](const Term& each) { return is_alike(each) && each.map == map; });
  };
  return std::ranges::all_of(terms, [&](const Term& other) {
    if (!is_alike(other)) return true;
    ir::AccessMap opposite = other.map;
    Subscript& subscript = opposite.subscripts[axis];
    subscript.offsets = subscript.offsets * -1;
    return is_near(other.map, axis) && count(opposite) == count(other.map) &&
           (subscript.offsets.low == 0 ||
            (subscript.border == Border::Clamp && std::abs(subscript.offsets.low) == 1));
  });
}

// All that the code depends on, and the numbers that it takes as scalars.
struct Description {
  explicit Description(const Transposition& job);

  void add(int64_t number);

  Key key{Derived::Transposed, {}};
  std::vector<int64_t> large;
  std::vector<ir::AccessMap> backs;  // by term
  Type index_type = Type::I32;
};

Description::Description(const Transposition& job) {
  std::vector<int64_t>& words = key.second;
  words = {job.space.rank, job.is_flat};
  for (const Term& term : job.terms) {
    const ir::AccessMap& back = backs.emplace_back(transpose(term.map));
    words.insert(words.end(), {term.from, term.to});
    for (uint32_t axis = 0; axis < kMaxRank; axis++) {
      const bool near = is_near(term.map, axis);
      words.insert(words.end(), {near, term.map.operand[axis] == 1,
                                 near ? 0 : candidates_of(back.subscripts[axis])});
      if (job.is_flat) add(term.map.operand[axis]);
      for (const ir::AccessMap* map : {&term.map, &back}) {
        const Subscript& each = map->subscripts[axis];
        words.insert(words.end(), {each.axis, static_cast<int64_t>(each.border)});
        for (const int64_t number : {each.scale, each.offsets.low, each.divisor}) add(number);
        const double reach = std::abs(each.scale) * 1.0 * map->space[each.axis];
        if (reach + std::abs(each.offsets.low) + each.divisor > 1 << 29) index_type = Type::I64;
      }
    }
  }
  words.push_back(static_cast<int64_t>(index_type));
}

void Description::add(int64_t number) {
  const size_t index = std::ranges::find(large, number) - large.begin();
  const bool is_constant = std::abs(number) <= kLargestConstant || index == kMostScalars;
  if (!is_constant && index == large.size()) large.push_back(number);
  key.second.insert(key.second.end(), {is_constant, is_constant ? number : int64_t(index)});
}

class Transposer {
 public:
  Transposer(ir::Kernel& kernel, const Transposition& job, const Description& description)
      : b_(kernel), job_(job), description_(description), type_(description.index_type) {
    kernel.add_param({"terms", ir::Role::Gather, job.temporary, job.is_flat ? 1 : job.space.rank});
    kernel.add_param({"gradient", ir::Role::Output, job.element});
    for (size_t i = 0; i < description.large.size(); i++)
      kernel.add_param({"number", ir::Role::Scalar, ir::Layout::of(type_)});
  }

  void build() {
    if (!job_.weights.empty()) weigher_.emplace(job_.adjoint, job_.weights, b_);
    for (size_t i = 0; i < job_.terms.size(); i++) add(job_.terms[i], description_.backs[i]);
    ir::Values totals(job_.element.fields.size());
    for (const auto& [key, sum] : sums_) {
      Value& total = totals[key.first];
      total = weigher_ ? weigher_->add(total, sum, job_.weights[key.second]) : sum;
    }
    for (uint32_t field = 0; field < totals.size(); field++) {
      const Type type = job_.element.fields[field].type;
      b_.write(kGradient, field, totals[field] ? totals[field] : b_.constant(type, 0));
    }
  }

 private:
  static constexpr uint32_t kTerms = 0;
  static constexpr uint32_t kGradient = 1;

  // A position along one axis of the temporary, which counts if the condition holds.
  struct Candidate {
    Value holds;
    Value position;
  };
  using Candidates = std::vector<Candidate>;

  Value number(int64_t value) {
    const auto found = std::ranges::find(description_.large, value);
    if (found == description_.large.end()) return b_.integer(type_, value);
    return b_.scalar(kGradient + 1 + (found - description_.large.begin()));
  }
  Value narrow(int64_t value) { return b_.integer(Type::I32, value); }
  Value both(Value a, Value b) { return b_.apply(Op::And, {a, b}); }
  Value equal(Value a, Value b) { return b_.apply(Op::Eq, {a, b}); }

  Value extent(uint32_t axis) {
    if (!job_.is_flat) return b_.space_extent(axis);
    return b_.convert(Type::I32, number(job_.terms[0].map.operand[axis]));
  }

  Value position(uint32_t axis) {
    if (!job_.is_flat) return b_.position(axis);
    Value rest = b_.position(0);
    for (uint32_t faster = 0; faster < axis; faster++)
      rest = b_.apply(Op::Div, {rest, extent(faster)});
    const bool is_slowest = axis + 1 == kMaxRank || job_.terms[0].map.operand[axis + 1] == 1;
    return is_slowest ? rest : b_.apply(Op::Rem, {rest, extent(axis)});
  }

  Value stays_inside(uint32_t axis, int64_t step) {
    if (step < 0) return b_.apply(Op::Le, {narrow(-step), position(axis)});
    return b_.less(position(axis), b_.sub(extent(axis), narrow(step)));
  }

  Candidates near_candidates(const Term& term, uint32_t axis) {
    const int64_t step = term.map.subscripts[axis].offsets.low;
    const Border border = term.map.subscripts[axis].border;
    const Value always = b_.boolean(true);
    const Value here = position(axis);
    const Value reader = b_.sub(here, narrow(step));
    if (step == 0) return {{always, term.map.operand[axis] == 1 ? narrow(0) : here}};
    if (is_balanced(job_.terms, term, axis))
      return {{always, job_.is_flat ? clamped_index(b_, reader, extent(axis)) : reader}};
    if (border == Border::Wrap) {
      const Value around = b_.apply(step > 0 ? Op::Add : Op::Sub, {reader, extent(axis)});
      return {{always, b_.select(stays_inside(axis, -step), reader, around)}};
    }
    Candidates candidates = {{stays_inside(axis, -step), reader}};
    // Both are counted from the edge that the step crosses.
    for (int64_t from = 0; from < std::abs(step) && border != Border::None; from++) {
      const int64_t to = brought_inside(from - std::abs(step), INT32_MAX, border);
      const Value place = step < 0 ? narrow(to) : b_.sub(extent(axis), narrow(to + 1));
      candidates.push_back(
          {equal(here, place), b_.add(here, narrow(step < 0 ? from - to : to - from))});
    }
    return candidates;
  }

  Value index_at(const Subscript& subscript, Value at) {
    const Value dividend =
        b_.add(b_.mul(at, number(subscript.scale)), number(subscript.offsets.low));
    if (subscript.divisor == 1) return dividend;
    const Value divisor = number(subscript.divisor);
    const Value lowered = b_.sub(dividend, b_.sub(divisor, number(1)));
    return b_.apply(Op::Div, {b_.select(b_.less(dividend, number(0)), lowered, dividend), divisor});
  }

  Value brought_inside_axis(Value index, uint32_t axis, Border border) {
    const Value count = b_.convert(type_, extent(axis));
    const Value last = b_.sub(count, number(1));
    if (border == Border::None) return index;
    if (border == Border::Clamp)
      return b_.apply(Op::Min, {b_.apply(Op::Max, {index, number(0)}), last});
    if (border == Border::Wrap)
      return b_.apply(Op::Rem, {b_.add(b_.apply(Op::Rem, {index, count}), count), count});
    const Value shift = number(border == Border::Reflect ? 1 : 0);
    index = b_.apply(Op::Max, {index, b_.sub(b_.apply(Op::Neg, {index}), shift)});
    return b_.apply(Op::Min, {index, b_.sub(b_.add(b_.add(last, last), shift), index)});
  }

  // The transposed map names all the instances that read an element, and perhaps a few more.
  Candidates searched_candidates(const Term& term, const Subscript& back, uint32_t along) {
    const auto wide_position = [&](uint32_t axis) { return b_.convert(type_, position(axis)); };
    const Value first = index_at(back, wide_position(back.axis));
    const Value count = b_.convert(type_, b_.extent(kTerms, along));
    Candidates candidates;
    for (int64_t i = 0; i < candidates_of(back); i++) {
      Value at = b_.add(first, b_.integer(type_, i));
      if (back.border == Border::Wrap) at = brought_inside_axis(at, back.axis, Border::Wrap);
      Value holds = both(b_.apply(Op::Le, {number(0), at}), b_.less(at, count));
      for (uint32_t axis = 0; axis < kMaxRank; axis++) {
        const Subscript& subscript = term.map.subscripts[axis];
        if (subscript.scale == 0 || subscript.axis != along) continue;
        const Value index = brought_inside_axis(index_at(subscript, at), axis, subscript.border);
        holds = both(holds, equal(index, wide_position(axis)));
      }
      candidates.push_back({holds, b_.convert(Type::I32, at)});
    }
    return candidates;
  }

  void add(const Term& term, const ir::AccessMap& back) {
    Value holds = b_.boolean(true);
    std::array<Candidates, kMaxRank> axes;
    for (uint32_t axis = 0; axis < kMaxRank; axis++) {
      const Subscript& subscript = term.map.subscripts[axis];
      if (subscript.scale == 0 && term.map.operand[axis] > 1)
        holds =
            both(holds, equal(b_.convert(type_, position(axis)), number(subscript.offsets.low)));
      if (is_near(term.map, axis)) {
        axes[axis] = near_candidates(term, axis);
      } else if (users_of(term.map, axis) == 0) {
        axes[axis] = {{b_.boolean(true), narrow(0)}};
      } else {
        axes[axis] = searched_candidates(term, back.subscripts[axis], axis);
      }
    }
    add(term, axes, holds, {});
  }

  // Where balanced terms leave it to the gather to clamp the place.
  ir::Values reader_at(const Term& term, ir::Values place) {
    for (uint32_t axis = 0; axis < place.size() && !job_.is_flat; axis++) {
      if (term.map.subscripts[axis].offsets.low != 0 && is_balanced(job_.terms, term, axis))
        place[axis] = clamped_index(b_, place[axis], extent(axis));
    }
    return place;
  }

  void add(const Term& term, std::span<const Candidates> axes, Value holds, ir::Values place) {
    if (!axes.empty()) {
      place.emplace_back();
      for (const Candidate& candidate : axes[0]) {
        place.back() = candidate.position;
        add(term, axes.subspan(1), both(holds, candidate.holds), place);
      }
      return;
    }
    if (job_.is_flat) {
      for (uint32_t axis = kMaxRank - 1; axis-- > 0;)
        place[axis] = b_.add(b_.mul(place[axis + 1], extent(axis)), place[axis]);
    }
    place.resize(b_.kernel().params[kTerms].rank);
    if (weigher_)
      holds = both(holds, weigher_->passes(job_.weights[term.from], reader_at(term, place)));
    const uint32_t from = weigher_ ? job_.weights[term.from].field : term.from;
    // In a branch, the planner sees that it never meets the edge.
    const Value share = b_.branch(
        holds, [&] { return ir::Values{b_.gather(kTerms, from, place)}; },
        [&] { return ir::Values{b_.constant(job_.temporary.fields[from].type, 0)}; })[0];
    Value& sum = sums_[{term.to, weigher_ ? term.from : 0}];
    sum = sum ? b_.add(sum, share) : share;
  }

  ir::Builder b_;
  const Transposition& job_;
  const Description& description_;
  Type type_;
  std::optional<Weigher> weigher_;
  std::map<std::pair<uint32_t, uint32_t>, Value> sums_;  // by field of the operand, and weight
};

}  // namespace

Transposed transposed(Code& owner, uint32_t number, Transposition job) {
  const ir::Box box = box_around(job);
  for (Term& term : job.terms) {
    if (!job.is_flat) restrict_to(box, term.map);
  }
  Description description(job);
  description.key.second.push_back(number);
  Code& code = owner.derive(description.key, [&] {
    ir::Kernel kernel{.name = owner.kernel().name + "_transposed",
                      .float_mode = owner.kernel().float_mode};
    Transposer(kernel, job, description).build();
    return kernel;
  });
  return {&code, box, {description.large.begin(), description.large.end()}};
}

}  // namespace freshet::grad
