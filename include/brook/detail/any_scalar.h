// The untyped layer of <freshet/scalar.h>, for code that learns its types as it runs.
#ifndef FRESHET_BROOK_DETAIL_ANY_SCALAR_H
#define FRESHET_BROOK_DETAIL_ANY_SCALAR_H

#include "../Stream.h"

namespace freshet {
namespace detail {

// What a Scalar stands for. It never changes, and is counted by reference.
struct Expression;
FRESHET_API void retain(Expression* expression);
FRESHET_API void release(Expression* expression);

}  // namespace detail

// One number, vector or struct, which a device may not have computed yet. Copies are cheap, and
// assigning to one leaves the others as they were. Only `read` waits. A function that is given an
// empty handle, or operands of the wrong types, throws std::invalid_argument.
class FRESHET_API AnyScalar {
 public:
  typedef brook::detail::Component Component;

  // As in a kernel, on numbers of one type. The comparisons give a uchar, 0 or 1. The first operand
  // of Select is its condition, of any type.
  // clang-format off
  enum class Operation : unsigned char {
    Add, Subtract, Multiply, Divide, Remainder, Negate, Abs, Min, Max,
    And, Or, Xor, Complement, ShiftLeft, ShiftRight,
    Fma, Sqrt, Floor, Ceil, Trunc, Round,
    Exp, Exp2, Log, Log2, Log10, Pow, Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh,
    Erf, Log1p, Expm1,
    Equal, NotEqual, Less, LessOrEqual, Select
  };
  // clang-format on

  // Empty. As a reduction's target it takes the kernel's type.
  AnyScalar() noexcept : expression_(nullptr) {}
  AnyScalar(Component component, const void* data, size_t bytes);
  AnyScalar(const AnyScalar& other) noexcept : expression_(other.expression_) {
    detail::retain(expression_);
  }
  AnyScalar(AnyScalar&& other) noexcept : expression_(other.expression_) {
    other.expression_ = nullptr;
  }
  ~AnyScalar() { detail::release(expression_); }

  AnyScalar& operator=(AnyScalar other) noexcept {
    detail::Expression* const mine = expression_;
    expression_ = other.expression_;
    other.expression_ = mine;
    return *this;
  }

  // What a stream or a domain of one element holds now.
  static AnyScalar of(const brook::stream& element);
  static AnyScalar apply(Operation operation, const AnyScalar& a, const AnyScalar& b = AnyScalar(),
                         const AnyScalar& c = AnyScalar());
  // Of two to four numbers of one type.
  static AnyScalar vector(const AnyScalar* parts, size_t count);
  AnyScalar converted(Component to) const;
  // The part of a vector or a struct that starts so many bytes into it.
  AnyScalar member(Component component, size_t offset, size_t bytes) const;

  Component component() const;
  size_t bytes() const;

  // Waits. If it was computed from a failure, that is reported as by a stream's write, and this
  // gives NaN and returns false.
  bool read(void* to) const;
  // A new stream of one element that holds it.
  brook::stream stream() const;

  // As a stream's, but a Scalar never changes, so asking clears nothing.
  brook::BRerror error() const;
  const char* errorLog() const;

  // For the library.
  detail::Expression* expression() const { return expression_; }
  // Assigns, and lets a tape know what this handle named when that began.
  void rebind(AnyScalar other) noexcept;
  // Takes over the caller's reference.
  static AnyScalar adopt(detail::Expression* expression) {
    AnyScalar handle;
    handle.expression_ = expression;
    return handle;
  }

 private:
  detail::Expression* expression_;
};

// Apart, so that its sqrt and min are found for Scalars alone.
namespace scalars {
template <class Held>
class Scalar;
}
using scalars::Scalar;

}  // namespace freshet

namespace brook {
namespace detail {

// As the `bytes` of an Argument: its data is an AnyScalar, which a reduction replaces.
constexpr size_t kScalarHandle = ~size_t(1);

inline Argument argument(const freshet::AnyScalar& handle) {
  return Argument{nullptr, &handle, kScalarHandle};
}

template <class Held>
Argument argument(const freshet::Scalar<Held>& handle) {
  return argument(static_cast<const freshet::AnyScalar&>(handle));
}

}  // namespace detail
}  // namespace brook

#endif
