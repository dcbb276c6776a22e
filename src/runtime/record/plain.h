// Nearly every call is plain: of a kernel with one `<>` output, on whole streams of that shape. It
// has nothing to check further or to resize.
#pragma once

#include <cstring>

#include "runtime/record/arguments.h"

namespace freshet::runtime {

inline constexpr uint32_t kPlainExtents = 1 << 24;  // which floats and ints can count

// The output's shape, if the kernel, the scalars and that are plain. Never for an interpreter.
inline const plan::Shape* plain_space(const Kernel& kernel, Arguments arguments,
                                      const Engine& engine) {
  if (arguments.size() != kernel.plain_arguments() || engine.traits.is_interpreter) return nullptr;
  const View* output = arguments[kernel.outputs()[0].argument].view;
  if (output == nullptr) return nullptr;
  const auto [x, y, z, w] = output->shape.extents;
  if (((x - 1) | (y - 1) | (z - 1) | (w - 1)) >= kPlainExtents) return nullptr;  // or is empty
  for (const Kernel::Scalar& scalar : kernel.scalars()) {
    const brook::detail::Argument& argument = arguments[scalar.argument];
    if (argument.view != nullptr || argument.data == nullptr || argument.bytes != scalar.bytes)
      return nullptr;
  }
  return &output->shape;
}

inline bool is_plain(const Kernel::Operand& operand, const brook::detail::Argument& argument,
                     const Engine& engine, const plan::Shape& space) {
  if (argument.view == nullptr || argument.view != argument.view->stream) return false;
  const auto& stream = static_cast<const Stream&>(*argument.view);
  if (stream.engine != &engine || stream.element_bytes != operand.element_bytes ||
      !holds_declared_type(argument, stream)) {
    return false;
  }
  if (operand.rank == 0) return std::memcmp(&stream.shape, &space, sizeof space) == 0;
  return stream.shape.rank <= operand.rank && stream.shape.count() - 1 < kPlainExtents;
}

}  // namespace freshet::runtime
