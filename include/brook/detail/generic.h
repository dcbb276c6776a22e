// What generated code builds generic and overloaded kernels from. Not for programs to use.
#ifndef FRESHET_BROOK_DETAIL_GENERIC_H
#define FRESHET_BROOK_DETAIL_GENERIC_H

#include <initializer_list>
#include <string>
#include <type_traits>

#include "component.h"
#include "kernel.h"

namespace brook {
namespace detail {

// What kernels call a type. Each generated header adds the structs of its own file.
template <class Element, bool = std::is_enum<Element>::value>
struct TypeName {
  static_assert(ComponentOf<Element>::get().kind != Component::kOpaque,
                "a generic kernel takes numbers, vectors, and the plain structs that its .br file "
                "defines or includes");

  static std::string get() {
    // By kind, then by size.
    const char* const scalars[][4] = {{"char", "short", "int", "long"},
                                      {"uchar", "ushort", "uint", "ulong"},
                                      {"", "half", "float", "double"},
                                      {"fixed", "shortfixed", "", ""}};
    const Component component = ComponentOf<Element>::get();
    const size_t length = sizeof(Element) / component.bytes;
    const bool is_bool =
        std::is_same<Element, bool>::value || std::is_convertible<Element, const bool*>::value;
    const std::string scalar =
        is_bool ? "bool"
                : scalars[component.kind - Component::kSigned][__builtin_ctz(component.bytes)];
    return length == 1 ? scalar : scalar + std::to_string(length);
  }
};

template <class Enum>
struct TypeName<Enum, true> : TypeName<typename std::underlying_type<Enum>::type> {};

// A constant takes its type from the streams, so `2` suits a `float`.
template <class Element>
struct Given {
  typedef Element Type;
};

// The variable that receives a reduction.
template <class Element>
using IfVariable =
    typename std::enable_if<!std::is_base_of<stream, Element>::value &&
                            !std::is_base_of<freshet::AnyScalar, Element>::value>::type;

// A kernel of a copy of the module. Both last as long as the process, and equal requests share
// them.
FRESHET_API Kernel& declare(const Module& module, const char* name);

// One overload for one list of types. It has no destructor, so one at file scope may call it.
class KernelForm : public KernelObject {
 public:
  KernelForm(Module* module, const char* entry, std::initializer_list<std::string> types)
      : KernelObject(&declare(*module, name_of(entry, types).c_str())) {}

  using KernelObject::call;

 private:
  static std::string name_of(std::string name, std::initializer_list<std::string> types) {
    for (const std::string& type : types) name += (&type == types.begin() ? "<" : ", ") + type;
    return types.size() > 0 ? name + ">" : name;
  }
};

}  // namespace detail
}  // namespace brook

#endif
