#include "runtime/record/arguments.h"

#include <fmt/format.h>

#include <algorithm>

#include "brook/detail/constant.h"
#include "ir/coordinates.h"
#include "ir/simplify.h"
#include "runtime/process/settings.h"
#include "runtime/record/element_types.h"
#include "runtime/record/resizing.h"
#include "runtime/record/scalars.h"

namespace freshet::runtime {
namespace {

using brook::detail::Argument;
using ir::Param;
using ir::Role;

template <class... Args>
[[noreturn]] __attribute__((cold, noinline)) void reject(brook::BRerror code, const Param& param,
                                                         fmt::format_string<Args...> format,
                                                         Args&&... args) {
  throw BadCall(code, fmt::format("argument '{}' {}", param.name,
                                  fmt::format(format, std::forward<Args>(args)...)));
}

constexpr brook::BRerror kInvalid = brook::BR_ERROR_INVALID_PARAMATER;

// A number is converted for a constant, unless that would lose its fraction.
void check_scalar(const Param& param, const Expression* given) {
  if (given == nullptr) {
    if (param.role == Role::Scalar) reject(kInvalid, param, "is an empty Scalar");
    return;
  }
  const std::span<const ir::Field> fields = param.layout.fields;
  const auto other = std::ranges::find_if(
      fields, [&](const ir::Field& field) { return field.type != given->type; });
  const bool suits = param.role == Role::Scalar && is_number(*given) && fields.size() == 1
                         ? is_float(fields[0].type) || !is_float(given->type)
                         : given->bytes == param.layout.size &&
                               (other == fields.end() || !number_type(given->component));
  if (suits && !(param.layout.is_half && number_type(given->component))) return;
  reject(kInvalid, param, "is a Scalar of {}, but the kernel wants {}",
         element_name(given->component, given->bytes),
         element_name(component_in(param.layout), param.layout.size));
}

void check_kind(const Param& param, const Argument& argument, const Engine& engine) {
  const bool may_be_plain = param.role == Role::Scalar || param.role == Role::Target;
  if (argument.view == nullptr) {
    if (argument.data == nullptr) reject(kInvalid, param, "is a stream that was never declared");
    if (argument.bytes == brook::detail::kUnfitNumber) {
      reject(kInvalid, param, "is {}, which type {} cannot hold",
             *static_cast<const long double*>(argument.data),
             scalar_name(param.layout.fields.front().type));
    }
    if (!may_be_plain) reject(kInvalid, param, "must be a stream, not a plain value");
    if (is_scalar_handle(argument)) return check_scalar(param, scalar_in(argument).expression());
    if (argument.bytes != param.layout.size) {
      reject(kInvalid, param, "has {} bytes, but the kernel's type has {}", argument.bytes,
             param.layout.size);
    }
    return;
  }
  const Stream& stream = *argument.view->stream;
  if (param.role == Role::Scalar) reject(kInvalid, param, "must be a plain value, not a stream");
  if (stream.engine != &engine) {
    reject(brook::BR_ERROR_KERNEL, param,
           "is on {}, but the call runs on {}; assign() copies between devices",
           stream.engine->name, engine.name);
  }
  if (!stream.is_valid) reject(kInvalid, param, "comes from a bad declaration or domain");
  if (!holds_declared_type(argument, stream)) {
    reject(kInvalid, param, "holds {}, but the kernel wants {}",
           element_name(stream.component, stream.element_bytes),
           element_name(brook::detail::component_with(argument.bytes), param.layout.size));
  }
  if (stream.element_bytes != param.layout.size) {
    reject(kInvalid, param, "has elements of {} bytes, but the kernel's have {}",
           stream.element_bytes, param.layout.size);
  }
}

void check_shape(const Param& param, const plan::Shape& shape, const plan::Shape& space) {
  if (param.role == Role::Output) {
    if (shape.is_congruent(space)) return;
    reject(kInvalid, param, "has shape {}, but the first output has {}", describe(shape),
           describe(space));
  }
  if (space.count() == 0) return;
  if (shape.count() == 0) reject(kInvalid, param, "is empty");
  if (param.role == Role::Input) return;
  for (uint32_t axis = 0; axis < shape.rank; axis++) {
    const uint32_t extent = shape.extents[axis];
    if (param.role != Role::Target && axis >= param.rank && extent > 1) {
      reject(kInvalid, param, "has shape {}, but the kernel gives it only {} subscript{}",
             describe(shape), param.rank, param.rank == 1 ? "" : "s");
    }
    if (param.role == Role::Target && (axis >= space.rank || space.extents[axis] % extent != 0)) {
      reject(kInvalid, param, "has shape {}, which does not divide the input's {}", describe(shape),
             describe(space));
    }
  }
}

void check_resize(const Kernel& kernel, const Param& param, const View& view,
                  const plan::Shape& space) {
  if (view.shape.is_congruent(space) || space.count() == 0 || is_resampled(view)) return;
  if (!may_resize()) {
    reject(kInvalid, param, "has shape {}, not {}, and BRT_DISABLE_STREAM_RESIZE is set",
           describe(view.shape), describe(space));
  }
  if (is_old(kernel.dialect()) || resizes_evenly(view.shape, space)) return;
  reject(kInvalid, param, "has shape {}, but the call runs over {}; {}", describe(view.shape),
         describe(space), cure_for_resize(view.shape, space));
}

// Which write would win is not something to leave to chance.
void check_apart(std::span<const Param> params, Arguments arguments, size_t later) {
  const View& view = *arguments[later].view;
  for (size_t i = 0; i < later; i++) {
    const View* other = arguments[i].view;
    if (is_written(params[i].role) && other != nullptr && other->stream == view.stream &&
        other->box().overlaps(view.box())) {
      reject(kInvalid, params[later], "overlaps output '{}'", params[i].name);
    }
  }
}

bool has_long_axis(const plan::Shape& shape) {
  return (shape.extents[0] | shape.extents[1] | shape.extents[2] | shape.extents[3]) > INT32_MAX;
}

void check_float_axes(const Kernel& kernel, Arguments arguments, const plan::Shape& space) {
  for (const auto& [param, axis] : kernel.float_axes()) {
    const uint32_t extent = (param ? arguments[*param].view->shape : space).extents[axis];
    if (extent <= ir::kLongestFloatAxis) continue;
    throw BadCall(
        brook::BR_ERROR_NOT_SUPPORTED,
        fmt::format("{} has {} elements along {}, but a subscript is computed from a position in "
                    "floats, which count only to {}; compute it in integers, from instance()",
                    param ? fmt::format("'{}'", kernel.lowered().params[*param].name) : "the call",
                    extent, kAxisNames[axis], ir::kLongestFloatAxis));
  }
}

// For a call with an axis that is longer than an int can count.
__attribute__((cold, noinline)) void check_coordinates(const Kernel& kernel, Arguments arguments,
                                                       const plan::Shape& space) {
  const ir::Kernel code = ir::simplify(kernel.lowered());
  for (const ir::Instr* instr : ir::signed_coordinates(code)) {
    const bool is_own = instr->op == ir::Op::Position || instr->op == ir::Op::SpaceExtent;
    const bool is_position = instr->op == ir::Op::Position || instr->op == ir::Op::InputPosition;
    const uint32_t extent =
        (is_own ? space : arguments[instr->slot].view->shape).extents[instr->field];
    if (extent - (is_position ? 1 : 0) <= INT32_MAX) continue;
    throw BadCall(
        brook::BR_ERROR_NOT_SUPPORTED,
        fmt::format("{} along {} go up to {}, which is more than an int holds; convert {}.{} to "
                    "uint before any other use, or spread the stream over two axes",
                    is_position ? "positions" : "extents", kAxisNames[instr->field],
                    extent - (is_position ? 1 : 0), is_position ? "instance()" : "extents()",
                    kAxisNames[instr->field]));
  }
}

std::optional<size_t> first_with(std::span<const Param> params, bool (*has)(Role)) {
  const auto found = std::ranges::find_if(params, has, &Param::role);
  return found != params.end() ? std::optional<size_t>(found - params.begin()) : std::nullopt;
}

std::optional<size_t> largest_input(std::span<const Param> params, Arguments arguments) {
  std::optional<size_t> largest;
  for (size_t i = 0; i < params.size(); i++) {
    if (params[i].role != Role::Input) continue;
    if (!largest || arguments[i].view->shape.count() > arguments[*largest].view->shape.count()) {
      largest = i;
    }
  }
  return largest;
}

// A kernel that only prints, and has no input, runs once.
plan::Shape space_of(const Kernel& kernel, Arguments arguments, std::optional<size_t> leader) {
  if (!leader) return {.extents = {kernel.routine().prints ? 1U : 0U, 1, 1, 1}};
  const View& view = *arguments[*leader].view;
  plan::Shape space = view.shape;
  if (view.instances() != 0 && kernel.lowered().params[*leader].role == Role::Scatter) {
    space.extents[0] = view.instances();
  }
  return space;
}

}  // namespace

std::optional<size_t> leader_of(const Kernel& kernel, Arguments arguments) {
  const std::span<const Param> params = kernel.lowered().params;
  const std::optional<size_t> written = first_with(params, is_written);
  if (kernel.routine().reduces || !written) return largest_input(params, arguments);
  if (params[*written].role == Role::Output || is_old(kernel.dialect())) return written;
  if (const auto output = first_with(params, [](Role role) { return role == Role::Output; })) {
    return output;
  }
  if (arguments[*written].view->instances() != 0) return written;
  return largest_input(params, arguments).value_or(*written);
}

plan::Shape check_arguments(const Kernel& kernel, Arguments arguments, const Engine& engine) {
  if (!kernel.failure().empty()) throw BadCall(brook::BR_ERROR_KERNEL, kernel.failure());
  const std::span<const Param> params = kernel.lowered().params;
  if (params.size() != arguments.size()) {
    throw BadCall(kInvalid, fmt::format("it takes {} arguments, and was given {}", params.size(),
                                        arguments.size()));
  }
  for (size_t i = 0; i < params.size(); i++) check_kind(params[i], arguments[i], engine);
  const std::optional<size_t> leader = leader_of(kernel, arguments);
  const plan::Shape space = space_of(kernel, arguments, leader);
  if (leader && kernel.routine().reduces && space.count() == 0) {
    reject(kInvalid, params[*leader], "is empty, so there is no result");
  }
  bool is_long = false;
  for (size_t i = 0; i < params.size(); i++) {
    if (arguments[i].view == nullptr) continue;
    const View& view = *arguments[i].view;
    check_shape(params[i], view.shape, space);
    if (params[i].role == Role::Input) check_resize(kernel, params[i], view, space);
    if (is_written(params[i].role)) check_apart(params, arguments, i);
    is_long |= has_long_axis(view.shape);
  }
  if (is_long && space.count() > 0) check_coordinates(kernel, arguments, space);
  if (space.count() > 0) check_float_axes(kernel, arguments, space);
  return space;
}

void find_resizes(const Kernel& kernel, Arguments arguments, const plan::Shape& space,
                  std::vector<ir::Resize>& resizes) {
  const std::span<const Param> params = kernel.lowered().params;
  resizes.clear();
  for (uint32_t slot = 0; slot < params.size(); slot++) {
    if (params[slot].role != Role::Input) continue;
    const plan::Shape& shape = arguments[slot].view->shape;
    if (!shape.is_congruent(space)) resizes.push_back(graph::resize_between(slot, shape, space));
  }
}

}  // namespace freshet::runtime
