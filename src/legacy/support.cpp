#include "legacy/support.h"

#include "runtime/record/declarations.h"
#include "runtime/record/element_types.h"
#include "runtime/record/exceptions.h"

namespace freshet::legacy {

Element Element::of(Component component, size_t bytes) {
  if (component.kind == Component::kOpaque || component.bytes > sizeof(double)) {
    component = bytes % sizeof(float) == 0 ? brook::detail::ComponentOf<float>::get()
                                           : brook::detail::ComponentOf<uchar>::get();
  }
  return {component, static_cast<uint32_t>(bytes / component.bytes)};
}

Element Element::of(const View& view) {
  return of(view.stream->component, view.stream->element_bytes);
}

Component component_of(const ir::Layout& layout) {
  const ir::Type type = layout.fields.front().type;
  if (layout.fields.size() > 4 || layout != ir::Layout::of(type, layout.fields.size())) return {};
  return runtime::component_of(type);
}

Kernel& kernel_from(std::string source, std::string name, brook::detail::FloatMode float_mode) {
  return runtime::declare_kernel(runtime::declare_module(std::move(source), float_mode),
                                 std::move(name));
}

void fail(View* view, brook::BRerror code, std::string message) {
  const runtime::MarkRef mark = runtime::make_mark(code, std::move(message));
  if (view != nullptr) {
    const runtime::Lock lock(view->stream->engine->mutex);
    view->stream->marks_to_spoil().add(mark);
  }
  runtime::throw_if_wanted(view);
}

}  // namespace freshet::legacy
