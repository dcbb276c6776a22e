// Tapes, on handles without types.
#include "freshet/tape.h"

#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <variant>

#include "handles.h"

namespace freshet::python {
namespace {

using Given = std::variant<std::monostate, brook::stream, AnyScalar>;
using Givens = std::vector<Given>;

Quantities quantities_of(const Givens& all) {
  Quantities quantities;
  for (const Given& given : all) {
    const auto* stream = std::get_if<brook::stream>(&given);
    const auto* scalar = std::get_if<AnyScalar>(&given);
    quantities.push_back(stream != nullptr ? *stream : scalar != nullptr ? *scalar : Quantity());
  }
  return quantities;
}

Givens givens_of(const Quantities& all) {
  Givens givens;
  for (const Quantity& each : all)
    each.is_scalar() ? givens.emplace_back(each.scalar()) : givens.emplace_back(each.stream());
  return givens;
}

// A tape calls it, copies it and lets go of it without the GIL.
Rule rule_of(const nb::object& function) {
  if (function.is_none()) return nullptr;
  const std::shared_ptr<nb::object> held(new nb::object(function), [](const nb::object* object) {
    const nb::gil_scoped_acquire gil;
    delete object;
  });
  return [held](const Quantities& inputs, const Quantities& outputs, const Quantities& given) {
    const nb::gil_scoped_acquire gil;
    return quantities_of(
        nb::cast<Givens>((*held)(givens_of(inputs), givens_of(outputs), givens_of(given))));
  };
}

template <Quantities (Tape::*Product)(const Quantities&, const Quantities&, const Quantities&)>
Givens product(Tape& tape, const Givens& targets, const Givens& sources, const Givens& given) {
  return givens_of(
      (tape.*Product)(quantities_of(targets), quantities_of(sources), quantities_of(given)));
}

}  // namespace

void bind_tapes(nb::module_& module) {
  nb::class_<Tape>(module, "Tape")
      .def(nb::init<size_t>())
      .def("stop", &Tape::stop)
      .def(
          "gradient",
          [](Tape& self, const Given& loss, const Givens& sources) {
            return givens_of(self.gradient(quantities_of({loss})[0], quantities_of(sources)));
          },
          Waits())
      .def("vjp", product<&Tape::vjp>, Waits())
      .def("jvp", product<&Tape::jvp>, Waits());
  module.def("note_mirror",
             [](const Given& value) { detail::note_mirror(quantities_of({value})[0].stream()); });
  module.def("stop_gradient", [](const Given& value) {
    return givens_of({stop_gradient(quantities_of({value})[0])})[0];
  });
  module.def(
      "with_rule",
      [](const Givens& inputs, const nb::callable& calls, const nb::object& backward,
         const nb::object& forward) {
        with_rule(
            quantities_of(inputs), [&] { return quantities_of(nb::cast<Givens>(calls())); },
            rule_of(backward), rule_of(forward));
      },
      "inputs"_a, "calls"_a, "backward"_a.none(), "forward"_a.none());
}

}  // namespace freshet::python
