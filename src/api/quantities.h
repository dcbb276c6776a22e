// Between the streams and Scalars that a program gives a tape, and the streams that it works on.
#pragma once

#include "freshet/tape.h"
#include "grad/machine.h"
#include "runtime/streams/stream.h"

namespace freshet::api {

// Where a quantity lies: a box of a stream, or some bytes of a Scalar's cell.
class Place {
 public:
  // It is not empty. A Scalar is given a cell if it has none.
  explicit Place(const Quantity& quantity);

  runtime::View& view() const { return *stream_.view(); }
  bool is_member() const { return is_scalar_ && bytes_ != form_.element_bytes; }
  // Of the stream, which a tape must not keep alive. Only `view` needs it.
  void let_go() { stream_ = brook::stream(); }

  // Of the view's shape; null for an empty one. Throws NoDerivative, with this name for it, unless
  // it is like the quantity.
  grad::Held derivative_from(const Quantity& given, const std::string& name) const;
  // One like the quantity, from such contents or from null for zeros.
  Quantity quantity_from(const grad::Held& contents) const;

 private:
  brook::stream stream_;
  grad::Form form_;
  bool is_scalar_;
  brook::detail::Component component_;
  uint32_t offset_ = 0;
  uint32_t bytes_;
};

// Throws NoDerivative unless it holds floats, doubles or structs.
void require_floats(const Quantity& quantity, const std::string& name);
// Throws NoDerivative unless it is one float or double.
Quantity one_like(const Quantity& loss);
Quantity zeros_like(const Quantity& quantity);
// The same value, as all of a cell.
AnyScalar whole_cell(const AnyScalar& scalar);
// It is a result of a tape's, which nothing else holds.
void spoil(const Quantity& quantity, const runtime::Marks& errors);

}  // namespace freshet::api
