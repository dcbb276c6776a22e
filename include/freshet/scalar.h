// A number that stays on the device.
//
//   freshet::Scalar<float> sum;
//   total(x, sum);               // does not wait
//   scale(x, 1 / sum, y);        // nor does this; the kernel divides
//   float known = sum;           // this does
#ifndef FRESHET_SCALAR_H
#define FRESHET_SCALAR_H

#include <type_traits>

#include "../brook/detail/any_scalar.h"

namespace freshet {
namespace scalars {

typedef AnyScalar::Operation Operation;

// The number that an operand stands for. Other types have none.
template <class Operand, bool = std::is_arithmetic<Operand>::value>
struct NumberOf {};

template <class Number>
struct NumberOf<Number, true> {
  typedef Number Type;
};

template <class Held>
struct NumberOf<Scalar<Held>, false> : NumberOf<Held> {};

template <class... Operands>
struct HasScalar : std::false_type {};

template <class First, class... Others>
struct HasScalar<First, Others...>
    : std::integral_constant<bool, std::is_base_of<AnyScalar, First>::value ||
                                       HasScalar<Others...>::value> {};

// The type in which C++ would do arithmetic on these.
template <class One, class Another = One, class Third = One>
using Promoted = typename std::enable_if<HasScalar<One, Another, Third>::value,
                                         decltype(typename NumberOf<One>::Type() +
                                                  typename NumberOf<Another>::Type() +
                                                  typename NumberOf<Third>::Type())>::type;

// The same for <cmath>, which takes an integer as a double.
template <class Operand, class Number = typename NumberOf<Operand>::Type>
using RealOf = typename std::conditional<std::is_integral<Number>::value, double, Number>::type;

template <class One, class Another = One, class Third = One>
using Real =
    typename std::enable_if<HasScalar<One, Another, Third>::value,
                            decltype(RealOf<One>() + RealOf<Another>() + RealOf<Third>())>::type;

template <class One, class Another = One>
using Integer = decltype(Promoted<One, Another>() % Promoted<One, Another>());

// For &, | and ^, which keep two bools a bool.
template <class One, class Another>
using Bits =
    typename std::conditional<std::is_same<typename NumberOf<One>::Type, bool>::value &&
                                  std::is_same<typename NumberOf<Another>::Type, bool>::value,
                              bool, Integer<One, Another>>::type;

// T is a number, a vector or a plain struct. It starts as zero.
template <class Held>
class Scalar : public AnyScalar {
  static_assert(!std::is_same<Held, long double>::value, "no device has long double; use double");

  template <class Other>
  using IfNumbers = typename std::enable_if<std::is_arithmetic<Held>::value &&
                                            std::is_arithmetic<Other>::value>::type;

 public:
  Scalar() : Scalar(Held()) {}
  Scalar(const Held& plain)
      : AnyScalar(brook::detail::element_type<Held>(), &plain, sizeof plain) {}
  template <class Other, class = IfNumbers<Other>>
  Scalar(const Scalar<Other>& other) : AnyScalar(convert<Other>(other)) {}
  // A vector, from a Scalar or a plain number for each component.
  template <class Leading, class Next, class... Others>
  Scalar(const Leading& x, const Next& y, const Others&... others)
      : AnyScalar(join(x, y, others...)) {}
  // What a stream or a domain of one element holds now.
  explicit Scalar(const brook::Stream<Held>& element) : AnyScalar(of(element)) {}

  // Moving copies too, so that a tape can follow a handle through std::swap.
  Scalar(const Scalar&) = default;
  Scalar& operator=(Scalar other) noexcept {
    rebind(static_cast<AnyScalar&&>(other));
    return *this;
  }

  // These two wait.
  Held value() const {
    Held plain = Held();
    read(&plain);
    return plain;
  }
  operator Held() const { return value(); }

  // As in `range.member(&float2::x)`.
  template <class Member, class Class>
  Scalar<Member> member(Member Class::* which) const {
    const Held example = Held();
    const auto address = [](const void* of) { return static_cast<const char*>(of); };
    return Scalar<Member>::from(AnyScalar::member(brook::detail::element_type<Member>(),
                                                  address(&(example.*which)) - address(&example),
                                                  sizeof(Member)));
  }

  // From a handle of just this type.
  static Scalar from(const AnyScalar& untyped) { return Scalar(&untyped); }

 private:
  template <class Handle,
            class = typename std::enable_if<std::is_same<Handle, AnyScalar>::value>::type>
  explicit Scalar(const Handle* untyped) : AnyScalar(*untyped) {}

  template <class Other>
  static AnyScalar convert(const AnyScalar& other) {
    return std::is_same<Held, bool>::value ? apply(Operation::NotEqual, other, Scalar<Other>())
                                           : other.converted(brook::detail::element_type<Held>());
  }

  template <class... Parts>
  static AnyScalar join(const Parts&... given) {
    typedef typename brook::detail::ScalarOf<Held>::Type Part;
    static_assert(sizeof...(Parts) * sizeof(Part) == sizeof(Held),
                  "a Scalar takes one value, or one for each component of its vector");
    const AnyScalar parts[] = {Scalar<Part>(given)...};
    return vector(parts, sizeof...(Parts));
  }
};

// Converts the operands to `Number` first.
template <class Number, class Result = Number, class... Operands>
Scalar<Result> compute(Operation operation, const Operands&... operands) {
  return Scalar<Result>::from(AnyScalar::apply(operation, Scalar<Number>(operands)...));
}

#define FRESHET_UNARY(name, Number, operation)                     \
  template <class Held>                                            \
  Scalar<Number<Scalar<Held>>> name(const Scalar<Held>& a) {       \
    return compute<Number<Scalar<Held>>>(Operation::operation, a); \
  }

#define FRESHET_BINARY(name, Number, operation)                       \
  template <class One, class Another>                                 \
  Scalar<Number<One, Another>> name(const One& a, const Another& b) { \
    return compute<Number<One, Another>>(Operation::operation, a, b); \
  }

#define FRESHET_ASSIGNING(name, symbol)                                         \
  template <class Held, class Another, class = Promoted<Scalar<Held>, Another>> \
  Scalar<Held>& name(Scalar<Held>& a, const Another& b) {                       \
    return a = a symbol b;                                                      \
  }

#define FRESHET_COMPARISON(name, operation, first, second)                   \
  template <class One, class Another, class Number = Promoted<One, Another>> \
  Scalar<bool> name(const One& a, const Another& b) {                        \
    return compute<Number, bool>(Operation::operation, first, second);       \
  }

// clang-format off
FRESHET_UNARY(operator-, Promoted, Negate)
FRESHET_UNARY(operator~, Integer, Complement)
FRESHET_BINARY(operator+, Promoted, Add)
FRESHET_BINARY(operator-, Promoted, Subtract)
FRESHET_BINARY(operator*, Promoted, Multiply)
FRESHET_BINARY(operator/, Promoted, Divide)
FRESHET_BINARY(operator%, Integer, Remainder)
FRESHET_BINARY(operator&, Bits, And)
FRESHET_BINARY(operator|, Bits, Or)
FRESHET_BINARY(operator^, Bits, Xor)
FRESHET_ASSIGNING(operator+=, +)
FRESHET_ASSIGNING(operator-=, -)
FRESHET_ASSIGNING(operator*=, *)
FRESHET_ASSIGNING(operator/=, /)
FRESHET_ASSIGNING(operator%=, %)
FRESHET_ASSIGNING(operator&=, &)
FRESHET_ASSIGNING(operator|=, |)
FRESHET_ASSIGNING(operator^=, ^)
FRESHET_COMPARISON(operator==, Equal, a, b)
FRESHET_COMPARISON(operator!=, NotEqual, a, b)
FRESHET_COMPARISON(operator<, Less, a, b)
FRESHET_COMPARISON(operator<=, LessOrEqual, a, b)
FRESHET_COMPARISON(operator>, Less, b, a)
FRESHET_COMPARISON(operator>=, LessOrEqual, b, a)

// Old programs have macros with the names that are in parentheses.
FRESHET_UNARY((abs), Promoted, Abs)
FRESHET_UNARY((round), Real, Round)
FRESHET_BINARY((min), Promoted, Min)
FRESHET_BINARY((max), Promoted, Max)
FRESHET_UNARY(fabs, Real, Abs)
FRESHET_UNARY(sqrt, Real, Sqrt)
FRESHET_UNARY(floor, Real, Floor)
FRESHET_UNARY(ceil, Real, Ceil)
FRESHET_UNARY((trunc), Real, Trunc)
FRESHET_UNARY(exp, Real, Exp)
FRESHET_UNARY((exp2), Real, Exp2)
FRESHET_UNARY(expm1, Real, Expm1)
FRESHET_UNARY(log, Real, Log)
FRESHET_UNARY((log2), Real, Log2)
FRESHET_UNARY(log10, Real, Log10)
FRESHET_UNARY(log1p, Real, Log1p)
FRESHET_UNARY(sin, Real, Sin)
FRESHET_UNARY(cos, Real, Cos)
FRESHET_UNARY(tan, Real, Tan)
FRESHET_UNARY(asin, Real, Asin)
FRESHET_UNARY(acos, Real, Acos)
FRESHET_UNARY(atan, Real, Atan)
FRESHET_UNARY(sinh, Real, Sinh)
FRESHET_UNARY(cosh, Real, Cosh)
FRESHET_UNARY(tanh, Real, Tanh)
FRESHET_UNARY(erf, Real, Erf)
FRESHET_BINARY(pow, Real, Pow)
FRESHET_BINARY(atan2, Real, Atan2)
FRESHET_BINARY(fmod, Real, Remainder)
FRESHET_BINARY((fmin), Real, Min)
FRESHET_BINARY((fmax), Real, Max)
// clang-format on

#undef FRESHET_UNARY
#undef FRESHET_BINARY
#undef FRESHET_ASSIGNING
#undef FRESHET_COMPARISON

template <class Held>
Scalar<Promoted<Scalar<Held>>> operator+(const Scalar<Held>& a) {
  return a;
}

template <class Held, class = Promoted<Scalar<Held>>>
Scalar<bool> operator!(const Scalar<Held>& a) {
  return a == Held();
}

// A shift has the type of its left operand.
template <class One, class Another, class = Integer<One, Another>,
          class Left = decltype(+typename NumberOf<One>::Type())>
Scalar<Left> operator<<(const One& a, const Another& b) {
  return compute<Left>(Operation::ShiftLeft, a, b);
}

template <class One, class Another, class = Integer<One, Another>,
          class Left = decltype(+typename NumberOf<One>::Type())>
Scalar<Left> operator>>(const One& a, const Another& b) {
  return compute<Left>(Operation::ShiftRight, a, b);
}

// These two come before std::min and std::max, which would wait.
template <class Held>
Scalar<Promoted<Scalar<Held>>>(min)(const Scalar<Held>& a, const Scalar<Held>& b) {
  return compute<Promoted<Scalar<Held>>>(Operation::Min, a, b);
}

template <class Held>
Scalar<Promoted<Scalar<Held>>>(max)(const Scalar<Held>& a, const Scalar<Held>& b) {
  return compute<Promoted<Scalar<Held>>>(Operation::Max, a, b);
}

template <class One, class Another, class Third, class Number = Promoted<One, Another, Third>>
Scalar<Number>(clamp)(const One& a, const Another& low, const Third& high) {
  return (min)((max)(Scalar<Number>(a), low), high);
}

template <class One, class Another, class Third>
Scalar<Real<One, Another, Third>> fma(const One& a, const Another& b, const Third& c) {
  return compute<Real<One, Another, Third>>(Operation::Fma, a, b, c);
}

// `condition ? a : b`, without a wait.
template <class Held, class One, class Another,
          class Number = typename std::common_type<typename NumberOf<One>::Type,
                                                   typename NumberOf<Another>::Type>::type>
Scalar<Number> select(const Scalar<Held>& condition, const One& a, const Another& b) {
  return Scalar<Number>::from(
      AnyScalar::apply(Operation::Select, condition, Scalar<Number>(a), Scalar<Number>(b)));
}

}  // namespace scalars
}  // namespace freshet

#endif
