// Kernels that are compiled from a string while the program runs.
#ifndef FRESHET_MODULE_H
#define FRESHET_MODULE_H

#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "../brook/detail/kernel.h"
#include "resampled.h"

namespace freshet {

enum class FloatMode { Default, Strict, Fast };

struct ModuleOptions {
  std::string name = "<string>";  // stands for the file in diagnostics
  std::vector<std::string> include_dirs;
  std::vector<std::string> defines;  // "NAME" or "NAME=VALUE"
  FloatMode float_mode = FloatMode::Default;
};

struct Diagnostic {
  bool is_error;     // or else a warning
  std::string name;  // stable, such as "assign-to-input"
  std::string file;
  unsigned line;    // from 1
  unsigned column;  // in bytes, from 1
  std::string message;
};

namespace detail {

struct ModuleState;

struct TypedArgument {
  brook::detail::Argument argument;
  brook::detail::Component component;  // of a plain value, or as the type of `handle` has it
  bool is_variable;
  brook::stream* handle;  // if it is a variable, which a `vout` may replace
  size_t element_bytes;   // as the type of `handle` has it; 0 if it is untyped
};

inline TypedArgument typed(const brook::stream& handle, std::true_type /*is_handle*/) {
  return TypedArgument{{handle.view(), nullptr, 0}, {}, false, nullptr, 0};
}

inline TypedArgument typed(brook::stream& handle, std::true_type /*is_handle*/) {
  return TypedArgument{{handle.view(), nullptr, 0}, {}, true, &handle, 0};
}

template <class Element>
TypedArgument typed(brook::detail::StreamOf<Element>& handle, std::true_type /*is_handle*/) {
  return TypedArgument{{handle.view(), nullptr, 0},
                       brook::detail::element_type<Element>(),
                       true,
                       &handle,
                       sizeof(Element)};
}

// Kernels know an enum only as an integer.
template <class Plain, bool = std::is_enum<Plain>::value>
struct ComponentOfValue : brook::detail::ComponentOf<Plain> {};

template <class Enum>
struct ComponentOfValue<Enum, true>
    : brook::detail::ComponentOf<typename std::underlying_type<Enum>::type> {};

inline TypedArgument typed(const AnyScalar& handle, std::true_type /*is_handle*/) {
  return TypedArgument{brook::detail::argument(handle), {}, false, nullptr, 0};
}

inline TypedArgument typed(AnyScalar& handle, std::true_type /*is_handle*/) {
  return TypedArgument{brook::detail::argument(handle), {}, true, nullptr, 0};
}

template <class Value>
using IsHandle = std::integral_constant<bool, std::is_base_of<brook::stream, Value>::value ||
                                                  std::is_base_of<AnyScalar, Value>::value>;

template <class Value>
TypedArgument typed(Value&& value, std::false_type /*is_handle*/) {
  typedef typename std::remove_reference<Value>::type Held;
  typedef typename std::decay<Value>::type Plain;
  static_assert(std::is_trivially_copyable<Plain>::value && !std::is_pointer<Plain>::value,
                "a kernel takes streams, numbers, vectors and plain structs");
  return TypedArgument{{nullptr, &value, sizeof value},
                       ComponentOfValue<Plain>::get(),
                       std::is_lvalue_reference<Value>::value && !std::is_const<Held>::value,
                       nullptr,
                       0};
}

}  // namespace detail

// Cheap to copy, and outlives its module.
class FRESHET_API Kernel {
 public:
  // False if the module has no such kernel, or has errors.
  explicit operator bool() const;

  // Called like a kernel from a .br file, but checked now: the number of arguments, which of them
  // are streams, and their types. A number is converted if its value survives. An unfit call does
  // nothing but mark its outputs with an error, and returns false. A call that pushes to a `vout`
  // also returns false if its result carries any other error.
  template <class... Values>
  bool operator()(Values&&... values) const {
    // The spare entry keeps the array legal for a kernel without parameters.
    const detail::TypedArgument arguments[] = {
        detail::typed(static_cast<Values&&>(values),
                      detail::IsHandle<typename std::decay<Values>::type>())...,
        detail::TypedArgument()};
    return call(arguments, sizeof...(Values));
  }

  // For the library. After the first of these, the module's code is never freed.
  brook::detail::Kernel& declaration() const;
  brook::detail::Kernel& transient_declaration() const { return *declared_; }

 private:
  friend class Module;
  Kernel(std::shared_ptr<const detail::ModuleState> module, brook::detail::Kernel* declared)
      : module_(std::move(module)), declared_(declared) {}

  bool call(const detail::TypedArgument* arguments, size_t count) const;

  std::shared_ptr<const detail::ModuleState> module_;
  brook::detail::Kernel* declared_;
};

// The string is a .br file whose host code is ignored. Its kernels merge with all others and share
// their cache. Their code is freed some time after the module and its Kernels have gone.
class FRESHET_API Module {
 public:
  // Prints nothing. Throws for a mistake in the source only if use_exceptions() is on.
  explicit Module(const std::string& source, const ModuleOptions& options = ModuleOptions());

  bool ok() const { return ok_; }
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  // The diagnostics as `freshet check` would print them.
  const std::string& log() const { return log_; }

  Kernel kernel(const std::string& name) const;

  // For the library.
  const detail::ModuleState& state() const { return *state_; }

 private:
  bool ok_;
  std::vector<Diagnostic> diagnostics_;
  std::string log_;
  std::shared_ptr<const detail::ModuleState> state_;
};

}  // namespace freshet

#endif
