#include "runtime/plain_call.h"

#include <cstring>

namespace freshet::runtime {
namespace {

using Plain = Kernel::Plain;

Stream* whole_stream(const brook::detail::Argument& argument) {
  View* view = argument.view;
  return view != nullptr && view == view->stream ? static_cast<Stream*>(view) : nullptr;
}

bool suits(const Plain::Operand& operand, const Stream& stream, const Stream& output) {
  if (stream.engine != output.engine || stream.element_bytes != operand.element_bytes) return false;
  stream.prefetch_later_streams();
  const Value& value = *stream.value;
  if (!value.marks.is_empty()) return false;
  if (!value.is_stored() && (value.bytes == 0 || value.recipe != nullptr)) return false;
  if (operand.gather_rank != 0) return stream.shape.rank <= operand.gather_rank;
  return stream.shape.is_congruent(output.shape);
}

bool suits(const Plain::Scalar& scalar, const brook::detail::Argument& argument) {
  return argument.view == nullptr && argument.data != nullptr && argument.bytes == scalar.bytes;
}

void record(const Kernel& kernel, Arguments arguments, Stream& output, bool reads_output) {
  const Plain& plain = *kernel.plain();
  Queue& queue = output.engine->queue;
  const bool is_renewed = !reads_output && output.renew();
  Value* result = is_renewed ? output.value : output.successor();
  std::byte* scalars = queue.begin_call(kernel.routine(), output.shape);
  for (const Plain::Scalar& scalar : plain.scalars) {
    std::memcpy(scalars + scalar.offset, arguments[scalar.argument].data, scalar.bytes);
  }
  for (const Plain::Operand& operand : plain.operands) {
    const auto& stream = static_cast<const Stream&>(*arguments[operand.argument].view);
    if (operand.argument != plain.output) {
      queue.add_input(*stream.value,
                      operand.gather_rank == 0 || stream.shape.is_congruent(output.shape));
    } else if (plain.reads_output) {
      queue.add({.reads = output.value, .writes = result, .is_congruent = true});
    } else {
      queue.add_output(*result);
    }
  }
  if (!is_renewed) output.replace(result);
}

}  // namespace

bool record_plain(brook::detail::Kernel& declared, Arguments arguments) {
  const Kernel* kernel = Kernel::if_loaded(declared);
  if (kernel == nullptr || !kernel->plain()) return false;
  const Plain& plain = *kernel->plain();
  if (arguments.size() != plain.argument_count) return false;
  Stream* output = whole_stream(arguments[plain.output]);
  if (output == nullptr || output->engine->traits.is_interpreter) return false;
  for (const Plain::Scalar& scalar : plain.scalars) {
    if (!suits(scalar, arguments[scalar.argument])) return false;
  }

  Engine& engine = *output->engine;
  const std::lock_guard lock(engine.mutex);
  uint32_t output_uses = 0;
  for (const Plain::Operand& operand : plain.operands) {
    const Stream* stream = whole_stream(arguments[operand.argument]);
    if (stream == nullptr || !suits(operand, *stream, *output)) return false;
    output_uses += stream == output ? 1 : 0;
  }
  engine.ledger.stats.calls++;
  record(*kernel, arguments, *output, plain.reads_output || output_uses > 1);
  engine.note_recorded();
  return true;
}

}  // namespace freshet::runtime
