#include "freshet/measure.h"

#include <fmt/core.h>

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
brook::detail::Module& measures_for(Component component, unsigned components) {
  return runtime::declare_module(
      fmt::format("typedef {} Item;\n"
                  "typedef {} Total;\n"
                  "#define FRESHET_ITEM_IS_SCALAR {:d}\n"
                  "#include <freshet/std/detail/measure.br>\n",
                  runtime::type_name(component, components),
                  runtime::type_name({component.kind, 8}, components), components == 1),
      brook::detail::kDefaultFloat);
}

// Each item as the partial result of itself alone.
brook::stream as_partial_results(Measure what, brook::detail::Module& measures,
                                 const brook::stream& items) {
  const runtime::View* view = items.view();
  if (what == Measure::Sum || view == nullptr) return items;
  if (what == Measure::Summarise) {
    brook::stream summaries = runtime::stream_beside(view, sizeof(Summary), view->shape);
    runtime::call_with(runtime::declare_kernel(measures, "as_summary"), items, summaries);
    return summaries;
  }
  ulong4 strides(1);
  for (unsigned axis = 1; axis < 4; axis++)
    strides[axis] = strides[axis - 1] * items.extent(axis - 1);
  // An Extremum is as large for any item.
  brook::stream extrema = runtime::stream_beside(view, sizeof(Extremum<double>), view->shape);
  runtime::call_with(runtime::declare_kernel(measures, "as_extremum"), items, strides, extrema);
  return extrema;
}

}  // namespace

void measure(Measure what, const brook::stream& items, Component component, unsigned components,
             Argument target) {
  brook::detail::Module& measures = measures_for(component, components);
  const brook::stream parts = as_partial_results(what, measures, items);
  const std::array arguments = {Argument{parts.view()}, target};
  brook::detail::call(runtime::declare_kernel(measures, kReductions.at(static_cast<size_t>(what))),
                      arguments.data(), arguments.size());
}

}  // namespace freshet::detail
