// Streams and Scalars. Host memory is passed by address, and the package keeps it alive.
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>

#include "handles.h"

namespace freshet::python {

using brook::detail::Component;
using Coordinates = std::vector<long long>;

Component component_for(char kind, unsigned bytes) {
  const auto size = static_cast<unsigned char>(bytes);
  switch (kind) {
    case 'i': return {Component::kSigned, size};
    case 'b':
    case 'u': return {Component::kUnsigned, size};
    case 'f': return {Component::kReal, size};
    default: return {};
  }
}

nb::object new_scalar(nb::handle type, AnyScalar value, nb::object dtype) {
  nb::object scalar = nb::inst_alloc(type);
  new (nb::inst_ptr<Scalar>(scalar)) Scalar{std::move(value), std::move(dtype)};
  nb::inst_mark_ready(scalar);
  return scalar;
}

brook::detail::Point point_at(const Coordinates& coordinates) {
  brook::detail::Point point{static_cast<unsigned>(coordinates.size()), {}};
  std::copy_n(coordinates.rbegin(), std::min(point.rank, brook::detail::kMaxRank), point.at);
  return point;
}

namespace {

void* at_address(uintptr_t address) { return std::bit_cast<void*>(address); }

// What NumPy would give for + - * / on a real Scalar and its like or a plain number. Otherwise
// None.
nb::object real_arithmetic(nb::pointer_and_handle<Scalar> self, AnyScalar::Operation operation,
                           nb::handle other, bool is_reflected) {
  const AnyScalar& own = self.p->handle;
  const Component component = own.component();
  if (component.kind != Component::kReal || own.bytes() != component.bytes || own.bytes() < 4)
    return nb::none();
  AnyScalar operand;
  if (PyFloat_CheckExact(other.ptr()) || PyLong_CheckExact(other.ptr())) {
    const double wide = PyFloat_AsDouble(other.ptr());
    if (wide == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    const auto narrow = static_cast<float>(wide);
    const void* const number =
        own.bytes() == sizeof wide ? static_cast<const void*>(&wide) : &narrow;
    operand = AnyScalar(component, number, own.bytes());
  } else if (other.type().is(self.h.type()) && nb::cast<Scalar&>(other).dtype.is(self.p->dtype)) {
    operand = nb::cast<Scalar&>(other).handle;
  } else {
    return nb::none();
  }
  return new_scalar(self.h.type(),
                    is_reflected ? AnyScalar::apply(operation, operand, own)
                                 : AnyScalar::apply(operation, own, operand),
                    self.p->dtype);
}

void bind_handles(nb::module_& module) {
  using brook::stream;
  nb::class_<Component>(module, "Component")
      .def("__init__",
           [](Component* self, char kind, unsigned bytes) { *self = component_for(kind, bytes); });
  nb::class_<stream>(module, "Handle")
      .def("__init__",
           [](stream* self, size_t bytes, Component component, const Coordinates& shape) {
             const brook::detail::Point extents = point_at(shape);
             brook::detail::View* view = brook::detail::create(bytes, extents.rank, extents.at);
             new (self) stream(stream::adopt(made_of(component, view)));
           })
      .def_prop_ro("extents",
                   [](const stream& self) {
                     Coordinates shape;
                     for (unsigned axis = self.rank(); axis-- > 0;)
                       shape.push_back(self.extent(axis));
                     return shape;
                   })
      .def("domain",
           [](const stream& self, const Coordinates& start, const Coordinates& end) {
             return stream::adopt(brook::detail::domain(self.view(), start.size(),
                                                        point_at(start).at, point_at(end).at));
           })
      .def("resampled", &resampled<stream>)
      .def("reshaped",
           [](const stream& self, size_t bytes, Component component, const Coordinates& shape) {
             return embedding::reshaped(self, bytes, component, point_at(shape));
           })
      .def(
          "upload", [](const stream& self, uintptr_t from) { self.read(at_address(from)); },
          Waits())
      .def(
          "download", [](const stream& self, uintptr_t to) { self.write(at_address(to)); }, Waits())
      .def("assign", &stream::assign, Waits())
      .def("finish", &stream::finish, Waits())
      .def("is_ready", &stream::isSync);
}

void bind_homes(nb::module_& module) {
  using embedding::Home;
  nb::class_<Link>(module, "Link", nb::is_weak_referenceable())
      .def(nb::init<>())
      .def_rw("is_handed_over", &Link::is_handed_over)
      .def_rw("is_written", &Link::is_written);
  nb::class_<Home>(module, "Home")
      .def(nb::init<const brook::stream&>())
      .def("__init__", [](Home* self, const brook::stream& stream,
                          uintptr_t memory) { new (self) Home(stream, at_address(memory)); })
      .def_prop_ro("address",
                   [](const Home& self) { return std::bit_cast<uintptr_t>(self.memory()); })
      .def(
          "hand_over",
          [](Home& self, const brook::stream& stream, bool updates, uintptr_t queue) {
            self.hand_over(stream, updates, std::bit_cast<CUstream_st*>(queue));
          },
          Waits())
      .def("reclaim", &Home::reclaim);
}

}  // namespace

void bind_streams(nb::module_& module) {
  bind_handles(module);
  bind_homes(module);
  nb::class_<Stream>(module, "Stream", nb::is_weak_referenceable())
      .def(
          "__init__",
          [](Stream* self, const brook::stream& handle, nb::object dtype, uint32_t rank,
             bool has_dropped_axes, bool has_hidden_axes, nb::object whole) {
            new (self) Stream{handle,          std::move(dtype), rank,      has_dropped_axes,
                              has_hidden_axes, std::move(whole), nb::none()};
          },
          "handle"_a, "dtype"_a, "rank"_a, "has_dropped_axes"_a, "has_hidden_axes"_a,
          "whole"_a.none())
      .def_prop_ro("_handle", [](const Stream& self) { return self.handle; })
      .def_ro("_dtype", &Stream::dtype)
      .def_ro("_has_dropped_axes", &Stream::has_dropped_axes)
      .def_ro("_has_hidden_axes", &Stream::has_hidden_axes)
      .def_ro("_whole", &Stream::whole)
      .def_rw("_link", &Stream::link, nb::arg().none());
}

void bind_scalars(nb::module_& module) {
  using enum AnyScalar::Operation;
  nb::enum_<AnyScalar::Operation> operations(module, "Operation");
  // By NumPy's names, where the meaning is the same.
  // clang-format off
  for (const auto& [name, operation] : std::initializer_list<std::pair<const char*, AnyScalar::Operation>>{
           {"add", Add}, {"subtract", Subtract}, {"multiply", Multiply}, {"divide", Divide},
           {"fmod", Remainder}, {"negative", Negate}, {"absolute", Abs}, {"fmin", Min},
           {"fmax", Max}, {"bitwise_and", And}, {"bitwise_or", Or}, {"bitwise_xor", Xor},
           {"sqrt", Sqrt}, {"floor", Floor}, {"ceil", Ceil}, {"trunc", Trunc}, {"exp", Exp},
           {"exp2", Exp2}, {"log", Log}, {"log2", Log2}, {"log10", Log10}, {"power", Pow},
           {"sin", Sin}, {"cos", Cos}, {"tan", Tan}, {"arcsin", Asin}, {"arccos", Acos},
           {"arctan", Atan}, {"arctan2", Atan2}, {"sinh", Sinh}, {"cosh", Cosh}, {"tanh", Tanh},
           {"log1p", Log1p}, {"expm1", Expm1}, {"equal", Equal}, {"not_equal", NotEqual},
           {"less", Less}, {"less_equal", LessOrEqual}})
    operations.value(name, operation);
  // clang-format on
  nb::class_<AnyScalar>(module, "Value")
      .def("__init__",
           [](AnyScalar* self, Component component, const nb::bytes& data) {
             new (self) AnyScalar(component, data.data(), data.size());
           })
      .def_static("of", &AnyScalar::of)
      .def("apply",
           [](const AnyScalar& a, AnyScalar::Operation how) { return AnyScalar::apply(how, a); })
      .def("apply", [](const AnyScalar& a, AnyScalar::Operation how,
                       const AnyScalar& b) { return AnyScalar::apply(how, a, b); })
      .def("converted", &AnyScalar::converted)
      .def("member", &AnyScalar::member)
      .def("stream", &AnyScalar::stream)
      .def(
          "download", [](const AnyScalar& self, uintptr_t to) { self.read(at_address(to)); },
          Waits());
  nb::class_<Scalar>(module, "Scalar")
      .def(nb::init<AnyScalar, nb::object>())
      .def("_real_arithmetic", real_arithmetic, "operation"_a, "other"_a.none(), "is_reflected"_a)
      .def_prop_ro("_value", [](const Scalar& self) { return self.handle; })
      .def_ro("_dtype", &Scalar::dtype);
}

}  // namespace freshet::python
