// What generated code builds a kernel's callable object from. Not for programs to use.
#ifndef FRESHET_BROOK_DETAIL_KERNEL_H
#define FRESHET_BROOK_DETAIL_KERNEL_H

#include <type_traits>

#include "../Stream.h"
#include "constant.h"
#include "element_type.h"
#include "legacy.h"
#include "runtime.h"

namespace brook {
namespace detail {

// Unlike the template's own name, this one survives brook.hpp.
template <class Element>
using StreamOf = Stream<Element>;

// A typed handle may have been made from an untyped one, so the runtime compares the types.
template <class Element>
Argument argument(const Stream<Element>& handle) {
  return Argument{handle.view(), nullptr, code_of(element_type<Element>())};
}

// The C array with these extents.
template <class Element, long long... Extents>
struct ArrayOf {
  typedef Element Type;
};

template <class Element, long long Slowest, long long... Others>
struct ArrayOf<Element, Slowest, Others...> {
  typedef typename ArrayOf<Element, Others...>::Type Row;
  typedef Row Type[Slowest];
};

// For a gather declared with its sizes: a stream of any size, or a host array of that size.
template <class Element, long long... Extents>
struct SizedGather {
  SizedGather(const stream& given) : handle(given) {}
  template <class Other, class = typename std::enable_if<!suits<Other, Element>()>::type>
  SizedGather(const Stream<Other>&) = delete;

  // An array, or a pointer to its first row or element.
  template <class Array,
            class Row = typename std::remove_pointer<typename std::decay<const Array>::type>::type,
            class = typename std::enable_if<
                std::is_pointer<typename std::decay<Array>::type>::value &&
                suits<typename std::remove_cv<typename std::remove_all_extents<Row>::type>::type,
                      Element>()>::type>
  SizedGather(const Array& array) : handle(shape(Extents...)) {
    typedef ArrayOf<Element, Extents...> Declared;
    static_assert(std::extent<Array>::value == 0 ||
                      std::extent<Array>::value * sizeof(Row) >= sizeof(typename Declared::Type),
                  "the host array is smaller than the kernel's gather");
    static_assert(std::rank<Row>::value == 0 || sizeof...(Extents) == 1 ||
                      sizeof(Row) == sizeof(typename Declared::Row),
                  "the host array's rows differ in length from those of the kernel's gather");
    handle.read(static_cast<const void*>(array));
  }

  Stream<Element> handle;
};

template <class Element, long long... Extents>
Argument argument(const SizedGather<Element, Extents...>& gather) {
  return argument(gather.handle);
}

inline Argument argument(const stream& handle) { return Argument{handle.view(), nullptr, 0}; }

// The handle that a `vout` parameter replaces.
inline Argument argument(stream* handle) { return Argument{nullptr, handle, 0}; }

// The same, where a handle of another type is refused.
template <class Element>
struct VoutOf {
  VoutOf(stream& given) : handle(&given), former(given.view()) {}
  template <class Other, class = typename std::enable_if<!suits<Other, Element>()>::type>
  VoutOf(Stream<Other>&) = delete;
  VoutOf(const VoutOf&) = default;
  // The library, which made the result, knows its layout but not its type.
  ~VoutOf() {
    if (handle->view() != former) made_of(element_type<Element>(), handle->view());
  }

  stream* handle;
  const View* former;
};

template <class Element>
Argument argument(const VoutOf<Element>& vout) {
  return argument(vout.handle);
}

template <class Element>
Argument argument(const Element& value) {
  return Argument{nullptr, &value, sizeof value};
}

// Each kernel derives a class that adds a typed operator(). Objects are initialised before any
// code runs, so a constructor at file scope may call a kernel.
class KernelObject {
 public:
  constexpr explicit KernelObject(Kernel* kernel) : kernel_(kernel), has_had_region_(false) {}

  // These confine this thread's next call of the kernel to a box of its instances, given x first.
  void domainOffset(const uint4& origin) const { confine(&Region::origin, origin); }
  void domainSize(const uint4& size) const { confine(&Region::extents, size); }

  Kernel& declaration() const { return *kernel_; }

  template <class... Values>
  void call_in_any_width(const Values&... values) const {
    call_by(detail::call_in_any_width, values...);
  }

 protected:
  template <class... Values>
  void call(const Values&... values) const {
    const bool may_have_region = __atomic_load_n(&has_had_region_, __ATOMIC_RELAXED);
    call_by(may_have_region ? call_in_region : detail::call, values...);
  }

  template <class... Values>
  void call_by(void (&way)(Kernel&, const Argument*, size_t), const Values&... values) const {
    // The spare entry keeps the array legal for a kernel without parameters.
    const Argument arguments[] = {detail::argument(values)..., Argument{nullptr, nullptr, 0}};
    way(*kernel_, arguments, sizeof...(Values));
  }

 private:
  void confine(unsigned (Region::*part)[4], const uint4& value) const {
    __atomic_store_n(&has_had_region_, true, __ATOMIC_RELAXED);
    Region& region = next_region(*kernel_);
    for (unsigned axis = 0; axis < 4; axis++) (region.*part)[axis] = value[axis];
  }

  Kernel* kernel_;
  mutable bool has_had_region_;  // spares other kernels the search for one
};

}  // namespace detail
}  // namespace brook

#endif
