// What generated code builds a kernel's callable object from. Not for programs to use.
#ifndef FRESHET_BROOK_DETAIL_KERNEL_H
#define FRESHET_BROOK_DETAIL_KERNEL_H

#include <type_traits>

#include "../Stream.h"
#include "runtime.h"

namespace brook {
namespace detail {

// For a gather declared with its sizes: a stream of any size, or a host array of that size.
template <class Element, long long... Extents>
struct SizedGather {
  SizedGather(const stream& given) : handle(given) {}
  template <class Other, class = typename std::enable_if<!suits<Other, Element>()>::type>
  SizedGather(const Stream<Other>&) = delete;

  template <class Row, class = typename std::enable_if<
                           suits<typename std::remove_all_extents<Row>::type, Element>()>::type>
  SizedGather(const Row* array) : handle(shape(Extents...)) {
    handle.read(array);
  }

  Stream<Element> handle;
};

template <class Element, long long... Extents>
Argument argument(const SizedGather<Element, Extents...>& gather) {
  return Argument{gather.handle.view(), nullptr, 0};
}

template <class Element>
Argument argument(const Stream<Element>& handle) {
  return Argument{handle.view(), nullptr, 0};
}

template <class Element>
Argument argument(const Element& value) {
  return Argument{nullptr, &value, sizeof value};
}

// Each kernel derives a class that adds a typed operator(). Objects are initialised before any
// code runs, so a constructor at file scope may call a kernel.
class KernelObject {
 public:
  constexpr explicit KernelObject(Kernel* kernel) : kernel_(kernel) {}

  Kernel& declaration() const { return *kernel_; }

 protected:
  template <class... Values>
  void call(const Values&... values) const {
    // The spare entry keeps the array legal for a kernel without parameters.
    const Argument arguments[] = {detail::argument(values)..., Argument{nullptr, nullptr, 0}};
    detail::call(*kernel_, arguments, sizeof...(Values));
  }

 private:
  Kernel* kernel_;
};

}  // namespace detail
}  // namespace brook

#endif
