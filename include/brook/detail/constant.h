// How generated code refuses an argument of the wrong type, or a number that would not survive.
// Not for programs to use.
//
// `Rules::refuse<n>()` does not compile, and states the kernel's n-th rule as the reason.
#ifndef FRESHET_BROOK_DETAIL_CONSTANT_H
#define FRESHET_BROOK_DETAIL_CONSTANT_H

#include <type_traits>

#include "../Stream.h"
#include "any_scalar.h"

namespace brook {
namespace detail {

// As the `bytes` of an Argument: its data is a long double that the parameter cannot hold.
constexpr size_t kUnfitNumber = ~size_t(0);

template <class Number>
using IsNumber =
    std::integral_constant<bool, std::is_arithmetic<Number>::value || std::is_enum<Number>::value>;

// A plain char is a byte of text, whichever sign it has.
template <class Integer, class Given>
bool survives_as(Integer value, Given given, std::false_type /*is_real*/) {
  const bool is_text = sizeof(Integer) == 1 && sizeof(Given) == 1 &&
                       (std::is_same<Integer, char>::value || std::is_same<Given, char>::value);
  typedef decltype(+given) Promoted;
  return std::is_same<Integer, bool>::value || is_text ||
         (static_cast<Promoted>(value) == +given &&
          (+value < decltype(+value)()) == (+given < Promoted()));
}

// Rounding is no loss, but overflow is.
template <class Real, class Given>
bool survives_as(Real value, Given given, std::true_type /*is_real*/) {
  typedef decltype(value + given) Wider;
  return sizeof(Real) == sizeof(Wider) || !__builtin_isinf(value) ||
         __builtin_isinf(static_cast<Wider>(given));
}

// A number or a vector, for a kernel's parameter. Unless it `Defers`, it waits for a Scalar.
template <class Element, class Rules, int Rule, bool Defers = true>
class Constant {
 public:
  typedef typename ScalarOf<Element>::Type Scalar;

  template <class Given, typename std::enable_if<IsNumber<Given>::value &&
                                                     std::is_convertible<Given, Element>::value,
                                                 bool>::type = true>
  Constant(Given given)
      : Constant(given, std::integral_constant<bool, suits_types<Given>()>(), 0) {}

  // What a class converts to is the class's business.
  template <class Given,
            typename std::enable_if<!IsNumber<Given>::value &&
                                        std::is_convertible<const Given&, Element>::value,
                                    bool>::type = true>
  Constant(const Given& given) : value_(converted(given)) {}

  // The runtime converts it, and checks an integer that might not fit.
  template <class Given, typename std::enable_if<Defers && (std::is_same<Given, Element>::value ||
                                                            (std::is_arithmetic<Given>::value &&
                                                             !std::is_same<Element, bool>::value)),
                                                 bool>::type = true>
  Constant(const freshet::Scalar<Given>& given) : scalar_(&given) {
    accept(std::integral_constant<bool,
                                  std::is_same<Given, Element>::value || suits_types<Given>()>());
  }

  // For a list in braces.
  Constant() = default;
  template <class... Others, class Vector = Element,
            typename std::enable_if<IsVector<Vector>::value, bool>::type = true>
  Constant(Scalar x, Scalar y, Others... others) : value_(x, y, others...) {}

  Argument argument() const {
    if (scalar_ != nullptr) return detail::argument(*scalar_);
    return is_unfit_ ? Argument{nullptr, &unfit_, kUnfitNumber}
                     : Argument{nullptr, &value_, sizeof value_};
  }

 private:
  template <class Given>
  static constexpr bool suits_types() {
    return !IsVector<Element>::value &&
           (std::is_floating_point<Element>::value || !std::is_floating_point<Given>::value);
  }

  static void accept(std::true_type /*suits*/) {}
  template <class Unsuited>
  static void accept(Unsuited /*suits*/) {
    Rules::template refuse<Rule>();
  }

  static Element converted(const Element& value) { return value; }

  template <class Given>
  Constant(Given given, std::true_type /*suits*/, int /*unused*/)
      : value_(static_cast<Element>(given)),
        is_unfit_(!survives_as(value_, given, std::is_floating_point<Element>())),
        unfit_(is_unfit_ ? static_cast<long double>(given) : 0) {}

  template <class Given>
  Constant(Given /*given*/, std::false_type /*suits*/, int /*unused*/) {
    Rules::template refuse<Rule>();
  }

  Element value_ = Element();
  bool is_unfit_ = false;
  const freshet::AnyScalar* scalar_ = nullptr;
  long double unfit_ = 0;
};

template <class Element, class Rules, int Rule, bool Defers>
Argument argument(const Constant<Element, Rules, Rule, Defers>& constant) {
  return constant.argument();
}

// Structs and the like are taken as they are.
template <class Element, class Rules, int Rule, bool Defers = true>
using ConstantOf =
    typename std::conditional<std::is_arithmetic<typename ScalarOf<Element>::Type>::value,
                              Constant<Element, Rules, Rule, Defers>, Element>::type;

// Whether `Given` is a typed stream, of something other than `Element`.
template <class Given, class Element>
struct IsOtherStream : std::false_type {};

template <class Other, class Element>
struct IsOtherStream<Stream<Other>, Element>
    : std::integral_constant<bool, !suits<Other, Element>()> {};

// The same for a reduction's target, which may also be a variable.
template <class Given, class Element>
struct IsOtherTarget
    : std::integral_constant<bool, std::is_base_of<stream, Given>::value
                                       ? IsOtherStream<Given, Element>::value
                                       : !std::is_convertible<Given&, Element&>::value> {};

template <class Element>
struct IsOtherTarget<freshet::Scalar<Element>, Element> : std::false_type {};

// For the overload that says which argument is wrong. It must not capture a call on no stream,
// which may be meant for another function of the kernel's name.
template <class First, int Rule>
using IfRefused =
    typename std::enable_if<std::is_base_of<stream, First>::value && Rule >= 0, bool>::type;

}  // namespace detail
}  // namespace brook

#endif
