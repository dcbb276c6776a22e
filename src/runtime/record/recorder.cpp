#include "runtime/record/recorder.h"

#include <algorithm>
#include <cstring>

#include "runtime/memory/no_data.h"
#include "runtime/profile/profiler.h"
#include "runtime/streams/nan_finder.h"

namespace freshet::runtime {
namespace {

using brook::detail::Argument;
using ir::Role;

inline void copy_scalars(const Kernel& kernel, Arguments arguments, std::byte* to) {
  for (const auto [argument, bytes, offset] : kernel.scalars()) {
    std::memcpy(to + offset, arguments[argument].data, bytes);
  }
}

// What is known of a plain call (plain.h) need not be asked again.
template <bool IsPlain>
class Recorder {
 public:
  Recorder(Engine& engine, const Kernel& kernel, const graph::Routine& routine, Arguments arguments,
           const plan::Shape& space)
      : engine_(engine), kernel_(kernel), routine_(routine), arguments_(arguments), space_(space) {
    const size_t ports = routine.ports.size();
    if (engine.scratch.bindings.size() < ports) {
      engine.scratch.bindings.resize(ports);
      engine.scratch.views.resize(ports);
    }
    bindings_ = {engine.scratch.bindings.data(), ports};
  }

  void record(Lock& lock) {
    for (const Kernel::Operand& operand : kernel_.operands()) bind_input(operand);
    for (const Kernel::Operand& output : outputs()) bind_output(output);
    const bool can_fail = !IsPlain && routine_.can_fail;
    const uint32_t report = can_fail ? bind_report() : 0;
    NanFinder* const finder = engine_.nan_finder;
    if (finder != nullptr) [[unlikely]]
      finder->before_call(routine_, space_, bindings_);
    std::byte* scalars = engine_.queue.record(routine_, space_, bindings_);
    copy_scalars(kernel_, arguments_, scalars);
    if (profile::Profiler* profiler = engine_.ledger.profiler) [[unlikely]]
      profiler->waits.note_call(routine_, {scalars, kernel_.lowered().scalar_bytes});
    if (can_fail) std::memcpy(scalars + kernel_.lowered().scalar_bytes, &report, sizeof report);
    if (finder != nullptr) [[unlikely]]
      finder->after_call(bindings_, scalars);
    for (; !engine_.scratch.copies.empty(); engine_.scratch.copies.pop_back()) {
      engine_.store.release(engine_.scratch.copies.back());
    }
    for (const Kernel::Operand& output : outputs()) publish(lock, output);
  }

 private:
  const View* view_of(const Kernel::Operand& operand) const {
    return arguments_[operand.argument].view;
  }

  static Stream& stream_of(const View& view) {
    return IsPlain ? static_cast<Stream&>(const_cast<View&>(view)) : *view.stream;
  }
  std::span<const Kernel::Operand> outputs() const {
    return IsPlain ? kernel_.outputs().first(1) : kernel_.outputs();
  }

  // Null if the node's space says as much.
  const graph::View* keep(uint32_t port, const graph::View& view) const {
    const bool is_implied = view.is_whole() && view.box.shape.is_congruent(space_);
    return is_implied ? nullptr : &(engine_.scratch.views[port] = view);
  }

  // One subscript takes a whole stream of any rank as a line.
  __attribute__((noinline)) const graph::View* keep(const Kernel::Operand& operand,
                                                    const View& view) const {
    if (operand.rank != 1 || !view.is_whole)
      return keep(operand.port, {view.box(), view.stream->shape.extents});
    return keep(operand.port,
                graph::View::of_all({{static_cast<uint32_t>(view.shape.count()), 1, 1, 1}}));
  }

  void bind_input(const Kernel::Operand& operand) {
    Binding& binding = bindings_[operand.port] = {};
    const View* view = view_of(operand);
    if (!IsPlain && view == nullptr) return;
    const bool spans_space = (IsPlain && operand.rank == 0) || view->shape.is_congruent(space_);
    if (!view->is_whole || !spans_space) binding.view = keep(operand, *view);
    Value& value = *stream_of(*view).value;
    const bool reads = routine_.ports[operand.port].usage.reads;
    if (reads)
      binding.reads = &readable(value, operand.role == Role::Input && binding.view == nullptr);
    if (reads || !is_written(operand.role)) errors_.inherit(value.marks);
  }

  Value& readable(Value& value, bool is_in_step = false) {
    if (value.is_stored() || value.is_pending || value.recipe == nullptr) return value;
    return revived(value.contents(), is_in_step);
  }

  __attribute__((noinline)) Value& revived(Value& contents, bool is_in_step) {
    if (contents.recipe == nullptr) return contents;
    if (is_in_step && routine_.can_be_spliced() && !contents.is_small()) {
      engine_.queue.provide(contents);
    } else {
      engine_.queue.demand(contents);
    }
    return contents;
  }

  void bind_output(const Kernel::Operand& output) {
    Binding& binding = bindings_[output.port];
    const View* view = view_of(output);
    if (!IsPlain && view == nullptr) {
      binding.writes = engine_.store.make({}, output.element_bytes);
      binding.writes->is_for_host = true;
      binding.view = keep(output.port, graph::View::of_all({}));
    } else if (!routine_.ports[output.port].usage.writes) {
      return;
    } else if (view->is_whole && output.role != Role::Scatter) {
      Stream& stream = *view->stream;
      const bool is_renewed =
          stream.can_renew() && std::ranges::count(bindings_, stream.value, &Binding::reads) == 0;
      binding.writes = is_renewed ? stream.renewed() : stream.successor(binding.reads != nullptr);
    } else {
      bind_partial_output(output, *view);
    }
    binding.writes->marks.inherit(errors_);
  }

  __attribute__((noinline)) void bind_partial_output(const Kernel::Operand& output,
                                                     const View& view) {
    Binding& binding = bindings_[output.port];
    Stream& stream = *view.stream;
    binding.reads = &readable(*stream.value);
    // Domains of one stream make one value between them.
    for (const Kernel::Operand& earlier :
         kernel_.outputs().first(&output - kernel_.outputs().data())) {
      const View* other = view_of(earlier);
      Value* made =
          other != nullptr && other->stream == &stream ? bindings_[earlier.port].writes : nullptr;
      if (made != nullptr) binding.writes = made;
    }
    if (binding.writes == nullptr) binding.writes = stream.patched();
    for (const Kernel::Operand& input : kernel_.operands()) {
      if (!is_written(input.role)) protect(input, output, view);
    }
  }

  // A kernel sees its inputs as they were before the call. If it writes over one, the plan copies
  // the whole stream first, so a small box is better copied here. Shared memory has no other way.
  void protect(const Kernel::Operand& input, const Kernel::Operand& output, const View& changed) {
    Binding& binding = bindings_[input.port];
    const View& view = *view_of(input);
    const Stream& stream = *changed.stream;
    if (binding.reads != bindings_[output.port].reads || !view.box().overlaps(changed.box()))
      return;
    if (input.role == Role::Input && output.role == Role::Output && view.box() == changed.box())
      return;
    if (!stream.is_shared && 2 * view.shape.count() >= stream.shape.count()) return;
    binding.reads =
        engine_.scratch.copies.emplace_back(engine_.queue.record_copy(*binding.reads, view.part()));
    binding.view = keep(input.port, graph::View::of_all(view.shape));
  }

  // Returns the number of the call's report.
  __attribute__((noinline)) uint32_t bind_report() {
    ScatterWatch& watch = engine_.queue.scatter_watch();
    uint32_t scatters = 0;
    for (const Kernel::Operand& output : kernel_.outputs()) {
      if (output.role != Role::Scatter) continue;
      watch.add_shape(view_of(output)->shape);
      scatters++;
    }
    Value& reports = watch.reports();
    bindings_.back() = {&reports, nullptr,
                        keep(bindings_.size() - 1, graph::View::of_all(reports.shape))};
    return watch.add_call(kernel_.lowered(), scatters);
  }

  void publish(Lock& lock, const Kernel::Operand& output) {
    Value* const value = bindings_[output.port].writes;
    const View* view = view_of(output);
    if (!IsPlain && view == nullptr) return deliver(lock, output, *value);
    if (value != nullptr && value != view->stream->value) view->stream->replace(value);
  }

  __attribute__((noinline)) void deliver(Lock& lock, const Kernel::Operand& target, Value& value) {
    const Argument& variable = arguments_[target.argument];
    if (engine_.ledger.profiler != nullptr) engine_.ledger.profiler->waits.note_wait(routine_);
    Store::snapshot(&value);
    engine_.store.release(&value);
    const Marks errors = engine_.downloads.run(
        lock, {nullptr, &value, static_cast<std::byte*>(const_cast<void*>(variable.data))});
    if (errors.has_error())
      spoil_variable(kernel_.lowered().params[target.argument], variable, errors);
  }

  Engine& engine_;
  const Kernel& kernel_;
  const graph::Routine& routine_;
  Arguments arguments_;
  const plan::Shape& space_;
  std::span<Binding> bindings_;
  Marks errors_;
};

}  // namespace

void record_call(Engine& engine, Lock& lock, const Kernel& kernel, const graph::Routine& routine,
                 Arguments arguments, const plan::Shape& space) {
  Recorder<false>(engine, kernel, routine, arguments, space).record(lock);
  engine.note_recorded();
  if (engine.nan_finder != nullptr) [[unlikely]]
    engine.nan_finder->check_if_due(lock);
}

void record_plain_call(Engine& engine, Lock& lock, const Kernel& kernel, Arguments arguments,
                       const plan::Shape& space) {
  Recorder<true>(engine, kernel, kernel.routine(), arguments, space).record(lock);
  engine.note_recorded();
  if (engine.nan_finder != nullptr) [[unlikely]]
    engine.nan_finder->check_if_due(lock);
}

void spoil_variable(const ir::Param& param, const Argument& variable, const Marks& errors) {
  if (variable.data != nullptr && variable.bytes == param.layout.size) {
    fill_with_no_data(static_cast<std::byte*>(const_cast<void*>(variable.data)), param.layout);
  }
  errors.report();
}

}  // namespace freshet::runtime
