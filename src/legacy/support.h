// What the older features share. They are ordinary clients of the runtime: they make streams and
// call kernels, so the planner and the back ends know nothing of them.
#pragma once

#include <string>

#include "brook/detail/kernel.h"
#include "runtime/stream.h"

namespace freshet::legacy {

using brook::detail::Argument;
using brook::detail::Component;
using brook::detail::Kernel;
using brook::detail::View;

// An element as a row of like scalars. A struct counts as floats if they fill it, and else as
// bytes.
struct Element {
  Component component;
  uint32_t length;

  static Element of(Component component, size_t bytes);
  static Element of(const View& view);

  // As the kernel language spells a number or a vector: "float2".
  std::string name() const;
};

// A kernel of this source. Equal requests share one, which lasts as long as the process.
Kernel& kernel_from(std::string source, std::string name, brook::detail::FloatMode float_mode);

// A new stream on the device of `neighbour`, or on the thread's own if that is null.
brook::stream stream_beside(const View* neighbour, size_t element_bytes, const plan::Shape& shape);

template <class T>
brook::Stream<T> stream_beside(const View* neighbour, const plan::Shape& shape) {
  brook::stream made = stream_beside(neighbour, sizeof(T), shape);
  made_of(brook::detail::ComponentOf<T>::get(), made.view());
  return made;
}

brook::stream handle_of(View* view);
plan::Shape shape_of(const View& view);

template <class... Values>
void call(Kernel& kernel, const Values&... values) {
  const Argument arguments[] = {brook::detail::argument(values)...};
  brook::detail::call(kernel, arguments, sizeof...(Values));
}

// Marks the stream. With none to carry it, the message is printed.
void fail(View* view, brook::BRerror code, std::string message);
void inherit_errors(View& heir, const View& source);

}  // namespace freshet::legacy
