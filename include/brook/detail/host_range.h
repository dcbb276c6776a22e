// What a stream's read() and write() take: a pointer, an array, or anything with data() and size().
#ifndef FRESHET_BROOK_DETAIL_HOST_RANGE_H
#define FRESHET_BROOK_DETAIL_HOST_RANGE_H

#include <type_traits>

#include "../VectorDataType.h"
#include "component.h"
#include "runtime.h"

namespace brook {
namespace detail {

// What C++ knows of an element. With no bytes, it knows nothing.
struct HostType {
  Component component;
  unsigned bytes;
};

// The host's side of a transfer.
struct HostRange {
  // An array may be larger than the stream, and a container may not.
  enum Kind { kPointer, kArray, kContainer };

  Kind kind;
  size_t count;  // of elements, unless it is a pointer
  HostType element;
  HostType handle;
  // What keeps the memory alive. Null for a temporary, which no write may outlast.
  const void* owner;
};

// Unless the range suits the stream, these copy nothing and mark it with an error.
FRESHET_API void read(View* view, const void* from, const HostRange& range, const char* flags);
FRESHET_API void write(View* view, void* to, const HostRange& range, const char* flags);

// Whether a handle of this type may name the stream. If not, marks it with an error.
FRESHET_API bool is_of_type(View* view, HostType handle, const char* verb);

// Its size is 0 if it is incomplete.
template <class Type, class = size_t>
struct SizeOf : std::integral_constant<size_t, 0> {};

template <class Type>
struct SizeOf<Type, decltype(sizeof(Type))> : std::integral_constant<size_t, sizeof(Type)> {};

template <class Element>
constexpr HostType host_type() {
  typedef typename std::conditional<(SizeOf<Element>::value > 0), Element, HostType>::type Complete;
  return HostType{ComponentOf<Complete>::get(), static_cast<unsigned>(SizeOf<Element>::value)};
}

// A plain char is a byte of anything.
template <class Element, class Plain = typename std::remove_cv<Element>::type>
constexpr HostType given_type() {
  return std::is_same<Plain, char>::value ? HostType{{Component::kOpaque, 0}, 1}
                                          : host_type<Plain>();
}

template <class Range>
typename std::remove_reference<Range>::type& some();

// A pointer or an array that converts to `Void*`, other than such a pointer itself.
template <class Host, class Void, class Pointer = typename std::decay<Host>::type>
using IfAddress =
    typename std::enable_if<std::is_pointer<Pointer>::value &&
                                std::is_convertible<Pointer, Void*>::value &&
                                !std::is_void<typename std::remove_pointer<Pointer>::type>::value,
                            int>::type;

inline HostRange address_range(const void* address, HostType handle) {
  return HostRange{HostRange::kPointer, 0, HostType(), handle, address};
}

template <class Host>
HostRange address_range(const void* address, HostType handle) {
  typedef typename std::remove_reference<Host>::type Plain;
  typedef typename std::remove_pointer<typename std::decay<Host>::type>::type Row;
  const HostType element = given_type<typename std::remove_all_extents<Row>::type>();
  // The size of `extern float table[]` is unknown, and so 0.
  const size_t bytes = std::is_array<Plain>::value ? SizeOf<Plain>::value : 0;
  return HostRange{bytes > 0 ? HostRange::kArray : HostRange::kPointer,
                   bytes > 0 ? bytes / element.bytes : 0, element, handle, address};
}

// A class that converts to a pointer is passed as one, unchecked.
template <class Range, class = decltype(some<Range>().size()),
          class = typename std::enable_if<!std::is_convertible<Range, const void*>::value>::type>
using ElementOf = typename std::decay<decltype(*some<Range>().data())>::type;

// A span has no destructor, and its elements lie elsewhere.
template <class Range>
HostRange container_range(Range&& range, HostType handle) {
  typedef typename std::remove_reference<Range>::type Container;
  const void* const data = range.data();
  const void* const self = __builtin_addressof(range);
  const bool is_view =
      std::is_trivially_destructible<Container>::value &&
      reinterpret_cast<size_t>(data) - reinterpret_cast<size_t>(self) >= sizeof range;
  const void* const holder = std::is_reference<Range>::value ? self : nullptr;
  return HostRange{HostRange::kContainer, static_cast<size_t>(range.size()),
                   given_type<ElementOf<Range>>(), handle, is_view ? data : holder};
}

// Whether host elements suit a kernel that wants `Element`. Kernels know an enum only as an
// integer.
template <class Given, class Element>
constexpr bool suits() {
  return std::is_same<Given, Element>::value ||
         (std::is_enum<Given>::value && std::is_integral<Element>::value &&
          sizeof(Given) == sizeof(Element));
}

// Vectors may lie flat on the host, as floats do for a stream of float4.
template <class Range, class Element, class Given = ElementOf<Range>>
using IfHolds = typename std::enable_if<suits<Given, Element>() || suits<Element, Given>() ||
                                            suits<Given, typename ScalarOf<Element>::Type>(),
                                        bool>::type;

template <class One, class Another>
using IfUnlike = typename std::enable_if<!suits<One, Another>() && !suits<Another, One>()>::type;

}  // namespace detail
}  // namespace brook

#endif
