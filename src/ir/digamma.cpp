#include "ir/digamma.h"

#include <array>
#include <numbers>

namespace freshet::ir {
namespace {

// For a large z, digamma(z) = log z - 1 / 2z - the sum of B(2k) / 2k / z^2k, with Bernoulli's
// numbers. The highest power comes first.
constexpr std::array kSeries = {1.0 / 12,  -691.0 / 32760, 1.0 / 132, -1.0 / 240,
                                1.0 / 252, -1.0 / 120,     1.0 / 12};

}  // namespace

Value digamma(Builder& b, Value x) {
  const auto real = [&](double value) { return b.real(x.type, value); };
  const auto inverse = [&](Value value) { return b.apply(Op::Div, {real(1), value}); };
  const Value is_reflected = b.less(x, real(0));
  const Value positive = b.select(is_reflected, b.sub(real(1), x), x);

  // digamma(z) = digamma(z + 1) - 1 / z, until the series is as good as the type.
  const int shift = x.type == Type::F32 ? 3 : 10;
  const Value large = b.add(positive, real(shift));
  const Value small = inverse(large);
  const Value square = b.mul(small, small);
  Value less = real(0);
  for (const double factor : kSeries) less = b.mul(b.add(less, real(factor)), square);
  less = b.add(less, b.mul(small, real(0.5)));
  for (int step = shift; step-- > 0;) less = b.add(less, inverse(b.add(positive, real(step))));
  const Value result = b.sub(b.apply(Op::Log, {large}), less);

  // digamma(x) = digamma(1 - x) - pi / tan(pi x). The side that is not taken stays finite.
  const Value pi = real(std::numbers::pi);
  const Value turn = b.select(is_reflected, b.sub(x, b.apply(Op::Rint, {x})), real(0.25));
  const Value pole = b.apply(Op::Div, {pi, b.apply(Op::Tan, {b.mul(pi, turn)})});
  return b.select(is_reflected, b.sub(result, pole), result);
}

}  // namespace freshet::ir
