#include "freshet/measure.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <map>
#include <mutex>

#include "runtime/stream.h"

namespace freshet::detail {
namespace {

using brook::detail::Argument;
using brook::detail::Component;

std::string type_name(Component component, unsigned components) {
  constexpr const char* kIntegers[] = {"char", "short", "int", "long"};
  const std::string length = components > 1 ? std::to_string(components) : "";
  if (component.kind == Component::kReal)
    return (component.bytes == 4 ? "float" : "double") + length;
  return fmt::format("{}{}{}", component.kind == Component::kUnsigned ? "u" : "",
                     kIntegers[std::countr_zero(component.bytes)], length);
}

// The kernels of std/detail/measure.br, for one type of item.
struct Measures {
  Measures(Component component, unsigned components)
      : source(fmt::format("typedef {} Item;\n"
                           "typedef {} Total;\n"
                           "#define FRESHET_ITEM_IS_SCALAR {:d}\n"
                           "#include <freshet/std/detail/measure.br>\n",
                           type_name(component, components),
                           type_name({component.kind, 8}, components), components == 1)) {}

  std::string source;
  brook::detail::Module module{source.c_str()};
  brook::detail::Kernel as_summary{&module, "as_summary"};
  brook::detail::Kernel as_extremum{&module, "as_extremum"};
  std::array<brook::detail::Kernel, 4> reductions = {  // by Measure
      {{&module, "sum"}, {&module, "summarise"}, {&module, "argmin"}, {&module, "argmax"}}};
};

// The runtime keeps lowered kernels for ever, so their declarations are kept too.
Measures& measures_for(Component component, unsigned components) {
  static std::mutex mutex;
  static auto& all = *new std::map<std::array<unsigned, 3>, Measures>;
  const std::lock_guard lock(mutex);
  return all.try_emplace({component.kind, component.bytes, components}, component, components)
      .first->second;
}

// Of the same shape and on the same device.
brook::stream stream_like(const brook::stream& model, size_t element_bytes) {
  if (model.view() == nullptr) return {};
  const long long extents[] = {model.extent(0), model.extent(1), model.extent(2), model.extent(3)};
  return brook::stream::adopt(
      runtime::create_stream(*model.view()->stream->engine, element_bytes, model.rank(), extents));
}

template <class... Arguments>
void run(brook::detail::Kernel& kernel, Arguments... each) {
  const Argument arguments[] = {each...};
  brook::detail::call(kernel, arguments, sizeof...(each));
}

// Each item as the partial result of itself alone.
brook::stream as_partial_results(Measure what, Measures& kernels, const brook::stream& items) {
  if (what == Measure::Sum) return items;
  if (what == Measure::Summarise) {
    brook::stream summaries = stream_like(items, sizeof(Summary));
    run(kernels.as_summary, Argument{items.view()}, Argument{summaries.view()});
    return summaries;
  }
  ulong4 strides(1);
  for (unsigned axis = 1; axis < 4; axis++)
    strides[axis] = strides[axis - 1] * items.extent(axis - 1);
  brook::stream extrema = stream_like(items, sizeof(Extremum<double>));  // as large for any item
  run(kernels.as_extremum, Argument{items.view()}, Argument{nullptr, &strides, sizeof strides},
      Argument{extrema.view()});
  return extrema;
}

}  // namespace

void measure(Measure what, const brook::stream& items, Component component, unsigned components,
             Argument target) {
  Measures& kernels = measures_for(component, components);
  run(kernels.reductions.at(static_cast<size_t>(what)),
      Argument{as_partial_results(what, kernels, items).view()}, target);
}

}  // namespace freshet::detail
