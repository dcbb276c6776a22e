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

template <class T>
struct NumberOf<Scalar<T>, false> : NumberOf<T> {};

template <class... Operands>
struct HasScalar : std::false_type {};

template <class First, class... Others>
struct HasScalar<First, Others...>
    : std::integral_constant<bool, std::is_base_of<AnyScalar, First>::value ||
                                       HasScalar<Others...>::value> {};

// The type in which C++ would do arithmetic on these.
template <class A, class B = A, class C = A>
using Promoted =
    typename std::enable_if<HasScalar<A, B, C>::value,
                            decltype(typename NumberOf<A>::Type() + typename NumberOf<B>::Type() +
                                     typename NumberOf<C>::Type())>::type;

// The same for <cmath>, which takes an integer as a double.
template <class Operand, class Number = typename NumberOf<Operand>::Type>
using RealOf = typename std::conditional<std::is_integral<Number>::value, double, Number>::type;

template <class A, class B = A, class C = A>
using Real = typename std::enable_if<HasScalar<A, B, C>::value,
                                     decltype(RealOf<A>() + RealOf<B>() + RealOf<C>())>::type;

template <class A, class B = A>
using Integer = decltype(Promoted<A, B>() % Promoted<A, B>());

// For &, | and ^, which keep two bools a bool.
template <class A, class B>
using Bits = typename std::conditional<std::is_same<typename NumberOf<A>::Type, bool>::value &&
                                           std::is_same<typename NumberOf<B>::Type, bool>::value,
                                       bool, Integer<A, B>>::type;

// T is a number, a vector or a plain struct. It starts as zero.
template <class T>
class Scalar : public AnyScalar {
  static_assert(!std::is_same<T, long double>::value, "no device has long double; use double");

  template <class Other>
  using IfNumbers = typename std::enable_if<std::is_arithmetic<T>::value &&
                                            std::is_arithmetic<Other>::value>::type;

 public:
  Scalar() : Scalar(T()) {}
  Scalar(const T& plain) : AnyScalar(brook::detail::element_type<T>(), &plain, sizeof plain) {}
  template <class Other, class = IfNumbers<Other>>
  Scalar(const Scalar<Other>& other) : AnyScalar(convert<Other>(other)) {}
  // A vector, from a Scalar or a plain number for each component.
  template <class X, class Y, class... Others>
  Scalar(const X& x, const Y& y, const Others&... others) : AnyScalar(join(x, y, others...)) {}
  // What a stream or a domain of one element holds now.
  explicit Scalar(const brook::Stream<T>& element) : AnyScalar(of(element)) {}

  // These two wait.
  T value() const {
    T plain = T();
    read(&plain);
    return plain;
  }
  operator T() const { return value(); }

  // As in `range.member(&float2::x)`.
  template <class Member, class Class>
  Scalar<Member> member(Member Class::* which) const {
    const T example = T();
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
    return std::is_same<T, bool>::value ? apply(Operation::NotEqual, other, Scalar<Other>())
                                        : other.converted(brook::detail::element_type<T>());
  }

  template <class... Parts>
  static AnyScalar join(const Parts&... given) {
    typedef typename brook::detail::ScalarOf<T>::Type Part;
    static_assert(sizeof...(Parts) * sizeof(Part) == sizeof(T),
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

#define FRESHET_UNARY(name, Number, operation)                  \
  template <class T>                                            \
  Scalar<Number<Scalar<T>>> name(const Scalar<T>& a) {          \
    return compute<Number<Scalar<T>>>(Operation::operation, a); \
  }

#define FRESHET_BINARY(name, Number, operation)               \
  template <class A, class B>                                 \
  Scalar<Number<A, B>> name(const A& a, const B& b) {         \
    return compute<Number<A, B>>(Operation::operation, a, b); \
  }

#define FRESHET_ASSIGNING(name, symbol)                       \
  template <class T, class B, class = Promoted<Scalar<T>, B>> \
  Scalar<T>& name(Scalar<T>& a, const B& b) {                 \
    return a = a symbol b;                                    \
  }

#define FRESHET_COMPARISON(name, operation, first, second)             \
  template <class A, class B, class Number = Promoted<A, B>>           \
  Scalar<bool> name(const A& a, const B& b) {                          \
    return compute<Number, bool>(Operation::operation, first, second); \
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

template <class T>
Scalar<Promoted<Scalar<T>>> operator+(const Scalar<T>& a) {
  return a;
}

template <class T, class = Promoted<Scalar<T>>>
Scalar<bool> operator!(const Scalar<T>& a) {
  return a == T();
}

// A shift has the type of its left operand.
template <class A, class B, class = Integer<A, B>,
          class Left = decltype(+typename NumberOf<A>::Type())>
Scalar<Left> operator<<(const A& a, const B& b) {
  return compute<Left>(Operation::ShiftLeft, a, b);
}

template <class A, class B, class = Integer<A, B>,
          class Left = decltype(+typename NumberOf<A>::Type())>
Scalar<Left> operator>>(const A& a, const B& b) {
  return compute<Left>(Operation::ShiftRight, a, b);
}

// These two come before std::min and std::max, which would wait.
template <class T>
Scalar<Promoted<Scalar<T>>>(min)(const Scalar<T>& a, const Scalar<T>& b) {
  return compute<Promoted<Scalar<T>>>(Operation::Min, a, b);
}

template <class T>
Scalar<Promoted<Scalar<T>>>(max)(const Scalar<T>& a, const Scalar<T>& b) {
  return compute<Promoted<Scalar<T>>>(Operation::Max, a, b);
}

template <class A, class B, class C, class Number = Promoted<A, B, C>>
Scalar<Number>(clamp)(const A& a, const B& low, const C& high) {
  return (min)((max)(Scalar<Number>(a), low), high);
}

template <class A, class B, class C>
Scalar<Real<A, B, C>> fma(const A& a, const B& b, const C& c) {
  return compute<Real<A, B, C>>(Operation::Fma, a, b, c);
}

// `condition ? a : b`, without a wait.
template <class T, class A, class B,
          class Number = typename std::common_type<typename NumberOf<A>::Type,
                                                   typename NumberOf<B>::Type>::type>
Scalar<Number> select(const Scalar<T>& condition, const A& a, const B& b) {
  return Scalar<Number>::from(
      AnyScalar::apply(Operation::Select, condition, Scalar<Number>(a), Scalar<Number>(b)));
}

}  // namespace scalars
}  // namespace freshet

#endif
