// While a freshet::Timer exists, the graph runs before it can drop a call as unobserved.
#pragma once

#include <functional>

#include "runtime/process/timers.h"
#include "runtime/record/arguments.h"

namespace freshet::runtime {

// In place of call(), or with a region of call_over().
void timed_call(brook::detail::Kernel& declared, Arguments arguments,
                const brook::detail::Region* region = nullptr);
// The same for a node of this routine that `record` adds, with no lock held.
void timed_record(const Kernel& kernel, const graph::Routine& routine, Arguments arguments,
                  const std::function<void()>& record);

// Before a transfer reads the view.
void note_read(View& view);
// Before a transfer overwrites the view, or it is released for the last time.
void keep_unread_result(View& view);

}  // namespace freshet::runtime
