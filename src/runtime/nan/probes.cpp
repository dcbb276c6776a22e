#include "runtime/nan/probes.h"

#include <array>
#include <utility>

namespace freshet::runtime::nan {
namespace {

// A whole value may have been seen as a line, but a probe takes it in its own shape.
const graph::View* part_in(const Probes::Subject& subject) {
  return subject.view != nullptr && !subject.view->is_whole() ? subject.view : nullptr;
}

}  // namespace

const graph::Routine& ProbeCode::staining(const ir::Reals& reals, ir::FloatMode mode) {
  return find(ir::staining_kernel, reals, mode);
}

const graph::Routine& ProbeCode::flagging(const ir::Reals& reals, ir::FloatMode mode) {
  return find(ir::flagging_kernel, reals, mode);
}

const graph::Routine& ProbeCode::find(Make make, const ir::Reals& reals, ir::FloatMode mode) {
  for (const Known& known : known_) {
    if (known.make == make && known.routine.float_mode == mode && known.reals == reals)
      return known.routine;
  }
  const ir::Kernel kernel = make(reals, mode);
  known_.push_back(
      {make, reals,
       is_interpreted_ ? graph::Routine::interpreted(kernel) : graph::Routine::compiled(kernel)});
  return known_.back().routine;
}

Probes::~Probes() {
  for (const auto& [shape, stain] : stains_) store_.release(stain);
  for (Value* line : lines_) store_.release(line);
}

void Probes::update(const graph::Routine& routine, const Subject& subject, Value*& result,
                    const graph::View* result_view) {
  const graph::View* part = part_in(subject);
  Value* next = store_.make(result->shape, result->element_bytes);
  next->is_worth_storing = true;
  const std::array bindings = {Binding{&subject.value, nullptr, part},
                               Binding{result, next, result_view}};
  queue_.record(routine, part != nullptr ? part->box.shape : subject.value.shape, bindings);
  store_.release(std::exchange(result, next));
}

size_t Probes::flag(const Subject& subject) {
  const plan::Shape line{{kFlagsInALine, 1, 1, 1}};
  const auto place = static_cast<uint32_t>(flags_ % kFlagsInALine);
  if (place == 0) lines_.push_back(store_.make(line, sizeof(uint32_t)));
  const graph::View element{{.origin = {place, 0, 0, 0}}, line.extents};
  update(code_.flagging(subject.reals, subject.mode), subject, lines_.back(), &element);
  return flags_++;
}

void Probes::watch(const Subject& subject) {
  const plan::Shape& shape = subject.value.shape;
  if (shape.count() <= plan::kMaxBatchedInstances) {
    flag(subject);
    return;
  }
  Value*& stain = stains_[{shape.rank, shape.extents}];
  if (stain == nullptr) {
    stain = store_.make(shape, 1);
    stain_bytes_ += stain->bytes;
  }
  update(code_.staining(subject.reals, subject.mode), subject, stain, part_in(subject));
}

std::span<Value* const> Probes::close() {
  const ir::Reals bytes{ir::Layout::of(ir::Type::U8)};
  for (const auto& [shape, stain] : std::exchange(stains_, {})) {
    flag({*stain, nullptr, bytes, ir::FloatMode::Default});
    store_.release(stain);
  }
  return lines_;
}

}  // namespace freshet::runtime::nan
