// How generated code explains a call that no overload of a kernel takes. Not for programs to use.
//
// Each possible mistake has one more overload, which only calls with that mistake can see. Using it
// is an error at the call, in the words of FRESHET_REFUSED.
#ifndef FRESHET_BROOK_DETAIL_REFUSAL_H
#define FRESHET_BROOK_DETAIL_REFUSAL_H

#include <type_traits>
#include <utility>

#include "kernel.h"

// Ends a function's declaration. Clang would report `unavailable` twice.
#ifdef __clang__
#define FRESHET_REFUSED(why)                                                            \
  _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wgcc-compat\"") \
      __attribute__((__diagnose_if__(true, why, "error"))) _Pragma("clang diagnostic pop")
#elif __GNUC__ >= 12 && !defined(__CUDACC__)
#define FRESHET_REFUSED(why) __attribute__((__unavailable__(why)))
#else
#define FRESHET_REFUSED(why) = delete
#endif

namespace brook {
namespace detail {

// How far a call gets with one overload. Further is better.
constexpr int kMiscounted = 0;
constexpr int unfit_at(int place) { return 1 + place; }
constexpr int spoiled_at(int place) { return (1 << 16) + place; }
constexpr int kAccepted = 1 << 17;

template <class... Types>
struct TypeList {};

// An overload that takes calls, but is never the one that a wrong call was meant for.
template <class... Parameters>
struct Unblamed {};

// A stream that is a private base converts only where the call stands.
template <class Given, class Parameter>
struct MayConvert
    : std::integral_constant<bool, std::is_convertible<Given, Parameter>::value ||
                                       std::is_base_of<typename std::decay<Parameter>::type,
                                                       typename std::decay<Given>::type>::value> {};

// Whether the parameter would drop the fraction of a number, or spread it over a vector.
template <class Given, class Parameter>
struct IsSpoiled : std::false_type {};

template <class Given, class Element, class Rules, int Rule, bool Defers>
struct IsSpoiled<Given, const Constant<Element, Rules, Rule, Defers>&>
    : std::integral_constant<bool, std::is_floating_point<Given>::value
                                       ? !std::is_floating_point<Element>::value
                                       : IsNumber<Given>::value && IsVector<Element>::value> {};

template <class Held, class Element, class Rules, int Rule>
struct IsSpoiled<freshet::Scalar<Held>, const Constant<Element, Rules, Rule, true>&>
    : std::integral_constant<
          bool, !std::is_same<Element, bool>::value &&
                    IsSpoiled<Held, const Constant<Element, Rules, Rule, true>&>::value> {};

constexpr int worst_of(int only) { return only; }
template <class... Others>
constexpr int worst_of(int one, int another, Others... others) {
  return worst_of(one < another ? one : another, others...);
}

constexpr int best_of(int only) { return only; }
template <class... Others>
constexpr int best_of(int one, int another, Others... others) {
  return best_of(one > another ? one : another, others...);
}

template <class Arguments, class Overload, int Place = 0>
struct Progress : std::integral_constant<int, kMiscounted> {};

template <int Place>
struct Progress<TypeList<>, TypeList<>, Place> : std::integral_constant<int, kAccepted> {};

template <class Given, class... Later, class Parameter, class... Others, int Place>
struct Progress<TypeList<Given, Later...>, TypeList<Parameter, Others...>, Place>
    : std::integral_constant<
          int, worst_of(!MayConvert<Given, Parameter>::value ? unfit_at(Place)
                        : IsSpoiled<typename std::decay<Given>::type, Parameter>::value
                            ? spoiled_at(Place)
                            : kAccepted,
                        Progress<TypeList<Later...>, TypeList<Others...>, Place + 1>::value)> {};

template <class Arguments, class... Parameters>
    struct Progress<Arguments, Unblamed<Parameters...>, 0> : std::integral_constant < int,
    Progress<Arguments, TypeList<Parameters...>>::value<
        spoiled_at(0) ? kMiscounted : Progress<Arguments, TypeList<Parameters...>>::value> {};

template <class Arguments, class... Overloads>
using Verdict = std::integral_constant<int, best_of(Progress<Arguments, Overloads>::value...)>;

template <bool Condition>
using OnlyIf = typename std::enable_if<Condition, bool>::type;

// The element of a typed stream. For anything else, any type will do to refuse it.
template <class Element>
Element element_in(const StreamOf<Element>* handle);
template <class Given>
auto element_or_float(Given* given, int /*preferred*/) -> decltype(detail::element_in(given));
float element_or_float(...);

template <int Place, class... Given>
struct ElementAt {
  typedef float Type;
};

template <int Place, class First, class... Later>
struct ElementAt<Place, First, Later...> : ElementAt<Place - 1, Later...> {};

template <class First, class... Later>
struct ElementAt<0, First, Later...> {
  typedef decltype(detail::element_or_float(
      std::declval<typename std::remove_reference<First>::type*>(), 0)) Type;
};

// As a parameter, it loses to any other that could take the argument.
struct AnyArgument {
  template <class... Parts>
  AnyArgument(const Parts&... /*parts*/) {}
};

}  // namespace detail
}  // namespace brook

#endif
