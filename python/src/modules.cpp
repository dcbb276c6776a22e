// Compiling Brook text, and describing its kernels in plain tuples.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "handles.h"

namespace freshet::python {
namespace {

// (name, offset, kind, item bytes, shape, members)
nb::tuple described(const detail::FileType& type) {  // NOLINT(misc-no-recursion)
  nb::list members;
  for (const detail::FileType& member : type.members) members.append(described(member));
  return nb::make_tuple(type.name, type.offset, type.kind, type.item_bytes, type.shape, members);
}

}  // namespace

void bind_modules(nb::module_& module) {
  using embedding::Parameter;
  using embedding::Role;
  using embedding::Signature;
  nb::enum_<Role>(module, "Role")
      .value("CONSTANT", Role::Constant)
      .value("INPUT", Role::Input)
      .value("OUTPUT", Role::Output)
      .value("GATHER", Role::Gather)
      .value("SCATTER", Role::Scatter)
      .value("TARGET", Role::Target)
      .value("VOUT", Role::Vout);
  nb::class_<Parameter>(module, "Parameter")
      .def_ro("name", &Parameter::name)
      .def_ro("role", &Parameter::role)
      .def_ro("type_name", &Parameter::type_name)
      .def_prop_ro("type", [](const Parameter& self) { return described(self.type); })
      .def_ro("rank", &Parameter::rank);
  nb::class_<Signature>(module, "Signature")
      .def_ro("name", &Signature::name)
      .def_ro("entry", &Signature::entry)
      .def_ro("type_parameters", &Signature::type_parameters)
      .def_ro("parameters", &Signature::parameters);
  nb::class_<Kernel>(module, "Entry").def("signature", &embedding::signature_of);

  nb::class_<Module>(module, "Module")
      .def("__init__",
           [](Module* self, const nb::bytes& source, const nb::bytes& name,
              std::vector<std::string> include_dirs, std::vector<std::string> defines, int mode) {
             const std::string text(source.c_str(), source.size());
             const ModuleOptions options{name.c_str(), std::move(include_dirs), std::move(defines),
                                         static_cast<FloatMode>(mode)};
             const nb::gil_scoped_release release;
             new (self) Module(text, options);
           })
      .def_prop_ro(
          "log", [](const Module& self) { return nb::bytes(self.log().data(), self.log().size()); })
      .def("signatures", &embedding::signatures_in)
      .def("structs",
           [](const Module& self) {
             nb::list structs;
             for (const detail::FileType& type : embedding::structs_in(self))
               structs.append(described(type));
             return structs;
           })
      .def("entry", &Module::kernel);
}

}  // namespace freshet::python
