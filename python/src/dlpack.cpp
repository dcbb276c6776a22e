// DLPack's capsules. The package decides what is shared; this only packs and unpacks.
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <tuple>

#include "handles.h"

namespace freshet::python {
namespace {

// The layouts that version 1 of the protocol fixes.
struct Tensor {
  void* data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  uint8_t type_code;
  uint8_t bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
};

struct Unversioned {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";

  Tensor tensor;
  void* context;
  void (*deleter)(Unversioned*);
};

struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";

  uint32_t major;
  uint32_t minor;
  void* context;
  void (*deleter)(Versioned*);
  uint64_t flags;
  Tensor tensor;
};

using Numbers = std::vector<int64_t>;
// (address, (device type, id), (type code, bits, lanes), shape, strides or none, flags)
using Description = std::tuple<uintptr_t, std::tuple<int32_t, int32_t>,
                               std::tuple<uint8_t, uint8_t, uint16_t>, Numbers, Numbers, uint64_t>;

template <class Managed>
struct Export {
  Managed managed;
  Description description;
  nb::object owner;

  // A consumer may do this on any thread, and even after Python has ended.
  static void destroy(Managed* ended) {
    if (Py_IsInitialized() == 0) return;
    const nb::gil_scoped_acquire gil;
    const nb::error_scope keep_exception;
    delete static_cast<Export*>(ended->context);
  }

  static void destroy_unless_used(PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, Managed::kName) != 0)
      destroy(static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName)));
  }
};

template <class Managed>
nb::object capsule_of(Description description, nb::object owner) {
  auto* made = new Export<Managed>{{}, std::move(description), std::move(owner)};
  auto& [address, device, type, shape, strides, flags] = made->description;
  const auto [code, bits, lanes] = type;
  made->managed.tensor = {std::bit_cast<void*>(address),
                          get<0>(device),
                          get<1>(device),
                          static_cast<int32_t>(shape.size()),
                          code,
                          bits,
                          lanes,
                          shape.data(),
                          strides.data(),
                          0};
  made->managed.context = made;
  made->managed.deleter = Export<Managed>::destroy;
  if constexpr (std::is_same_v<Managed, Versioned>) {
    made->managed.major = 1;
    made->managed.flags = flags;
  }
  return nb::steal(
      PyCapsule_New(&made->managed, Managed::kName, Export<Managed>::destroy_unless_used));
}

// With an object that keeps the memory alive.
template <class Managed>
std::tuple<Description, nb::capsule> consume(nb::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
  if (managed == nullptr) throw nb::python_error();
  uint64_t flags = 0;
  if constexpr (std::is_same_v<Managed, Versioned>) {
    if (managed->major != 1) throw nb::buffer_error("the array needs a later version of DLPack");
    flags = managed->flags;
  }
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
  const nb::capsule owner(managed, [](void* held) noexcept {
    auto* ended = static_cast<Managed*>(held);
    if (ended->deleter != nullptr) ended->deleter(ended);
  });
  const Tensor& tensor = managed->tensor;
  const int32_t stride_count = tensor.strides != nullptr ? tensor.rank : 0;
  return {{std::bit_cast<uintptr_t>(tensor.data) + tensor.byte_offset,
           {tensor.device_type, tensor.device_id},
           {tensor.type_code, tensor.bits, tensor.lanes},
           Numbers(tensor.shape, tensor.shape + tensor.rank),
           Numbers(tensor.strides, tensor.strides + stride_count),
           flags},
          owner};
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  module.def("make_capsule", [](Description description, nb::object owner, bool is_versioned) {
    return (is_versioned ? capsule_of<Versioned> : capsule_of<Unversioned>)(std::move(description),
                                                                            std::move(owner));
  });
  module.def("consume_capsule", [](nb::handle capsule) {
    const bool is_versioned = PyCapsule_IsValid(capsule.ptr(), Versioned::kName) != 0;
    return is_versioned ? consume<Versioned>(capsule) : consume<Unversioned>(capsule);
  });
}

}  // namespace freshet::python
