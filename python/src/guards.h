// What a translated kernel took from Python's namespaces, checked again at every call.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>

namespace freshet::python {

struct Guard {
  enum class Kind : uint8_t {
    Item,       // of the dict `owner`; with no `expected`, there is none
    Cell,       // `owner` is a closure's
    Attribute,  // of `owner`
    Items,      // of the list `owner`, as a tuple
    Bytes,      // of the array `owner`
  };

  bool holds() const {
    switch (kind) {
      case Kind::Item: return is_expected(PyDict_GetItem(owner.ptr(), key.ptr()));
      case Kind::Cell: return is_expected(PyCell_GET(owner.ptr()));
      case Kind::Attribute: return is_expected(nanobind::getattr(owner, key, nullptr).ptr());
      case Kind::Items: return has_expected_items();
      default: return has_expected_bytes();
    }
  }

  Kind kind;
  nanobind::object owner;
  nanobind::object key;
  nanobind::object expected;

 private:
  // A number that is computed again is another object.
  static bool is_same(PyObject* a, PyObject* b) {
    if (a == b) return true;
    if (a == nullptr || b == nullptr || Py_TYPE(a) != Py_TYPE(b)) return false;
    if (PyLong_CheckExact(a)) return PyObject_RichCompareBool(a, b, Py_EQ) == 1;
    return PyFloat_Check(a) && PyFloat_AS_DOUBLE(a) == PyFloat_AS_DOUBLE(b) &&
           PyFloat_AS_DOUBLE(a) != 0;
  }

  bool is_expected(PyObject* found) const { return is_same(found, expected.ptr()); }

  bool has_expected_items() const {
    const Py_ssize_t count = PyTuple_GET_SIZE(expected.ptr());
    if (PyList_GET_SIZE(owner.ptr()) != count) return false;
    for (Py_ssize_t i = 0; i < count; i++) {
      if (!is_same(PyList_GET_ITEM(owner.ptr(), i), PyTuple_GET_ITEM(expected.ptr(), i)))
        return false;
    }
    return true;
  }

  bool has_expected_bytes() const {
    const nanobind::object now = owner.attr("tobytes")();
    return now.equal(expected);
  }
};

}  // namespace freshet::python
