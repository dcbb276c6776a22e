// Sharing memory with other libraries, with no copy and with no wait on a GPU.
#ifndef FRESHET_INTEROP_H
#define FRESHET_INTEROP_H

#include "../brook/Stream.h"

struct CUstream_st;  // cudaStream_t and CUstream point to this

namespace brook {
namespace detail {

struct Lent;

FRESHET_API View* wrap(void* memory, size_t element_bytes, unsigned rank, const long long* extents,
                       CUstream_st* queue);
// Null, with the stream marked, if it cannot be lent.
FRESHET_API Lent* lend(View* view, bool may_change, CUstream_st* queue);
FRESHET_API void* lent_memory(const Lent* lent);
FRESHET_API size_t lent_pitch(const Lent* lent);
FRESHET_API void take_back(Lent* lent);

}  // namespace detail
}  // namespace brook

namespace freshet {

// A stream whose elements are the caller's memory, dense and row-major: host memory on any back end
// but opencl, or device memory on cuda. Kernels wait for what is now on `queue`. The memory must
// outlive the stream, whose destruction waits for the calls that use it. In between, touch it only
// during a Loan or after the stream's finish().
template <class Element>
brook::Stream<Element> wrap(Element* memory, const Shape& shape, CUstream_st* queue = nullptr) {
  namespace detail = brook::detail;
  const detail::Point& extents = shape.x_first();
  return brook::stream::adopt(
      detail::made_of(detail::ComponentOf<Element>::get(),
                      detail::wrap(memory, sizeof(Element), extents.rank, extents.at, queue)));
}

// A stream's own memory, for other code to use while this exists. On cuda it is device memory: what
// is put on `queue` meanwhile runs after earlier calls and before later ones. On cpu and check it
// is host memory, and making the loan waits. A Loan<const T> only reads; any other must be the only
// user of its stream.
template <class Element>
class Loan {
  typedef typename std::remove_const<Element>::type Plain;

 public:
  explicit Loan(const brook::Stream<Plain>& stream, CUstream_st* queue = nullptr)
      : lent_(brook::detail::is_of_type(stream.view(), brook::detail::host_type<Plain>(), "Loan")
                  ? brook::detail::lend(stream.view(), !std::is_const<Element>::value, queue)
                  : nullptr) {}
  ~Loan() { brook::detail::take_back(lent_); }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  // Null if the stream is empty, or could not be lent, which its errorLog() then explains.
  Element* data() const { return static_cast<Element*>(brook::detail::lent_memory(lent_)); }
  // Elements from one row to the next: for a domain, the width of the whole stream.
  size_t pitch() const { return brook::detail::lent_pitch(lent_); }

 private:
  brook::detail::Lent* lent_;
};

}  // namespace freshet

#endif
