// What the older features share. They are ordinary clients of the runtime: they make streams and
// call kernels, so the planner and the back ends know nothing of them.
#pragma once

#include <string>

#include "runtime/record/handles.h"
#include "runtime/streams/elements.h"

namespace freshet::legacy {

using brook::detail::Argument;
using brook::detail::Component;
using brook::detail::Kernel;
using brook::detail::View;
using runtime::call_with;
using runtime::handle_of;
using runtime::inherit_errors;
using runtime::stream_beside;

// An element as a row of like scalars. A struct counts as floats if they fill it, and else as
// bytes.
struct Element {
  Component component;
  uint32_t length;

  static Element of(Component component, size_t bytes);
  static Element of(const View& view);

  // As the kernel language spells a number or a vector: "float2".
  std::string name() const { return runtime::type_name(component, length); }
};

// Opaque, unless the element lies in memory as a number or a vector does.
Component component_of(const ir::Layout& layout);

// A kernel of this source. Equal requests share one, which lasts as long as the process.
Kernel& kernel_from(std::string source, std::string name, brook::detail::FloatMode float_mode);

// Marks the stream. With none to carry it, the message is printed.
void fail(View* view, brook::BRerror code, std::string message);

}  // namespace freshet::legacy
