#include "backend/gpu/schedule/total/tree.h"

#include <algorithm>

#include "backend/gpu/schedule/exchange.h"
#include "support/numbers.h"

namespace freshet::backend::gpu::schedule::total {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

uint32_t partial_words(const ir::Kernel& kernel) {
  uint32_t words = ir::monoid_of(kernel) ? 0 : 1;
  for (const Value field : kernel.body.yields) words += divide_up(size_of(field.type), 4U);
  return words;
}

Tree::Tree(ThreadFrame& frame, Expander& expander, const Tiles& tiles)
    : frame_(frame),
      expander_(expander),
      monoid_(ir::monoid_of(frame.source())),
      lanes_(tiles.lanes),
      shuffle_width_(frame.limits().shuffle_width <= tiles.group_size ? frame.limits().shuffle_width
                                                                      : 0) {}

Values Tree::nothing() {
  Values fields;
  for (const Value field : frame_.source().body.yields) {
    fields.push_back(frame_.constant(field.type, monoid_ ? monoid_->identity[fields.size()] : 0));
  }
  if (!monoid_) fields.push_back(frame_.integer(Type::U32, 0));
  return fields;
}

Values Tree::of_element(Values element) {
  if (!monoid_) element.push_back(frame_.integer(Type::U32, 1));
  return element;
}

Values Tree::only_if(Value condition, const Values& partial) {
  return either(condition, partial, nothing());
}

Values Tree::either(Value condition, const Values& a, const Values& b) {
  Values chosen;
  for (size_t i = 0; i < a.size(); i++) chosen.push_back(frame_.select(condition, a[i], b[i]));
  return chosen;
}

Values Tree::combine(const Values& earlier, const Values& later) {
  if (monoid_) return expander_.combine(earlier, later);
  const auto exists = [&](const Values& partial) { return frame_.with(Op::Ne, partial.back(), 0); };
  const auto fields = [](const Values& partial) {
    return Values(partial.begin(), partial.end() - 1);
  };
  return frame_.branch(
      frame_.apply(Op::And, {exists(earlier), exists(later)}),
      [&] { return of_element(expander_.combine(fields(earlier), fields(later))); },
      [&] { return either(exists(earlier), earlier, later); });
}

Values Tree::pairwise(std::vector<Values> partials) {
  for (size_t count = partials.size() / 2; count > 0; count /= 2) {
    for (size_t i = 0; i < count; i++) partials[i] = combine(partials[2 * i], partials[2 * i + 1]);
  }
  return partials.front();
}

Value Tree::is_upper(Value mask) {
  return frame_.with(Op::Ne, frame_.apply(Op::And, {frame_.thread(Type::U32), mask}), 0);
}

Values Tree::exchange(const Values& values, Value mask, bool shuffles) {
  return shuffles ? exchange_by_shuffle(frame_, values, mask)
                  : exchange_by_memory(frame_, values, mask, frame_.limits());
}

Values Tree::meet(const Values& own, const Values& other, Value mask) {
  if (frame_.source().reduction->commutative) return combine(own, other);
  const Value is_later = is_upper(mask);
  return combine(either(is_later, other, own), either(is_later, own, other));
}

Values Tree::across(Values own, uint32_t first, uint32_t end) {
  const auto in_loop = [&](uint32_t limit, bool shuffles) {
    own.push_back(frame_.integer(Type::U32, first));
    own = frame_.loop(own, [&](Values partial) {
      const Value mask = partial.back();
      partial.pop_back();
      frame_.exit(frame_.with(Op::Eq, mask, limit), partial);
      partial = meet(partial, exchange(partial, mask, shuffles), mask);
      partial.push_back(frame_.with(Op::Mul, mask, 2));
      return partial;
    });
    first = limit;
  };
  // A monoid's code is short enough to repeat.
  const uint32_t shuffled = std::min(end, shuffle_width_);
  for (; monoid_ && first < shuffled; first *= 2) {
    const Value mask = frame_.integer(Type::U32, first);
    own = meet(own, exchange(own, mask, true), mask);
  }
  if (first < shuffled) in_loop(shuffled, true);
  if (first < end) in_loop(end, false);
  return own;
}

// Two lanes that would both combine the same two pairs take one each. So each exchange halves what
// a lane holds, and a bit of its id comes to say which of the partial results it has.
Values Tree::across_warp(std::vector<Values> partials) {
  uint32_t bit = 1;
  for (; partials.size() > 1 && bit < lanes_; bit *= 2) {
    const Value mask = frame_.integer(Type::U32, bit);
    const Value takes_second = is_upper(mask);
    Values given;
    for (size_t i = 0; i < partials.size(); i += 2) {
      const Values spare = either(takes_second, partials[i], partials[i + 1]);
      given.insert(given.end(), spare.begin(), spare.end());
    }
    const Values taken = exchange(given, mask, bit < shuffle_width_);
    const size_t fields = partials.front().size();
    for (size_t i = 0; 2 * i < partials.size(); i++) {
      const auto first = taken.begin() + static_cast<ptrdiff_t>(i * fields);
      partials[i] = meet(either(takes_second, partials[2 * i + 1], partials[2 * i]),
                         {first, first + static_cast<ptrdiff_t>(fields)}, mask);
    }
    partials.resize(partials.size() / 2);
  }
  for (Values& partial : partials) partial = across(across(partial, bit, lanes_), 1, bit);
  return pairwise(std::move(partials));
}

}  // namespace freshet::backend::gpu::schedule::total
