// Collectives, measurements and files, on handles without types.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <optional>
#include <variant>

#include "freshet/collectives.h"
#include "freshet/measure.h"
#include "handles.h"

namespace freshet::python {
namespace {

using brook::stream;
using brook::detail::Component;

// A gather, or a constant's bytes.
using Extra = std::pair<std::variant<stream, nb::bytes>, Component>;

void scan(const std::optional<Kernel>& op, const stream& items, const stream& results,
          const std::optional<nb::bytes>& initial, const std::vector<Extra>& extras) {
  std::vector<detail::TypedArgument> arguments;
  for (const auto& [given, component] : extras) {
    const auto* plain = std::get_if<nb::bytes>(&given);
    arguments.push_back({plain != nullptr
                             ? brook::detail::Argument{nullptr, plain->data(), plain->size()}
                             : brook::detail::argument(std::get<stream>(given)),
                         plain != nullptr ? component : Component{}, false, nullptr, 0});
  }
  detail::scan(op ? &op->declaration() : nullptr, items.view(), results.view(),
               initial ? initial->data() : nullptr, arguments.data(), arguments.size());
}

void bind_collectives(nb::module_& module) {
  module.def("scan", scan, "op"_a.none(), "items"_a, "results"_a, "initial"_a.none(), "extras"_a);
  module.def(
      "sum_from",
      [](const stream& items, const stream& results, const AnyScalar& initial) {
        detail::sum_from(items.view(), results.view(), initial);
      },
      Waits());
  module.def(
      "sort",
      [](const stream& keys, const stream* values, bool descends, unsigned bits) {
        detail::sort(keys.view(), values != nullptr ? values->view() : nullptr, values != nullptr,
                     descends ? kDescending : kAscending, bits);
      },
      "keys"_a, "values"_a.none(), "descends"_a, "bits"_a);
  module.def("count_values", [](const stream& items, const stream& counts) {
    detail::histogram(items.view(), counts.view());
  });
  module.def("count_reals", [](const stream& items, double low, double high, const stream& counts) {
    detail::histogram(items.view(), low, high, counts.view());
  });
  // The bounds come as text, since they may pass 64 bits.
  module.def("count_integers", [](const stream& items, const std::string& low,
                                  const std::string& high, const stream& counts) {
    detail::histogram(items.view(), std::stold(low), std::stold(high), counts.view());
  });
  module.def("sum_by_key", [](const stream& keys, const stream& values, const stream& sums) {
    detail::sum_by_key(keys.view(), values.view(), sums.view());
  });
  module.def("weigh_reals", [](const stream& items, double low, double high, const stream& weights,
                               const stream& sums) {
    detail::histogram(items.view(), low, high, weights.view(), sums.view());
  });
  module.def("weigh_integers", [](const stream& items, const std::string& low,
                                  const std::string& high, const stream& weights,
                                  const stream& sums) {
    detail::histogram(items.view(), std::stold(low), std::stold(high), weights.view(), sums.view());
  });
  module.def("compact", [](const stream& items, const stream& keep, const stream& results,
                           const stream& count) {
    detail::compact(items.view(), keep.view(), results.view(), count.view());
  });
}

void bind_measures(nb::module_& module) {
  using detail::Measure;
  nb::enum_<Measure>(module, "Measure")
      .value("SUM", Measure::Sum)
      .value("SUMMARISE", Measure::Summarise)
      .value("ARGMIN", Measure::Argmin)
      .value("ARGMAX", Measure::Argmax);
  module.def("measure", [](Measure what, const stream& items, Component component,
                           unsigned components, const stream& target) {
    detail::measure(what, items, component, components, brook::detail::argument(target));
  });
}

detail::FileType pixel_of(char kind, unsigned bytes, unsigned components) {
  return {kind, bytes, {components}, {}, "", 0};
}

// From (name, offset, kind, item bytes, shape, members).
detail::FileType file_type_of(nb::handle given) {  // NOLINT(misc-no-recursion)
  detail::FileType type{nb::cast<char>(given[2]),
                        nb::cast<unsigned>(given[3]),
                        nb::cast<std::vector<unsigned>>(given[4]),
                        {},
                        nb::cast<std::string>(given[0]),
                        nb::cast<size_t>(given[1])};
  for (const nb::handle member : nb::cast<nb::list>(given[5]))
    type.members.push_back(file_type_of(member));
  return type;
}

void bind_files(nb::module_& module) {
  module.def("save_npy", [](const nb::bytes& name, const stream& from, const nb::tuple& element,
                            const std::vector<uint64_t>& shape) {
    const std::string path = name.c_str();
    const detail::FileType type = file_type_of(element);
    const Waiting waiting;
    embedding::save_npy(path, from, type, shape);
  });
  module.def("open_on_ranks", [](const nb::bytes& name) {
    const std::string path = name.c_str();
    const Waiting waiting;
    return embedding::open_on_ranks(path);
  });
  module.def("share_of", [](const stream& handle) {
    const auto [first, count] = embedding::share_of(handle);
    return std::pair(first, count);
  });
  module.def(
      "finish_load",
      [](const nb::bytes& name, const std::string& failure, const stream* to, uintptr_t share) {
        const std::string path = name.c_str();
        const Waiting waiting;
        embedding::finish_load(path, failure, to, std::bit_cast<const void*>(share));
      },
      "path"_a, "failure"_a, "to"_a.none(), "share"_a);
  module.def("load_png", [](const nb::bytes& name, char kind, unsigned bytes, unsigned components) {
    // The library asks a plain function for the stream.
    thread_local size_t pixel_bytes;
    thread_local Component component;
    pixel_bytes = size_t{bytes} * components;
    component = component_for(kind, bytes);
    const std::string path = name.c_str();
    const Waiting waiting;
    return detail::load_png(
        path, pixel_of(kind, bytes, components), [](const brook::detail::Point& extents) {
          return stream::adopt(
              made_of(component, brook::detail::create(pixel_bytes, extents.rank, extents.at)));
        });
  });
  module.def("save_png", [](const nb::bytes& name, const stream& from, char kind, unsigned bytes,
                            unsigned components) {
    const std::string path = name.c_str();
    const Waiting waiting;
    detail::save_png(path, from, pixel_of(kind, bytes, components));
  });
  module.def("save_paletted_png",
             [](const nb::bytes& name, const stream& from, const nb::bytes& colours) {
               const std::string path = name.c_str();
               const auto* first = static_cast<const uchar3*>(colours.data());
               const std::vector palette(first, first + colours.size() / sizeof(uchar3));
               const Waiting waiting;
               save_png(path, brook::Stream<uchar>(from), palette);
             });
}

}  // namespace

void bind_library(nb::module_& module) {
  bind_collectives(module);
  bind_measures(module);
  bind_files(module);
}

}  // namespace freshet::python
