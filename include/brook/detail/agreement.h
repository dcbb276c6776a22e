// How generated code has the C++ compiler confirm that host code sees what the kernels saw.
#ifndef FRESHET_BROOK_DETAIL_AGREEMENT_H
#define FRESHET_BROOK_DETAIL_AGREEMENT_H

#include <stddef.h>

#include <type_traits>

namespace brook {
namespace detail {

// A hash of text that passes over spaces. It halves the text, since C++11 can only recurse.
struct Spelling {
  unsigned long long hash;
  unsigned long long scale;
};

constexpr Spelling joined(Spelling left, Spelling right) {
  return Spelling{left.hash * right.scale + right.hash, left.scale * right.scale};
}

constexpr Spelling spelling_of(const char* text, size_t length) {
  return length > 1                    ? joined(spelling_of(text, length / 2),
                                                spelling_of(text + length / 2, length - length / 2))
         : length == 0 || *text == ' ' ? Spelling{0, 1}
                                       : Spelling{static_cast<unsigned char>(*text), 0x100000001b3};
}

template <size_t HostSize, size_t KernelsSize>
constexpr bool spelt_alike(const char (&host)[HostSize], const char (&kernels)[KernelsSize]) {
  return spelling_of(host, HostSize - 1).hash == spelling_of(kernels, KernelsSize - 1).hash;
}

template <size_t Size>
struct AnyStruct {};

// Integers of one size and sign are alike. Enums and chars have no sign to speak of.
template <class Host, class Kernels>
struct Alike : std::integral_constant<
                   bool, std::is_same<Host, Kernels>::value ||
                             (sizeof(Host) == sizeof(Kernels) && std::is_integral<Kernels>::value &&
                              (std::is_enum<Host>::value || std::is_same<Host, char>::value ||
                               (std::is_integral<Host>::value &&
                                std::is_signed<Host>::value == std::is_signed<Kernels>::value)))> {
};

template <class Host, size_t Size>
struct Alike<Host, AnyStruct<Size>>
    : std::integral_constant<bool, std::is_class<Host>::value && sizeof(Host) == Size> {};

template <class Host, class Kernels, size_t Length>
struct Alike<Host[Length], Kernels[Length]> : Alike<Host, Kernels> {};

}  // namespace detail
}  // namespace brook

#define FRESHET_CURE "; give brcc the -D, -U and -I that the C++ compiler has"
#define FRESHET_QUOTED(...) #__VA_ARGS__
#define FRESHET_EXPANDED(...) FRESHET_QUOTED(__VA_ARGS__)

#define FRESHET_SAME_MACRO(name, use, text)                                \
  static_assert(::brook::detail::spelt_alike(FRESHET_EXPANDED(use), text), \
                "the macro " name " is `" text                             \
                "` in kernels, but `" FRESHET_EXPANDED(use) "` in host code" FRESHET_CURE)

#define FRESHET_SAME_OUTCOME(is_same, text)                                 \
  static_assert(is_same, "kernels and host code disagree on whether `" text \
                         "` "                                               \
                         "holds" FRESHET_CURE)

#define FRESHET_SAME_SIZE(owner, size)                                             \
  static_assert(sizeof(owner) == size, "kernels and host code disagree on " #owner \
                                       ", which has " #size " bytes in kernels" FRESHET_CURE)

#define FRESHET_SAME_VALUE(owner, name, value)                         \
  static_assert(static_cast<unsigned long long>(owner::name) == value, \
                "kernels and host code disagree on the value of " #name FRESHET_CURE)

#define FRESHET_SAME_MEMBER(owner, member, offset, expected)                                   \
  static_assert(                                                                               \
      offsetof(owner, member) == offset &&                                                     \
          ::brook::detail::Alike<                                                              \
              typename ::std::remove_cv<decltype(static_cast<owner*>(nullptr)->member)>::type, \
              expected>::value,                                                                \
      "kernels and host code disagree on " #owner "::" #member ", which is " #expected         \
      " at byte " #offset " in kernels" FRESHET_CURE)

#endif
