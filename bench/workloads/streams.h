// Shorthand for making streams and fetching their contents.
#pragma once

#include <brook/Stream.h>

#include <vector>

namespace bench {

template <class T>
brook::Stream<T> line(unsigned n, const void* data = nullptr) {
  brook::Stream<T> stream(1, &n);
  if (data != nullptr) stream.read(data);
  return stream;
}

template <class T>
brook::Stream<T> square(unsigned n, const void* data = nullptr) {
  unsigned extents[] = {n, n};
  brook::Stream<T> stream(2, extents);
  if (data != nullptr) stream.read(data);
  return stream;
}

template <class T>
std::vector<T> fetch(const brook::Stream<T>& stream, size_t n) {
  std::vector<T> values(n);
  stream.write(values.data());
  return values;
}

}  // namespace bench
