// Handles to streams. Copies of a handle share one stream, and a const handle can be written to.
#ifndef FRESHET_BROOK_STREAM_H
#define FRESHET_BROOK_STREAM_H

#include <type_traits>

#include "VectorDataType.h"
#include "detail/element_type.h"
#include "detail/host_range.h"
#include "detail/runtime.h"
#include "detail/shape.h"
#include "detail/standard.h"

// Generated overloads that explain a call on the wrong type live here, where only a call finds
// them.
namespace freshet_refusals {
struct Lookup {};
}  // namespace freshet_refusals

namespace brook {

template <class Element>
class Stream;

// A stream of any element type. Calls and transfers check the element's type when they run.
class stream {
 public:
  // Names no stream until one is assigned to it.
  stream() noexcept : view_(nullptr) {}
  stream(const stream& other) noexcept : view_(other.view_) { detail::retain(view_); }
  stream(stream&& other) noexcept : view_(other.view_) {
    detail::note_move(other);
    other.view_ = nullptr;
  }
  ~stream() { detail::release(view_); }

  stream& operator=(stream other) noexcept {
    detail::note_assignment(*this, other);
    exchange(other);
    return *this;
  }

  // The extents come slowest first, as in the declaration `float s<height, width>`.
  template <class Element, class... Extents>
  static Stream<Element> create(Extents... extents) {
    return Stream<Element>(detail::shape(extents...));
  }

  // Host to stream. The data is captured before this returns.
  void read(const void* from, const char* flags = nullptr) const {
    detail::read(view_, from, flags);
  }

  // Stream to host. With "async", the data is valid once isSync() is true, finish() has returned or
  // the stream's last handle has gone. A stream that carries an error gives NaNs.
  void write(void* to, const char* flags = nullptr) const { detail::write(view_, to, flags); }

  // The same for a typed pointer or an array. If its elements are of another type or too few,
  // nothing is copied and the stream is marked with an error.
  template <class Host, detail::IfAddress<const Host, const void> = 0>
  void read(const Host& from, const char* flags = nullptr) const {
    detail::read(view_, from, detail::address_range<Host>(from, {}), flags);
  }
  template <class Host, detail::IfAddress<Host, void> = 0>
  void write(Host&& to, const char* flags = nullptr) const {
    detail::write(view_, to, detail::address_range<Host>(to, {}), flags);
  }

  // And for a vector, array, span or anything else with data() and size(), which must be just as
  // large as the stream.
  template <class Range, class = detail::ElementOf<const Range>>
  void read(const Range& from, const char* flags = nullptr) const {
    detail::read(view_, from.data(), detail::container_range(from, {}), flags);
  }
  template <class Range, class = detail::ElementOf<Range>>
  void write(Range&& to, const char* flags = nullptr) const {
    detail::write(view_, to.data(), detail::container_range(static_cast<Range&&>(to), {}), flags);
  }

  // Copies the elements of a stream of the same shape, from any device.
  void assign(const stream& source) const { detail::assign(view_, source.view_); }

  // Waits until the stream is stored and its writes have arrived. False if it carries an error.
  bool finish() const { return detail::finish(view_); }
  bool isSync() const { return detail::is_sync(view_); }

  // The first error, and the text of all of them. Each clears what it returns, and neither waits.
  BRerror error() const { return detail::take_error(view_); }
  const char* errorLog() const { return detail::take_error_log(view_); }

  // A writable view of the box from `start` up to `end`. Each is an integer, an integer vector or
  // an array with an entry for each axis, x first.
  template <class Start, class End>
  stream domain(const Start& start, const End& end) const {
    const detail::Point low = detail::point(start, rank());
    const detail::Point high = detail::point(end, rank());
    // Corners of unequal rank make no box, which the runtime reports as a bad rank.
    return stream(detail::domain(view_, low.rank == high.rank ? low.rank : 0, low.at, high.at));
  }

  // The same one-dimensional stream. As a kernel's first output, it runs `count` instances.
  stream execDomain(long long count) const { return stream(detail::exec_domain(view_, count)); }

  freshet::Shape shape() const { return detail::point(detail::extents(view_), rank()); }
  unsigned rank() const { return detail::rank(view_); }
  // Axis 0 is x. Axes beyond the rank have extent 1.
  unsigned extent(unsigned axis) const {
    return axis < detail::kMaxRank ? detail::extents(view_)[axis] : 1;
  }
  size_t size() const {
    const unsigned* extents = detail::extents(view_);
    return view_ ? size_t(1) * extents[0] * extents[1] * extents[2] * extents[3] : 0;
  }

  void swap(stream& other) noexcept {
    detail::note_swap(*this, other);
    exchange(other);
  }

  // BrookGPU's members, which <brook/brt.hpp> defines.
  template <class... Extents>
  stream(const detail::FieldType* fields, long long slowest, Extents... others);
  template <class... Extents>
  stream(detail::FieldType field, long long slowest, Extents... others);
  template <class Interface, class = typename std::enable_if<std::is_same<
                                 const Interface, const detail::StreamInterface>::value>::type>
  operator Interface*() const {
    return operator->();
  }
  detail::StreamInterface* operator->() const {
    return reinterpret_cast<detail::StreamInterface*>(view_);
  }

  // For generated code.
  detail::View* view() const { return view_; }
  // Takes over the caller's reference.
  static stream adopt(detail::View* view) { return stream(view); }

 protected:
  stream(size_t element_bytes, detail::Component component, const detail::Point& extents)
      : view_(detail::made_of(component, detail::create(element_bytes, extents.rank, extents.at))) {
  }

 private:
  explicit stream(detail::View* adopted) : view_(adopted) {}

  void exchange(stream& other) noexcept {
    detail::View* const mine = view_;
    view_ = other.view_;
    other.view_ = mine;
  }

  detail::View* view_;
};

// A stream that knows its type. New streams hold zeros.
template <class Element>
class Stream : public stream, ::freshet_refusals::Lookup {
 public:
  Stream() = default;
  // The extents come x first: dimensions[0] is the width.
  Stream(unsigned axes, const unsigned* dimensions) : Stream(detail::point(dimensions, axes)) {}
  // The extents come slowest first: Stream<float> image{height, width}.
  explicit Stream(std::initializer_list<detail::Extent> extents)
      : Stream(freshet::Shape(extents)) {}
  explicit Stream(const freshet::Shape& extents)
      : stream(sizeof(Element), detail::element_type<Element>(), extents.x_first()) {}

  // A stream of another type is refused: here if its handle is typed, and otherwise when it is
  // used.
  Stream(const stream& untyped) : stream(untyped) {}
  template <class Other, class = typename std::enable_if<!detail::suits<Other, Element>()>::type>
  Stream(const Stream<Other>&) = delete;

  void read(const void* from, const char* flags = nullptr) const {
    detail::read(view(), from, detail::address_range(from, type()), flags);
  }
  void write(void* to, const char* flags = nullptr) const {
    detail::write(view(), to, detail::address_range(to, type()), flags);
  }

  template <class Host, detail::IfAddress<const Host, const void> = 0>
  void read(const Host& from, const char* flags = nullptr) const {
    detail::read(view(), from, detail::address_range<Host>(from, type()), flags);
  }
  template <class Host, detail::IfAddress<Host, void> = 0>
  void write(Host&& to, const char* flags = nullptr) const {
    detail::write(view(), to, detail::address_range<Host>(to, type()), flags);
  }

  // A container of another type is refused.
  template <class Range, detail::IfHolds<const Range, Element> = true>
  void read(const Range& from, const char* flags = nullptr) const {
    detail::read(view(), from.data(), detail::container_range(from, type()), flags);
  }
  template <class Range, detail::IfHolds<Range, Element> = true>
  void write(Range&& to, const char* flags = nullptr) const {
    detail::write(view(), to.data(), detail::container_range(static_cast<Range&&>(to), type()),
                  flags);
  }

  void swap(stream& other) noexcept { stream::swap(other); }
  template <class Other, class = detail::IfUnlike<Other, Element>>
  void swap(Stream<Other>&) = delete;

  template <class Start, class End>
  Stream domain(const Start& start, const End& end) const {
    return stream::domain(start, end);
  }

  Stream execDomain(long long count) const { return stream::execDomain(count); }

  void assign(const Stream& source) const { stream::assign(source); }

 private:
  static constexpr detail::HostType type() { return detail::host_type<Element>(); }
};

namespace detail {
template <class Handle>
using IfHandle = typename std::enable_if<std::is_base_of<stream, Handle>::value>::type;
}

inline void streamRead(const stream& to, const void* from) { to.read(from); }
inline void streamWrite(const stream& from, void* to) { from.write(to); }
template <class Handle, class Host, detail::IfAddress<const Host, const void> = 0,
          class = detail::IfHandle<Handle>>
void streamRead(const Handle& to, const Host& from) {
  to.read(from);
}
template <class Handle, class Host, detail::IfAddress<Host, void> = 0,
          class = detail::IfHandle<Handle>>
void streamWrite(const Handle& from, Host&& to) {
  from.write(to);
}
template <class Handle, class Range, class = detail::ElementOf<const Range>>
auto streamRead(const Handle& to, const Range& from) -> decltype(to.read(from)) {
  to.read(from);
}
template <class Handle, class Range, class = detail::ElementOf<Range>>
auto streamWrite(const Handle& from, Range&& to) -> decltype(from.write(to)) {
  from.write(to);
}
// Exchanges the handles. No element moves.
inline void streamSwap(stream& a, stream& b) { a.swap(b); }
template <class One, class Another, class = detail::IfUnlike<One, Another>>
void streamSwap(Stream<One>& of_one_type, Stream<Another>& of_another) = delete;

}  // namespace brook

#endif
