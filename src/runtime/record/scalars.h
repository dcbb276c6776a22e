// Scalars in calls, and on their way to the host. No lock may be held.
//
// A reduction into a Scalar writes a new cell. A kernel that is given one runs in a form that
// gathers the cells and does the arithmetic itself (ir/passes/formulas.h). So the graph holds only
// ordinary calls, and failures travel as they do between streams.
#pragma once

#include "runtime/record/arguments.h"
#include "runtime/record/expression.h"

namespace freshet::runtime {

inline bool is_scalar_handle(const brook::detail::Argument& argument) {
  return argument.bytes == brook::detail::kScalarHandle;
}
inline AnyScalar& scalar_in(const brook::detail::Argument& argument) {
  return *static_cast<AnyScalar*>(const_cast<void*>(argument.data));
}

// The arguments have been checked. Throws BadCall.
void call_with_scalars(brook::detail::Kernel& declared, Arguments arguments,
                       const brook::detail::Region* region);
// For the target of a call that cannot be made.
void spoil_scalar(const ir::Param& param, AnyScalar& target, Engine& engine, const Marks& errors);

// Records a call that computes it into a cell, which then takes its place. Returns that.
const Expression& store(const Expression& expression);
// The same for any expression, even a plain one, after doing so for its operands that may hold
// floats. So a tape sees each Scalar as a stream, and the arithmetic as calls.
const Expression& with_cell(const Expression& expression);
// What stands for an operand or an argument: with a cell, if it may hold floats and is being taped.
const Expression& as_operand(const Expression& expression);
// A new stream of one element.
brook::stream stream_holding(const Expression& expression);
// Waits. With errors, which it does not report, the bytes are as for a spoiled stream.
Marks read_scalar(const Expression& expression, void* to);
Marks errors_of(const Expression& expression);

}  // namespace freshet::runtime
