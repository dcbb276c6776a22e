// What Brook's older features ask of libbrook. All are built on runtime.h. Not for programs to
// call.
#ifndef FRESHET_BROOK_DETAIL_LEGACY_H
#define FRESHET_BROOK_DETAIL_LEGACY_H

#include "runtime.h"

namespace brook {
namespace detail {

// The region of this thread's next call of the kernel. It starts as all instances.
FRESHET_API Region& next_region(Kernel& kernel);

// Other ways to `call`. Each uses up the next region.
FRESHET_API void call_in_region(Kernel& kernel, const Argument* arguments, size_t count);
// A stream of another width gives and takes the components that both sides have.
FRESHET_API void call_in_any_width(Kernel& kernel, const Argument* arguments, size_t count);
// Runs one instance, whose inputs and outputs are host variables.
FRESHET_API void call_on_values(Kernel& kernel, const Argument* arguments, size_t count);
// For a kernel with `vout` parameters. Each has no bytes, and its data is the `stream` to replace.
FRESHET_API void call_pushing(Kernel& kernel, const Argument* arguments, size_t count);

// `start` and `end` have a number for each component of the stream.
FRESHET_API void fill_iterator(View* view, const float* start, const float* end);

// A reduce kernel, and the type that it folds as the kernel language spells it.
struct Operator {
  Kernel* kernel;
  const char* element;
};

FRESHET_API void gather_op(View* results, View* indices, View* source, const Operator& update);
FRESHET_API void scatter_op(View* results, View* indices, View* source, const Operator& fold);
FRESHET_API void print(View* view);

}  // namespace detail
}  // namespace brook

#endif
