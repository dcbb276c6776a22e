// The short way from a Python call to the recorder. A kernel keeps a Form for each list of types
// that it has been called with. Arguments that fit none go to its `_adapt`, in Python, which makes
// a new form, converts them, or says what is wrong.
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "brook/detail/legacy.h"
#include "guards.h"
#include "handles.h"

namespace freshet::python {
namespace {

using brook::detail::Argument;
using embedding::Role;
using Objects = std::span<PyObject* const>;

// These live as long as the interpreter.
struct KnownTypes {
  PyTypeObject* stream;
  PyTypeObject* scalar;
  PyTypeObject* packed;
  PyTypeObject* numpy_integer;
  PyTypeObject* numpy_floating;
} known_types;

template <class Number>
bool store_number(Number number, std::byte* to) {
  std::memcpy(to, &number, sizeof number);
  return true;
}

bool pack_real(PyObject* given, unsigned bytes, std::byte* to) {
  const bool is_number = PyFloat_Check(given) || PyLong_Check(given) ||
                         PyObject_TypeCheck(given, known_types.numpy_floating) ||
                         PyObject_TypeCheck(given, known_types.numpy_integer);
  if (!is_number || bytes < sizeof(float)) return false;
  const double number = PyFloat_AsDouble(given);
  if (number == -1 && PyErr_Occurred() != nullptr) return PyErr_Clear(), false;
  if (bytes == sizeof(double)) return store_number(number, to);
  const auto rounded = static_cast<float>(number);
  return std::isinf(rounded) == std::isinf(number) && store_number(rounded, to);
}

bool pack_integer(PyObject* given, char kind, unsigned bytes, std::byte* to) {
  if (!PyLong_Check(given) && !PyObject_TypeCheck(given, known_types.numpy_integer)) return false;
  int overflow = 0;
  const long long number = PyLong_AsLongLongAndOverflow(given, &overflow);
  if (number == -1 && PyErr_Occurred() != nullptr) return PyErr_Clear(), false;
  const unsigned digits = kind == 'b' ? 1 : std::min(8 * bytes - (kind == 'i' ? 1 : 0), 63U);
  if (overflow != 0 || (number < 0 && kind == 'i' ? ~number : number) >> digits != 0) return false;
  std::memcpy(to, &number, bytes);
  return true;
}

// One parameter of a form.
struct Slot {
  Role role;
  nb::object dtype;
  int rank;          // that a stream must have, or -1
  bool counts_axes;  // so none may be hidden
  char kind;         // of a constant's numbers, as NumPy spells it
  unsigned count;    // of those numbers; 0 for a struct
  unsigned bytes;

  bool is_written() const { return role == Role::Output || role >= Role::Scatter; }

  bool is_positional() const { return role != Role::Gather && role != Role::Scatter; }

  bool pack(PyObject* given, std::byte* to) const {
    if (count == 1) return pack_number(given, to);
    if (count == 0 || !PyTuple_Check(given) || PyTuple_GET_SIZE(given) != count) return false;
    for (unsigned i = 0; i < count; i++) {
      if (!pack_number(PyTuple_GET_ITEM(given, i), to + size_t{i} * bytes / count)) return false;
    }
    return true;
  }

  bool pack_number(PyObject* given, std::byte* to) const {
    return kind == 'f' ? pack_real(given, bytes / count, to)
                       : pack_integer(given, kind, bytes / count, to);
  }

  bool takes(const Scalar& scalar) const { return scalar.dtype.is(dtype); }

  bool takes(const Stream& stream) const {
    return stream.dtype.is(dtype) && (rank < 0 || stream.rank == static_cast<uint32_t>(rank)) &&
           !(counts_axes && stream.has_hidden_axes);
  }
};

// An argument, and room for the numbers of a constant.
struct Bound {
  alignas(double) std::array<std::byte, 4 * sizeof(double)> numbers;
  Link* written_link;
  bool has_dropped_axes;
};

template <class Native>
Native* native(PyObject* object, PyTypeObject* type) {
  return PyObject_TypeCheck(object, type) && nb::inst_ready(object) ? nb::inst_ptr<Native>(object)
                                                                    : nullptr;
}

class Form {
 public:
  Form(Kernel kernel, std::vector<Slot> slots)
      : kernel_(std::move(kernel)), slots_(std::move(slots)), waits_(embedding::waits(kernel_)) {
    const auto target = std::ranges::find(slots_, Role::Target, &Slot::role);
    target_ = target != slots_.end() ? target - slots_.begin() : kNoTarget;
  }

  // Null if the arguments do not fit.
  nb::object try_call(Objects given) const {
    constexpr size_t kUsualCount = 16;
    if (slots_.size() > kUsualCount) {
      std::vector<Argument> arguments(slots_.size());
      std::vector<Bound> bound(slots_.size());
      return try_call(given, arguments.data(), bound.data());
    }
    std::array<Argument, kUsualCount> arguments;
    std::array<Bound, kUsualCount> bound;
    return try_call(given, arguments.data(), bound.data());
  }

 private:
  static constexpr size_t kNoTarget = SIZE_MAX;

  nb::object try_call(Objects given, Argument* arguments, Bound* bound) const {
    const bool returns = target_ != kNoTarget && given.size() + 1 == slots_.size();
    if (!returns && given.size() != slots_.size()) return {};
    auto next = given.begin();
    for (size_t i = 0; i < slots_.size(); i++) {
      bound[i].written_link = nullptr;
      bound[i].has_dropped_axes = false;
      arguments[i].view = nullptr;
      if (!(returns && i == target_) && !bind(slots_[i], *next++, arguments[i], bound[i]))
        return {};
    }
    const std::span<const Bound> all(bound, slots_.size());
    if (std::ranges::any_of(all, &Bound::has_dropped_axes) && !are_congruent(arguments)) return {};
    for (const Bound& each : all) {
      if (each.written_link != nullptr) each.written_link->is_written = true;
    }
    if (!returns) return run(arguments), nb::none();
    AnyScalar result;
    arguments[target_] = brook::detail::argument(result);
    run(arguments);
    return new_scalar(known_types.scalar, std::move(result), slots_[target_].dtype);
  }

  // Resizing goes by the runtime's ranks, which are not those that the program sees.
  bool are_congruent(const Argument* arguments) const {
    const unsigned* first = nullptr;
    for (size_t i = 0; i < slots_.size(); i++) {
      if (arguments[i].view == nullptr || !slots_[i].is_positional()) continue;
      const unsigned* extents = brook::detail::extents(arguments[i].view);
      if (first == nullptr) first = extents;
      if (!std::equal(extents, extents + brook::detail::kMaxRank, first)) return false;
    }
    return true;
  }

  static bool bind(const Slot& slot, PyObject* given, Argument& argument, Bound& bound) {
    if (slot.role == Role::Constant) return bind_constant(slot, given, argument, bound);
    if (slot.role == Role::Vout) {
      auto* const handle = native<brook::stream>(
          given, reinterpret_cast<PyTypeObject*>(nb::type<brook::stream>().ptr()));
      argument = brook::detail::argument(handle);
      return handle != nullptr;
    }
    const Stream* const stream = native<Stream>(given, known_types.stream);
    if (stream == nullptr || !slot.takes(*stream)) return false;
    argument = brook::detail::argument(stream->handle);
    bound.has_dropped_axes = stream->has_dropped_axes && slot.is_positional();
    const nb::handle linked =
        (stream->whole.is_none() ? stream : nb::inst_ptr<Stream>(stream->whole))->link;
    if (linked.is_none()) return true;
    Link* const link = nb::inst_ptr<Link>(linked);
    if (slot.is_written()) bound.written_link = link;
    return !link->is_handed_over;
  }

  static bool bind_constant(const Slot& slot, PyObject* given, Argument& argument, Bound& bound) {
    argument = {nullptr, bound.numbers.data(), slot.bytes};
    if (Py_IS_TYPE(given, known_types.packed)) {
      argument.data = PyBytes_AS_STRING(given);
      return PyBytes_GET_SIZE(given) == slot.bytes;
    }
    if (!Py_IS_TYPE(given, known_types.scalar)) return slot.pack(given, bound.numbers.data());
    const Scalar* const scalar = native<Scalar>(given, known_types.scalar);
    if (scalar == nullptr) return false;
    argument = brook::detail::argument(scalar->handle);
    return slot.takes(*scalar);
  }

  void run(const Argument* arguments) const {
    if (waits_) return run_and_wait(arguments);
    if (!embedding::call(kernel_, arguments, slots_.size())) return;
    const Waiting waiting;
    embedding::catch_up();
  }

  // What it prints comes in order with what Python prints.
  void run_and_wait(const Argument* arguments) const {
    if (const nb::object out = nb::module_::import_("sys").attr("stdout"); !out.is_none())
      out.attr("flush")();
    const Waiting waiting;
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> flush(stdout, std::fflush);
    const bool pushes = std::ranges::count(slots_, Role::Vout, &Slot::role) > 0;
    (pushes ? brook::detail::call_pushing : brook::detail::call)(kernel_.transient_declaration(),
                                                                 arguments, slots_.size());
  }

  Kernel kernel_;
  std::vector<Slot> slots_;
  size_t target_;
  bool waits_;
};

Objects items_of(nb::handle tuple) {
  return {&PyTuple_GET_ITEM(tuple.ptr(), 0), static_cast<size_t>(PyTuple_GET_SIZE(tuple.ptr()))};
}

struct Callable {
  // Replaced and never changed, since another thread may do so while a call waits.
  nb::tuple forms;
  std::vector<Guard> guards;

  bool is_current() const { return std::ranges::all_of(guards, &Guard::holds); }

  // Null if no form takes them.
  nb::object try_call(nb::handle arguments) const {
    if (!is_current()) return {};
    const nb::tuple held = forms;
    for (PyObject* form : items_of(held)) {
      if (nb::object result = nb::inst_ptr<Form>(form)->try_call(items_of(arguments)))
        return result;
    }
    return {};
  }
};

// A plain slot costs a third of what a bound method does.
PyObject* call_kernel(PyObject* self, PyObject* arguments, PyObject* keywords) try {
  if (keywords == nullptr && nb::inst_ready(self)) {
    if (nb::object result = nb::inst_ptr<Callable>(self)->try_call(arguments))
      return result.release().ptr();
  }
  return PyObject_Call(nb::getattr(self, "_adapt").ptr(), arguments, keywords);
} catch (...) {
  // Only a function that nanobind has bound turns a C++ exception into Python's.
  const std::exception_ptr thrown = std::current_exception();
  return PyObject_CallNoArgs(nb::cpp_function([thrown] { std::rethrow_exception(thrown); }).ptr());
}

// A guard may hold the namespace that holds its kernel.
int visit_guards(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  for (const Guard& guard : nb::inst_ptr<Callable>(self)->guards) {
    Py_VISIT(guard.owner.ptr());
    Py_VISIT(guard.expected.ptr());
  }
  return 0;
}

int clear_guards(PyObject* self) {
  if (nb::inst_ready(self)) std::exchange(nb::inst_ptr<Callable>(self)->guards, {});
  return 0;
}

PyTypeObject* kept_type(nb::handle type) {
  return reinterpret_cast<PyTypeObject*>(type.inc_ref().ptr());
}

}  // namespace

void bind_calls(nb::module_& module) {
  module.def("know_types",
             [](nb::handle scalar, nb::handle packed, nb::handle integer, nb::handle floating) {
               known_types = {kept_type(nb::type<Stream>()), kept_type(scalar), kept_type(packed),
                              kept_type(integer), kept_type(floating)};
             });
  nb::class_<Slot>(module, "Slot")
      .def(nb::init<Role, nb::object, int, bool, char, unsigned, unsigned>());
  nb::class_<Form>(module, "Form")
      .def(nb::init<Kernel, std::vector<Slot>>())
      .def("call", [](const Form& self, const nb::args& given) {
        nb::object result = self.try_call(items_of(given));
        if (!result) throw std::logic_error("the arguments were not adapted to the kernel");
        return result;
      });
  nb::enum_<Guard::Kind>(module, "GuardKind")
      .value("ITEM", Guard::Kind::Item)
      .value("CELL", Guard::Kind::Cell)
      .value("ATTRIBUTE", Guard::Kind::Attribute)
      .value("ITEMS", Guard::Kind::Items)
      .value("BYTES", Guard::Kind::Bytes);
  nb::class_<Guard>(module, "Guard")
      .def("__init__", [](Guard* self, Guard::Kind kind, nb::object owner, nb::object key,
                          const nb::args& expected) {
        new (self) Guard{kind, std::move(owner), std::move(key),
                         expected.empty() ? nb::object() : nb::borrow(expected[0])};
      });
  static PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_kernel)},
                                {Py_tp_traverse, reinterpret_cast<void*>(visit_guards)},
                                {Py_tp_clear, reinterpret_cast<void*>(clear_guards)},
                                {0, nullptr}};
  nb::class_<Callable>(module, "Callable", nb::type_slots(slots))
      .def(nb::init<>())
      .def_rw("_forms", &Callable::forms)
      .def("_watch", [](Callable& self, std::vector<Guard> guards) { self.guards.swap(guards); })
      .def("_try",
           [](const Callable& self, const nb::args& arguments) {
             const nb::object result = self.try_call(arguments);
             return result ? result : nb::borrow(Py_NotImplemented);
           })
      .def("_is_current", &Callable::is_current);
}

}  // namespace freshet::python
