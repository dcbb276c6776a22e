// Streams to and from NumPy's .npy files and PNG images.
#ifndef FRESHET_FILES_H
#define FRESHET_FILES_H

#include <string>
#include <type_traits>
#include <vector>

#include "../brook/Stream.h"
#include "exceptions.h"

namespace freshet {

// What every function here throws, with or without use_exceptions(). It names the file and the
// cause, and its code is BR_ERROR_READ for a load and BR_ERROR_WRITE for a save.
class FRESHET_API FileError : public Exception {
 public:
  using Exception::Exception;
};

namespace detail {

struct FileElement {
  char kind;  // of a component, as NumPy spells it: 'b', 'i', 'u' or 'f'
  unsigned component_bytes;
  unsigned components;
};

template <class T, class = void>
struct FileTraits {
  static_assert(std::is_arithmetic<T>::value && sizeof(T) <= 8,
                "a file holds numbers or vectors of them; save a struct's members one by one");
  // The kernels' char is signed on every host.
  static constexpr bool kIsSigned = std::is_signed<T>::value || std::is_same<T, char>::value;
  static constexpr char kKind = std::is_same<T, bool>::value       ? 'b'
                                : std::is_floating_point<T>::value ? 'f'
                                : kIsSigned                        ? 'i'
                                                                   : 'u';
  using Component = T;
};

template <class T>
struct FileTraits<T, typename std::enable_if<std::is_enum<T>::value>::type>
    : FileTraits<typename std::underlying_type<T>::type> {};

template <class T>
struct FileTraits<T, typename std::enable_if<brook::detail::IsVector<T>::value>::type>
    : FileTraits<typename brook::detail::ScalarOf<T>::Type> {};

template <class T>
FileElement file_element() {
  constexpr unsigned kBytes = sizeof(typename FileTraits<T>::Component);
  return {FileTraits<T>::kKind, kBytes, unsigned{sizeof(T)} / kBytes};
}

template <class T>
FileElement pixel_element() {
  using Sample = typename FileTraits<T>::Component;
  static_assert(std::is_same<Sample, uchar>::value || std::is_same<Sample, ushort>::value ||
                    std::is_same<Sample, float>::value,
                "a pixel is a uchar, a ushort, a float, or a vector of them");
  return file_element<T>();
}

using MakeStream = brook::stream (*)(const brook::detail::Point& extents);

template <class T>
brook::stream make_stream(const brook::detail::Point& extents) {
  return brook::Stream<T>(extents);
}

FRESHET_API brook::stream load_npy(const std::string& path, FileElement element, MakeStream make);
FRESHET_API brook::stream load_png(const std::string& path, FileElement pixel, MakeStream make);
FRESHET_API void save_npy(const std::string& path, const brook::stream& from, FileElement element);
FRESHET_API void save_png(const std::string& path, const brook::stream& from, FileElement pixel);

}  // namespace detail

// A new stream with the array's shape. The types must agree: nothing is converted. A vector takes
// the last axis, and float2 and double2 also take complex numbers.
template <class Element>
brook::Stream<Element> load_npy(const std::string& path) {
  return detail::load_npy(path, detail::file_element<Element>(), detail::make_stream<Element>);
}

// A new stream of rank 2, top row first. Pixels of 1 to 4 components are grey, grey and alpha, RGB,
// and RGBA; floats run from 0 to 1. Any PNG file is converted to any of these.
template <class Pixel>
brook::Stream<Pixel> load_png(const std::string& path) {
  return detail::load_png(path, detail::pixel_element<Pixel>(), detail::make_stream<Pixel>);
}

// A save waits for the stream. If it fails, or the stream carries an error, an old file is kept.
template <class Element>
void save_npy(const std::string& path, const brook::Stream<Element>& from) {
  detail::save_npy(path, from, detail::file_element<Element>());
}

// Floats are clamped to 0 and 1, and take 16 bits.
template <class Pixel>
void save_png(const std::string& path, const brook::Stream<Pixel>& from) {
  detail::save_png(path, from, detail::pixel_element<Pixel>());
}

// Each element chooses one of up to 256 colours.
FRESHET_API void save_png(const std::string& path, const brook::Stream<uchar>& from,
                          const std::vector<uchar3>& palette);

}  // namespace freshet

#endif
