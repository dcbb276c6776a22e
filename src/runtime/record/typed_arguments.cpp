#include "runtime/record/typed_arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "brook/half.h"
#include "runtime/record/call.h"

namespace freshet::runtime {
namespace {

using brook::detail::Component;

// Holds every integer and every double exactly.
using Number = long double;

struct ScalarType {
  ir::Type type;
  Component::Kind kind;
  std::string_view name;
  Number (*load)(const void* from);
  bool (*store)(Number number, void* to);  // false if the value would not survive
};

template <class T>
constexpr ScalarType scalar_type(ir::Type type, std::string_view name) {
  const auto load = [](const void* from) -> Number { return *static_cast<const T*>(from); };
  const auto store = [](Number number, void* to) {
    using Range = std::numeric_limits<T>;
    const bool is_in_range = number >= Range::lowest() && number <= Range::max();
    const bool survives = Range::is_integer ? is_in_range && number == std::trunc(number)
                                            : is_in_range || !std::isfinite(number);
    const T value = survives ? static_cast<T>(number) : T();
    std::memcpy(to, &value, sizeof value);
    return survives;
  };
  return {type, brook::detail::ComponentOf<T>::get().kind, name, load, store};
}

constexpr ScalarType kScalarTypes[] = {
    scalar_type<int8_t>(ir::Type::I8, "char"),    scalar_type<uint8_t>(ir::Type::U8, "uchar"),
    scalar_type<int16_t>(ir::Type::I16, "short"), scalar_type<uint16_t>(ir::Type::U16, "ushort"),
    scalar_type<int32_t>(ir::Type::I32, "int"),   scalar_type<uint32_t>(ir::Type::U32, "uint"),
    scalar_type<int64_t>(ir::Type::I64, "long"),  scalar_type<uint64_t>(ir::Type::U64, "ulong"),
    scalar_type<float>(ir::Type::F32, "float"),   scalar_type<double>(ir::Type::F64, "double")};

constexpr ScalarType kHalfType = {
    ir::Type::I16, Component::kReal, "half",
    [](const void* from) -> Number { return *static_cast<const half*>(from); },
    [](Number number, void* to) {
      const half value = static_cast<float>(number);
      std::memcpy(to, &value, sizeof value);
      return std::isfinite(value) || !std::isfinite(number);
    }};

// Null for a struct or an enum, of which only the size is known.
const ScalarType* type_of(Component component) {
  for (const ScalarType& type : kScalarTypes) {
    if (type.kind == component.kind && size_of(type.type) == component.bytes) return &type;
  }
  return component.kind == Component::kReal && component.bytes == 2 ? &kHalfType : nullptr;
}

const ScalarType& type_of(const ir::Layout& layout, const ir::Field& field) {
  if (layout.is_half) return kHalfType;
  return *std::ranges::find(kScalarTypes, field.type, &ScalarType::type);
}

[[noreturn]] void refuse(const ir::Param& param, std::string_view reason) {
  throw BadCall(brook::BR_ERROR_INVALID_PARAMATER,
                fmt::format("argument '{}' {}", param.name, reason));
}

void require_fields_of(const ScalarType& type, const ir::Param& param) {
  for (const ir::Field& field : param.layout.fields) {
    const ScalarType& wanted = type_of(param.layout, field);
    if (&wanted == &type) continue;
    refuse(param, fmt::format("holds {}, but the kernel wants {}", type.name, wanted.name));
  }
}

}  // namespace

TypedArguments::TypedArguments(std::span<const detail::TypedArgument> given)
    : given_(given), converted_(given.size()) {
  for (const detail::TypedArgument& typed : given) plain_.push_back(typed.argument);
}

void TypedArguments::fit_to(const Kernel& kernel) {
  const std::span<const ir::Param> params = kernel.lowered().params;
  if (params.size() == given_.size()) {
    for (size_t i = 0; i < params.size(); i++) fit(params[i], i);
  }
  check_arguments(kernel, plain_, engine_for(plain_));
}

// The counter's outputs are the `vout` parameters, whose scatters the pusher has at its end.
void TypedArguments::fit_to_pushing(const Kernel& counter, const Kernel& pusher) {
  const std::span<const ir::Param> params = counter.lowered().params;
  if (params.size() != given_.size()) check_arguments(counter, plain_, engine_for(plain_));
  size_t scatter = params.size();
  std::vector<size_t> vouts;
  for (size_t i = 0; i < params.size(); i++) {
    if (params[i].role != ir::Role::Output) {
      fit(params[i], i);
      continue;
    }
    fit_vout({.name = params[i].name, .layout = pusher.lowered().params.at(scatter++).layout}, i);
    vouts.push_back(i);
  }
  for (const size_t i : vouts) plain_[i] = brook::detail::argument(given_[i].handle);
}

void TypedArguments::fit(const ir::Param& param, size_t index) {
  brook::detail::Argument& argument = plain_[index];
  const bool is_plain = argument.data != nullptr;
  const bool takes_plain = param.role == ir::Role::Scalar || param.role == ir::Role::Target;
  if (is_plain ? !takes_plain : argument.view == nullptr || param.role == ir::Role::Scalar) {
    return;  // left for the checks that every call gets
  }
  if (is_plain && param.role == ir::Role::Target && !given_[index].is_variable) {
    refuse(param, "receives the result, so it must be a variable that is not const");
  }
  const ScalarType* type =
      type_of(is_plain ? given_[index].component : argument.view->stream->component);
  if (type == nullptr) return;

  const std::vector<ir::Field>& fields = param.layout.fields;
  if (param.role == ir::Role::Scalar && fields.size() == 1 &&
      argument.bytes == size_of(type->type)) {
    const Number number = type->load(argument.data);
    const ScalarType& wanted = type_of(param.layout, fields.front());
    if (!wanted.store(number, &converted_[index])) {
      refuse(param, fmt::format("is {}, which type {} cannot hold", number, wanted.name));
    }
    argument = {nullptr, &converted_[index], size_of(wanted.type)};
    return;
  }
  require_fields_of(*type, param);
}

void TypedArguments::fit_vout(const ir::Param& param, size_t index) const {
  const detail::TypedArgument& given = given_[index];
  if (given.handle == nullptr) {
    refuse(param, "is a vout, so it must be a stream variable that is not const");
  }
  if (given.element_bytes != 0 && given.element_bytes != param.layout.size) {
    refuse(param, fmt::format("has elements of {} bytes, but the kernel's have {}",
                              given.element_bytes, param.layout.size));
  }
  if (const ScalarType* type = type_of(given.component)) require_fields_of(*type, param);
}

}  // namespace freshet::runtime
