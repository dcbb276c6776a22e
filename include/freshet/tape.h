// Derivatives of whole programs.
//
//   freshet::Tape tape;                                // records from here on
//   for (int i = 0; i < steps; i++) { step(a, c, b); streamSwap(a, b); }
//   misfit(a, seen, loss);                             // a Scalar
//   std::tie(da, dc) = tape.gradient(loss, a, c);      // by the values that they had at the start
//
// A derivative is right, or else the results carry an error that says what stood in its way.
#ifndef FRESHET_TAPE_H
#define FRESHET_TAPE_H

#include <stddef.h>

#include <functional>
#include <memory>
#include <tuple>
#include <vector>

#include "../brook/detail/kernel.h"
#include "scalar.h"

namespace freshet {

// A stream, a domain or a Scalar. An empty one stands for a derivative of zero.
class Quantity {
 public:
  Quantity() = default;
  Quantity(const brook::stream& elements) : stream_(elements), handle_(&elements) {}
  Quantity(const AnyScalar& value) : scalar_(value), handle_(&value) {}

  bool is_stream() const { return stream_.view() != nullptr; }
  bool is_scalar() const { return scalar_.expression() != nullptr; }
  // Each is an empty handle if it is the other. Any kernel takes either.
  const brook::stream& stream() const { return stream_; }
  const AnyScalar& scalar() const { return scalar_; }

  // With the type of a handle like this one.
  template <class Element>
  brook::detail::StreamOf<Element> like(const brook::detail::StreamOf<Element>& /*other*/) const {
    return stream_;
  }
  template <class Held>
  Scalar<Held> like(const Scalar<Held>& /*other*/) const {
    return Scalar<Held>::from(scalar_);
  }
  brook::stream like(const brook::stream& /*other*/) const { return stream_; }
  AnyScalar like(const AnyScalar& /*other*/) const { return scalar_; }

  // For the library: where the handle lay that it was made from.
  const void* handle() const { return handle_; }

 private:
  brook::stream stream_;
  AnyScalar scalar_;
  const void* handle_ = nullptr;
};

typedef std::vector<Quantity> Quantities;

// Records the calls of its thread, and of threads that have no tape, until it is stopped or asked
// for a derivative. It may be asked any number of times. No function waits, unless the program
// scatters, and each gives new streams and Scalars of the same types.
//
// A source counts with the value that it had when the tape began, whatever streamSwap has done
// since or, if it is younger, with its first. One that a call overwrites unread is an error, and so
// is a handle that `=` or std::swap has left with another stream. A target counts with its last
// value on the tape.
class FRESHET_API Tape {
 public:
  // It keeps at most about `budget` bytes of intermediate values, and computes the others again. By
  // default that is 13 times the state of the program's loop, and no less than 26 streams.
  explicit Tape(size_t budget = 0);
  Tape(Tape&& other) noexcept;
  Tape& operator=(Tape&& other) noexcept;
  ~Tape();

  void stop();

  // Of one float or double, by each source.
  Quantities gradient(const Quantity& loss, const Quantities& sources);
  // Reverse mode: the gradient of the sum of the targets, weighted by their cotangents.
  Quantities vjp(const Quantities& targets, const Quantities& sources,
                 const Quantities& cotangents);
  // Forward mode: how each target changes as the sources move along their tangents.
  Quantities jvp(const Quantities& targets, const Quantities& sources, const Quantities& tangents);

  // The same gradient, with the sources' own types.
  template <class Source>
  auto gradient(const Quantity& loss, const Source& source) -> decltype(Quantity().like(source)) {
    return gradient(loss, Quantities(1, source))[0].like(source);
  }
  template <class First, class Second, class... Others>
  std::tuple<First, Second, Others...> gradient(const Quantity& loss, const First& first,
                                                const Second& second, const Others&... others) {
    const Quantities all = gradient(loss, Quantities{first, second, others...});
    size_t next = 0;
    const auto take = [&] { return all[next++]; };
    // Braces keep the order.
    return std::tuple<First, Second, Others...>{take().like(first), take().like(second),
                                                take().like(others)...};
  }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A copy that counts as a constant, and that the host may see. No data of a whole stream moves.
FRESHET_API Quantity stop_gradient(const Quantity& value);

template <class Handle>
auto stop_gradient(const Handle& value) -> decltype(Quantity().like(value)) {
  return stop_gradient(Quantity(value)).like(value);
}

// For reverse mode it is given a cotangent for each output, and returns a gradient for each input.
// For forward mode it is given a tangent for each input, and returns one for each output.
typedef std::function<Quantities(const Quantities& inputs, const Quantities& outputs,
                                 const Quantities& given)>
    Rule;

// Runs `calls`, which returns the outputs that it has made from the inputs, and gives those these
// rules in place of their own derivatives. A mode that has no rule is then an error.
FRESHET_API void with_rule(const Quantities& inputs, const std::function<Quantities()>& calls,
                           const Rule& backward, const Rule& forward = nullptr);

namespace detail {

// Tells tapes that the host may change a copy of the stream, which is uploaded before its next use.
FRESHET_API void note_mirror(const brook::stream& mirrored);

}  // namespace detail
}  // namespace freshet

#endif
