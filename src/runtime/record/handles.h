// For the parts of the library that make streams and call kernels as a program does.
#pragma once

#include <algorithm>

#include "brook/detail/kernel.h"
#include "runtime/streams/engines.h"
#include "runtime/streams/stream.h"

namespace freshet::runtime {

inline brook::stream handle_of(View* view) {
  brook::detail::retain(view);
  return brook::stream::adopt(view);
}

// A new stream on the device of `neighbour`, or on the thread's own if that is null.
inline brook::stream stream_beside(const View* neighbour, size_t element_bytes,
                                   const plan::Shape& shape) {
  Engine& engine = neighbour != nullptr ? *neighbour->stream->engine : current_engine();
  long long extents[ir::kMaxRank];
  std::ranges::copy(shape.extents, extents);
  return brook::stream::adopt(create_stream(engine, element_bytes, shape.rank, extents));
}

template <class T>
brook::Stream<T> stream_beside(const View* neighbour, const plan::Shape& shape) {
  brook::stream made = stream_beside(neighbour, sizeof(T), shape);
  made_of(brook::detail::ComponentOf<T>::get(), made.view());
  return made;
}

// Both are on one device.
inline void inherit_errors(View& heir, const View& source) {
  const Lock lock(heir.stream->engine->mutex);
  heir.stream->value->marks.inherit(source.stream->value->marks);
}

// With handles and plain values.
template <class... Values>
void call_with(brook::detail::Kernel& kernel, const Values&... values) {
  const brook::detail::Argument arguments[] = {brook::detail::argument(values)...};
  brook::detail::call(kernel, arguments, sizeof...(Values));
}

}  // namespace freshet::runtime
