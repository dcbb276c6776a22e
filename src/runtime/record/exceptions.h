// Turns marks into exceptions at the edge of the library, if the program has asked for that.
#pragma once

#include <atomic>

#include "runtime/record/arguments.h"

namespace freshet::runtime {

// Takes the errors that this thread has raised and those on these streams, and throws them if there
// are any. First it waits for all async writes, since unwinding may free their memory.
void throw_errors(Arguments arguments);

// These end an exported function, when no lock is held.
inline void throw_if_wanted(Arguments arguments) {
  if (uses_exceptions.load(std::memory_order_relaxed)) throw_errors(arguments);
}
inline void throw_if_wanted(View* view) {
  const brook::detail::Argument argument{view, nullptr, 0};
  throw_if_wanted({&argument, 1});
}
// Returns a view that has just been made, or releases it and throws.
View* or_throw(View* made, View* parent = nullptr);

}  // namespace freshet::runtime
