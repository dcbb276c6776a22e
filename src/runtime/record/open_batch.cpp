#include "runtime/record/open_batch.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "runtime/record/plain_call.h"

namespace freshet::runtime {

// Each launch ends an epoch, so a value with this epoch's stamp may belong to an earlier call.
std::byte* OpenBatch::add(const Kernel& kernel, Stream* const* streams, const Stream& output) {
  const Plain& plain = *kernel.plain();
  Value& result = *output.value;
  const Epoch now = timeline_.now();
  if (result.bytes > plain.max_batched_bytes || result.used == now || !output.can_renew()) {
    return nullptr;
  }
  const uint32_t number = number_of(kernel);
  if (number == plan::kNone) return nullptr;

  const size_t first = operands_used_;
  const size_t count = plain.operands.size();
  plan::Operand* const operands = &operands_[first];
  Stream** const kept = &streams_[first];
  for (size_t i = 0; i < count; i++) {
    Stream& stream = *streams[i];
    Value& value = *stream.value;
    if (value.device.buffer == nullptr || value.written == now) return nullptr;
    if (&stream == &output && plain.operands[i].gather_rank != 0) return nullptr;
    value.used = now;
    value.was_wanted = true;
    kept[i] = &stream;
    operands[i].first = value.device;
    operands[i].shape = stream.shape;
    std::memcpy(&operands[i].enclosing, &stream.shape.extents, sizeof operands[i].enclosing);
  }
  result.written = now;
  result.renew();

  std::byte* const scalars = &scalars_[scalars_used_];
  steps_[calls_] = {number, output.shape, operands, scalars};
  kernels_[calls_] = &kernel;
  results_[calls_++] = &result;
  operands_used_ = first + count;
  scalars_used_ += kernel.routine().scalar_bytes;
  result_bytes_ += result.bytes;
  return scalars;
}

// None if there is no room for another.
inline uint32_t OpenBatch::number_of(const Kernel& kernel) {
  for (uint32_t number = 0; number < routines_.size(); number++) {
    if (routines_[number] == &kernel.routine()) return number;
  }
  if (routines_.size() == Programs::kMaxKernelsInBatch) return plan::kNone;
  if (steps_.empty()) {
    steps_.resize(Queue::kMaxLooseCalls);
    kernels_.resize(Queue::kMaxLooseCalls);
    results_.resize(Queue::kMaxLooseCalls);
    operands_.resize(kOperands);
    streams_.resize(kOperands);
    scalars_.resize(kScalarBytes);
  }
  routines_.push_back(&kernel.routine());
  return routines_.size() - 1;
}

bool OpenBatch::launch() {
  try {
    const std::span steps(steps_.data(), calls_);
    if (!queue_.launch_bound(routines_, steps, {results_.data(), calls_}, result_bytes_))
      return false;
  } catch (const backend::Error& error) {
    fail(error.what());
  }
  if (!queue_.scatter_watch().is_idle()) pass_on_doubts();
  clear();
  return true;
}

void OpenBatch::fail(const char* reason) {
  for (size_t call = 0; call < calls_; call++) {
    results_[call]->marks.add(kernel_failure(kernels_[call]->name(), reason));
  }
}

void OpenBatch::pass_on_doubts() {
  for (size_t call = 0; call < calls_; call++) {
    const Plain& plain = *kernels_[call]->plain();
    Stream* const* streams = &streams_[steps_[call].operands - operands_.data()];
    std::array<Value*, Plain::kMaxOperands> inputs = {};
    size_t count = 0;
    for (size_t i = 0; i < plain.operands.size(); i++) {
      if (i != plain.output || plain.reads_output) inputs[count++] = streams[i]->value;
    }
    queue_.scatter_watch().trace({inputs.data(), count}, *results_[call]);
  }
  queue_.scatter_watch().after_run();
}

void OpenBatch::move_to_window() {
  for (size_t call = 0; call < calls_; call++) {
    const Kernel& kernel = *kernels_[call];
    const plan::Step& step = steps_[call];
    std::byte* room = record_in_window(kernel, &streams_[step.operands - operands_.data()]);
    std::copy_n(step.scalars, kernel.routine().scalar_bytes, room);
  }
  clear();
}

void OpenBatch::clear() {
  routines_.clear();
  calls_ = operands_used_ = scalars_used_ = result_bytes_ = 0;
}

}  // namespace freshet::runtime
