#include "runtime/record/plain_call.h"

#include <algorithm>
#include <array>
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
  if (!value.marks.is_empty() || value.bytes > operand.max_bytes) return false;
  if (!value.is_stored() && (value.bytes == 0 || value.recipe != nullptr)) return false;
  if (operand.gather_rank != 0) return stream.shape.rank <= operand.gather_rank;
  return stream.shape == output.shape;
}

bool suits(const Plain::Scalar& scalar, const brook::detail::Argument& argument) {
  return argument.view == nullptr && argument.data != nullptr && argument.bytes == scalar.bytes;
}

void copy_scalars(const Plain& plain, Arguments arguments, std::byte* to) {
  for (const Plain::Scalar& scalar : plain.scalars) {
    std::memcpy(to + scalar.offset, arguments[scalar.argument].data, scalar.bytes);
  }
}

// Apart, so that the way into the open batch needs few registers.
__attribute__((noinline)) void record_settled(const Kernel& kernel, Arguments arguments,
                                              Stream* const* streams, Engine& engine) {
  engine.mutex.settle();
  copy_scalars(*kernel.plain(), arguments, record_in_window(kernel, streams));
  engine.note_recorded();
}

}  // namespace

std::byte* record_in_window(const Kernel& kernel, Stream* const* streams) {
  const Plain& plain = *kernel.plain();
  const size_t count = plain.operands.size();
  Stream& output = *streams[plain.output];
  Queue& queue = output.engine->queue;
  const bool is_read = plain.reads_output || std::count(streams, streams + count, &output) > 1;
  const bool is_renewed = !is_read && output.can_renew();
  Value* result = is_renewed ? output.value->renew() : output.successor();
  std::byte* scalars = queue.begin_call(kernel.routine(), output.shape);
  for (size_t i = 0; i < count; i++) {
    const Stream& stream = *streams[i];
    if (i != plain.output) {
      queue.add_input(*stream.value, plain.operands[i].gather_rank == 0 ||
                                         stream.shape.is_congruent(output.shape));
    } else if (plain.reads_output) {
      queue.add({.reads = output.value, .writes = result, .is_congruent = true});
    } else {
      queue.add_output(*result);
    }
  }
  if (!is_renewed) output.replace(result);
  return scalars;
}

bool record_plain(brook::detail::Kernel& declared, Arguments arguments) {
  const Kernel* kernel = Kernel::if_loaded(declared);
  if (kernel == nullptr || !kernel->plain()) return false;
  const Plain& plain = *kernel->plain();
  if (arguments.size() != plain.argument_count) return false;
  const Stream* output = whole_stream(arguments[plain.output_argument]);
  if (output == nullptr || output->engine->traits.is_interpreter) return false;
  for (const Plain::Scalar& scalar : plain.scalars) {
    if (!suits(scalar, arguments[scalar.argument])) return false;
  }

  Engine& engine = *output->engine;
  engine.mutex.lock_unsettled();
  const std::lock_guard lock(engine.mutex, std::adopt_lock);
  std::array<Stream*, Plain::kMaxOperands> streams;  // NOLINT(*-member-init): each is set below
  Stream** next = streams.data();
  for (const Plain::Operand& operand : plain.operands) {
    const brook::detail::Argument& argument = arguments[operand.argument];
    Stream* stream = *next++ = whole_stream(argument);
    if (stream == nullptr || !suits(operand, *stream, *output)) return false;
    if (!holds_declared_type(argument, *stream)) return false;
  }
  engine.ledger.stats.calls++;
  std::byte* scalars = engine.queue.can_be_bypassed()
                           ? engine.open_batch.add(*kernel, streams.data(), *output)
                           : nullptr;
  if (scalars == nullptr) {
    record_settled(*kernel, arguments, streams.data(), engine);
  } else {
    copy_scalars(plain, arguments, scalars);
    engine.note_batched();
  }
  return true;
}

}  // namespace freshet::runtime
