#include "freshet/measure.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runtime/record/declarations.h"
#include "runtime/record/handles.h"
#include "runtime/streams/elements.h"

namespace freshet::detail {
namespace {

using brook::detail::Argument;
using brook::detail::Component;

// By Measure.
constexpr std::array kReductions = {"sum", "summarise", "argmin", "argmax"};

// The kernels of std/detail/measure.br, for one type of item.
brook::detail::Module& measures_for(Component component, unsigned components, bool has_doubles) {
  return runtime::declare_module(
      fmt::format("typedef {} Item;\n"
                  "typedef {} Total;\n"
                  "#define FRESHET_COMPONENTS {}\n"
                  "#define FRESHET_HAS_DOUBLES {:d}\n"
                  "#include <freshet/std/detail/measure.br>\n",
                  runtime::type_name(component, components),
                  runtime::type_name({component.kind, 8}, components), components, has_doubles),
      brook::detail::kDefaultFloat);
}

// The result of a map kernel, whose other arguments come first.
template <class... Values>
brook::stream mapped(brook::detail::Kernel& kernel, const brook::stream& like, size_t element_bytes,
                     const Values&... values) {
  brook::stream results = runtime::stream_beside(like.view(), element_bytes, like.view()->shape);
  runtime::call_with(kernel, values..., results);
  return results;
}

ulong4 strides_of(const brook::stream& items) {
  ulong4 strides(1);
  for (unsigned axis = 1; axis < 4; axis++)
    strides[axis] = strides[axis - 1] * items.extent(axis - 1);
  return strides;
}

bool is_soundly_empty(const runtime::View* view) {
  return view != nullptr && view->stream->is_valid && view->shape.count() == 0;
}

// For items that are empty: zeros, of which each element of the target gets a block.
brook::stream zeros_in_place_of(const runtime::View& items, const runtime::View* target) {
  plan::Shape shape = items.shape;
  for (uint32_t axis = 0; axis < shape.rank; axis++) {
    const uint32_t blocks = target != nullptr ? std::max(target->shape.extents[axis], 1U) : 1;
    // Extents that do not divide stay as they are, for the reduction to refuse.
    if (shape.extents[axis] % blocks == 0) shape.extents[axis] = blocks;
  }
  brook::stream zeros = runtime::stream_beside(&items, items.stream->element_bytes, shape);
  runtime::inherit_errors(*zeros.view(), items);
  return zeros;
}

}  // namespace

void let_roam(const brook::stream& results) { results.view()->stream->roams = true; }

void measure(Measure what, const brook::stream& given, Component component, unsigned components,
             Argument target) {
  const runtime::View* view = given.view();
  const bool is_empty = is_soundly_empty(view);
  if (is_empty && is_soundly_empty(target.view)) return;
  // Doubles themselves get the error that any kernel gets on a device without them.
  const bool is_double = component.kind == Component::kReal && component.bytes == sizeof(double);
  const bool has_doubles = view == nullptr || is_double || view->stream->engine->traits.has_doubles;
  brook::detail::Module& measures = measures_for(component, components, has_doubles);
  const auto kernel = [&](const char* name) -> brook::detail::Kernel& {
    return runtime::declare_kernel(measures, name);
  };
  const auto reduce = [&](const brook::stream& parts, const char* name) {
    const std::array arguments = {Argument{parts.view()}, target};
    brook::detail::call(kernel(name), arguments.data(), arguments.size());
  };

  const char* const name = kReductions.at(static_cast<size_t>(what));
  if (view == nullptr) return reduce(given, name);
  if (what == Measure::Argmin || what == Measure::Argmax) {
    // An Extremum is as large for any item.
    return reduce(
        mapped(kernel("as_extremum"), given, sizeof(Extremum<double>), given, strides_of(given)),
        name);
  }
  const brook::stream items = is_empty ? zeros_in_place_of(*view, target.view) : given;
  if (what == Measure::Summarise) {
    return reduce(
        mapped(kernel(is_empty ? "as_empty_summary" : "as_summary"), items, sizeof(Summary), items),
        name);
  }
  if (has_doubles || component.kind != Component::kReal) return reduce(items, name);
  reduce(mapped(kernel("as_soft_total"), items, components * sizeof(double), items), "soft_sum");
}

}  // namespace freshet::detail
