// Streams to and from NumPy's files and PNG images. On ranks, all of them load or save a file
// together, and get the same errors. Of a large .npy file, each handles only its own rows.
#ifndef FRESHET_FILES_H
#define FRESHET_FILES_H

#include <string>
#include <type_traits>
#include <utility>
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

// An element, or a member of one: a number or a struct, or an array of them.
struct FileType {
  char kind;  // as NumPy spells it: 'b', 'i', 'u' or 'f'; or 'R' for a struct
  unsigned item_bytes;
  std::vector<unsigned> shape;
  std::vector<FileType> members;
  std::string name;
  size_t offset;
};

template <class T, class = void>
struct FileTraits;

// What freshet_fields(value, field) is given as `field`.
struct MemberList {
  template <class Member>
  void operator()(const char* name, const Member& member) {
    members.push_back(FileTraits<Member>::get());
    members.back().name = name;
    members.back().offset = static_cast<size_t>(reinterpret_cast<const char*>(&member) - start);
  }

  const char* start;
  std::vector<FileType> members;
};

template <class T, class = void>
struct HasFields : std::false_type {};

template <class T>
struct HasFields<T, decltype(void(freshet_fields(std::declval<T&>(), std::declval<MemberList&>())))>
    : std::true_type {};

template <class T, class>
struct FileTraits {
  static_assert(HasFields<T>::value,
                "a file holds numbers, vectors, and the structs that kernels take; for another "
                "struct, define freshet_fields as docs/library.md shows");

  static FileType get() {
    std::vector<T> sample(1);  // it may be too large for the stack
    MemberList list = {reinterpret_cast<const char*>(sample.data()), {}};
    freshet_fields(sample[0], list);
    return {'R', sizeof(T), {}, list.members, "", 0};
  }
};

template <class T>
struct FileTraits<T, typename std::enable_if<std::is_integral<T>::value ||
                                             brook::detail::IsReal<T>::value>::type> {
  static_assert(sizeof(T) <= 8, "kernels have no number of this size");

  static FileType get() {
    const char kind = std::is_same<T, bool>::value        ? 'b'
                      : brook::detail::IsReal<T>::value   ? 'f'
                      : brook::detail::IsSigned<T>::value ? 'i'
                                                          : 'u';
    return {kind, sizeof(T), {}, {}, "", 0};
  }
};

template <class T>
struct FileTraits<T, typename std::enable_if<std::is_enum<T>::value>::type>
    : FileTraits<typename std::underlying_type<T>::type> {};

template <class T, size_t Length>
struct FileTraits<T[Length], void> {
  static FileType get() {
    FileType type = FileTraits<T>::get();
    type.shape.insert(type.shape.begin(), Length);
    return type;
  }
};

template <class T>
struct FileTraits<T, typename std::enable_if<brook::detail::IsVector<T>::value>::type>
    : FileTraits<decltype(T::x)[sizeof(T) / sizeof(T::x)]> {};

template <class T>
FileType pixel_type() {
  using Sample = typename brook::detail::ScalarOf<T>::Type;
  static_assert(std::is_same<Sample, uchar>::value || std::is_same<Sample, ushort>::value ||
                    std::is_same<Sample, float>::value,
                "a pixel is a uchar, a ushort, a float, or a vector of them");
  return FileTraits<T>::get();
}

using MakeStream = brook::stream (*)(const brook::detail::Point& extents);

template <class T>
brook::stream make_stream(const brook::detail::Point& extents) {
  return brook::Stream<T>(extents);
}

FRESHET_API brook::stream load_npy(const std::string& path, const FileType& element,
                                   MakeStream make);
// No name stands for the only array.
FRESHET_API brook::stream load_npz(const std::string& path, const std::string* name,
                                   const FileType& element, MakeStream make);
FRESHET_API brook::stream load_png(const std::string& path, const FileType& pixel, MakeStream make);
FRESHET_API void save_npy(const std::string& path, const brook::stream& from,
                          const FileType& element);
FRESHET_API void save_png(const std::string& path, const brook::stream& from,
                          const FileType& pixel);

}  // namespace detail

// A new stream with the array's shape. Numbers of any type are converted, unless more than the
// rounding of a float would change one. A vector takes the last axis, or if it has two components a
// complex number. A struct takes the fields that have its members' names.
template <class Element>
brook::Stream<Element> load_npy(const std::string& path) {
  return detail::load_npy(path, detail::FileTraits<Element>::get(), detail::make_stream<Element>);
}

// The same for an array of a .npz file, stored or compressed.
template <class Element>
brook::Stream<Element> load_npz(const std::string& path, const std::string& name) {
  return detail::load_npz(path, &name, detail::FileTraits<Element>::get(),
                          detail::make_stream<Element>);
}

// The same for a file that has only one.
template <class Element>
brook::Stream<Element> load_npz(const std::string& path) {
  return detail::load_npz(path, nullptr, detail::FileTraits<Element>::get(),
                          detail::make_stream<Element>);
}

// The names of its arrays.
FRESHET_API std::vector<std::string> list_npz(const std::string& path);

// A new stream of rank 2, top row first. Pixels of 1 to 4 components are grey, grey and alpha, RGB,
// and RGBA; floats run from 0 to 1. Any PNG file is converted to any of these.
template <class Pixel>
brook::Stream<Pixel> load_png(const std::string& path) {
  return detail::load_png(path, detail::pixel_type<Pixel>(), detail::make_stream<Pixel>);
}

// A save waits for the stream. If it fails, or the stream carries an error, an old file is kept.
template <class Element>
void save_npy(const std::string& path, const brook::Stream<Element>& from) {
  detail::save_npy(path, from, detail::FileTraits<Element>::get());
}

// Floats must be from 0 to 1, and take 16 bits.
template <class Pixel>
void save_png(const std::string& path, const brook::Stream<Pixel>& from) {
  detail::save_png(path, from, detail::pixel_type<Pixel>());
}

// Each element chooses one of up to 256 colours.
FRESHET_API void save_png(const std::string& path, const brook::Stream<uchar>& from,
                          const std::vector<uchar3>& palette);

}  // namespace freshet

#endif
