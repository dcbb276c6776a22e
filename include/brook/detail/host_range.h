// Which host containers a stream's read() and write() take: anything with data() and size().
#ifndef FRESHET_BROOK_DETAIL_HOST_RANGE_H
#define FRESHET_BROOK_DETAIL_HOST_RANGE_H

#include <type_traits>

#include "../VectorDataType.h"
#include "runtime.h"

namespace brook {
namespace detail {

// Whether `count` host elements are just as many bytes as the view holds. If not, marks the stream
// with `code`, which is BR_ERROR_READ or BR_ERROR_WRITE.
FRESHET_API bool fits(View* view, size_t count, size_t element_bytes, BRerror code);

template <class Range>
typename std::remove_reference<Range>::type& some();

// A class that converts to a pointer is passed as one, unchecked.
template <class Range, class = decltype(some<Range>().size()),
          class = typename std::enable_if<!std::is_convertible<Range, const void*>::value>::type>
using ElementOf = typename std::decay<decltype(*some<Range>().data())>::type;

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

}  // namespace detail
}  // namespace brook

#endif
