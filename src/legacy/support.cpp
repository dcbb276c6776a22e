#include "legacy/support.h"

#include <algorithm>
#include <bit>

#include "runtime/declarations.h"
#include "runtime/engines.h"
#include "runtime/exceptions.h"

namespace freshet::legacy {
namespace {

// By kind, then by the logarithm of the size.
constexpr const char* kComponentNames[][4] = {{},
                                              {"char", "short", "int", "long"},
                                              {"uchar", "ushort", "uint", "ulong"},
                                              {"", "", "float", "double"},
                                              {"fixed", "shortfixed"}};

}  // namespace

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

std::string Element::name() const {
  return kComponentNames[component.kind][std::countr_zero(component.bytes)] +
         (length > 1 ? std::to_string(length) : "");
}

Kernel& kernel_from(std::string source, std::string name, brook::detail::FloatMode float_mode) {
  return runtime::declare_kernel(runtime::declare_module(std::move(source), float_mode),
                                 std::move(name));
}

brook::stream stream_beside(const View* neighbour, size_t element_bytes, const plan::Shape& shape) {
  runtime::Engine& engine = neighbour ? *neighbour->stream->engine : runtime::current_engine();
  long long extents[brook::detail::kMaxRank];
  std::ranges::copy(shape.extents, extents);
  return brook::stream::adopt(runtime::create_stream(engine, element_bytes, shape.rank, extents));
}

brook::stream handle_of(View* view) {
  brook::detail::retain(view);
  return brook::stream::adopt(view);
}

plan::Shape shape_of(const View& view) {
  plan::Shape shape{.rank = brook::detail::rank(&view)};
  std::copy_n(brook::detail::extents(&view), ir::kMaxRank, shape.extents.begin());
  return shape;
}

void fail(View* view, brook::BRerror code, std::string message) {
  const runtime::MarkRef mark = runtime::make_mark(code, std::move(message));
  if (view != nullptr) {
    const runtime::Lock lock(view->stream->engine->mutex);
    view->stream->value->marks.add(mark);
  }
  runtime::throw_if_wanted(view);
}

void inherit_errors(View& heir, const View& source) {
  const runtime::Lock lock(heir.stream->engine->mutex);
  heir.stream->value->marks.inherit(source.stream->value->marks);
}

}  // namespace freshet::legacy
