#include "runtime/record/call.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "runtime/execute/engines.h"
#include "runtime/memory/no_data.h"
#include "runtime/profile/visit.h"
#include "runtime/record/plain_call.h"
#include "runtime/record/printing.h"
#include "runtime/record/region.h"

namespace freshet::runtime {
namespace {

using brook::detail::Argument;
using brook::detail::Region;
using ir::Role;
using plan::Routine;

template <class T>
T* at_least(std::vector<T>& scratch, size_t size) {
  if (scratch.size() < size) scratch.resize(size);
  return scratch.data();
}

// A reduction's variable can carry no mark, so its failure is reported at once.
void spoil_variable(const ir::Param& param, const Argument& variable, const Marks& errors) {
  if (variable.data != nullptr && variable.bytes == param.layout.size) {
    fill_with_no_data(static_cast<std::byte*>(const_cast<void*>(variable.data)), param.layout);
  }
  errors.report();
}

// Turns streams into the values that a call reads and writes.
class Recorder {
 public:
  Recorder(Engine& engine, Kernel& kernel, Arguments arguments, const plan::Shape& space,
           bool is_guarded)
      : engine_(engine),
        arguments_(arguments),
        lowered_(kernel.lowered()),
        params_(lowered_.params),
        space_(space),
        is_guarded_(is_guarded),
        routine_(is_guarded ? kernel.guarded(choose_routine(kernel)) : choose_routine(kernel)),
        uses_(at_least(engine.scratch.uses, routine_.ports.size()), routine_.ports.size()),
        boxes_(at_least(engine.scratch.boxes, routine_.ports.size())),
        scalars_(at_least(engine.scratch.scalars, routine_.scalar_bytes), routine_.scalar_bytes) {}

  void record(Lock& lock) {
    for (size_t i = 0; i < params_.size(); i++) name_input(params_[i], arguments_[i]);
    for (size_t i = 0; i < params_.size(); i++) {
      if (is_written(params_[i].role)) name_output(params_[i], arguments_[i]);
    }
    if (is_guarded_) name_report();
    engine_.queue.record(routine_, space_, uses_, scalars_);
    for (Value* copy : copies_) engine_.store.release(copy);
    for (size_t i = 0; i < params_.size(); i++) {
      if (is_written(params_[i].role)) publish(lock, params_[i], arguments_[i]);
    }
  }

 private:
  const Routine& choose_routine(Kernel& kernel) const {
    if (engine_.traits.is_interpreter) return kernel.interpreted();
    std::vector<ir::Resize>& resizes = engine_.scratch.resizes;
    find_resizes(kernel, arguments_, space_, resizes);
    return resizes.empty() ? kernel.routine() : kernel.resized(resizes);
  }

  void name_input(const ir::Param& param, const Argument& argument) {
    if (param.role == Role::Scalar) {
      std::memcpy(scalars_.data() + param.binding, argument.data, argument.bytes);
      return;
    }
    Use& use = uses_[param.binding] = {};
    const View* view = argument.view;
    if (view == nullptr) return;
    const ir::Usage& usage = routine_.ports[param.binding].usage;
    Value& value = *view->stream->value;
    use.reads = usage.reads ? &value : nullptr;
    use.box = usage.reads || usage.writes ? view->part() : &(boxes_[param.binding] = view->box());
    use.is_congruent = use.box == nullptr && view->shape.is_congruent(space_);
    if (!is_written(param.role) || usage.reads) errors_.inherit(value.marks);
  }

  void name_output(const ir::Param& param, const Argument& argument) {
    Use& use = uses_[param.binding];
    if (argument.view == nullptr) {
      use.writes = engine_.store.make({}, param.layout.size);
      use.writes->is_for_host = true;
    } else if (!routine_.ports[param.binding].usage.writes) {
      return;
    } else if (argument.view->is_whole && param.role != Role::Scatter) {
      Stream& stream = *argument.view->stream;
      use.writes = stream.successor();
      if (use.reads != nullptr) use.writes->marks.continue_from(stream.value->marks);
    } else {
      use.reads = use.writes = &argument.view->stream->value_to_change();
      protect_inputs(param, *argument.view);
    }
    use.writes->marks.inherit(errors_);
  }

  void name_report() {
    ScatterWatch& watch = engine_.queue.scatter_watch();
    uint32_t scatters = 0;
    for (size_t i = 0; i < params_.size(); i++) {
      if (params_[i].role != Role::Scatter) continue;
      watch.add_shape(arguments_[i].view->shape);
      scatters++;
    }
    const uint32_t report = watch.add_call(lowered_, scatters);
    uses_.back() = {.reads = &watch.reports()};
    std::memcpy(&scalars_[lowered_.scalar_bytes], &report, sizeof report);
  }

  // A kernel sees its inputs as they were before the call, so those that an output would change
  // under it are copied.
  void protect_inputs(const ir::Param& output, const View& changed) {
    for (size_t i = 0; i < params_.size(); i++) {
      if (params_[i].role != Role::Input && params_[i].role != Role::Gather) continue;
      Use& use = uses_[params_[i].binding];
      const View& view = *arguments_[i].view;
      if (use.reads != changed.stream->value || !view.box().overlaps(changed.box())) continue;
      const bool reads_own_element = params_[i].role == Role::Input &&
                                     output.role == Role::Output && view.box() == changed.box();
      if (reads_own_element) continue;
      use = {.reads = copies_.emplace_back(engine_.queue.record_copy(*use.reads, use.box))};
    }
  }

  void publish(Lock& lock, const ir::Param& param, const Argument& argument) {
    const Use use = uses_[param.binding];
    if (argument.view == nullptr) {
      auto* to = static_cast<std::byte*>(const_cast<void*>(argument.data));
      Store::snapshot(use.writes);
      engine_.store.release(use.writes);
      const Marks errors = engine_.downloads.run(lock, {nullptr, use.writes, to});
      if (errors.has_error()) spoil_variable(param, argument, errors);
    } else if (use.writes != nullptr && use.writes != use.reads) {
      argument.view->stream->replace(use.writes);
    }
  }

  Engine& engine_;
  Arguments arguments_;
  const ir::Kernel& lowered_;
  std::span<const ir::Param> params_;
  plan::Shape space_;
  bool is_guarded_;
  const Routine& routine_;
  std::span<Use> uses_;
  plan::Box* boxes_;  // of operands that give only their extents
  std::span<std::byte> scalars_;
  Marks errors_;
  std::vector<Value*> copies_;
};

// Which instances a call runs, if not all those of its leader.
struct Instances {
  std::optional<Region> region;
  std::optional<uint32_t> line;
};

// The execDomain of a leader with an element for each instance is a region. A scatter's is already
// in the space.
std::optional<Region> region_of(const Kernel& kernel, Arguments arguments) {
  const auto has_count = [](const Argument& a) { return a.view && a.view->instances() != 0; };
  if (kernel.routine().reduces || std::ranges::none_of(arguments, has_count)) return {};
  const std::optional<size_t> leader = leader_of(kernel, arguments);
  if (!leader || !has_count(arguments[*leader])) return {};
  if (kernel.lowered().params[*leader].role == Role::Scatter) return {};
  return Region{.extents = {arguments[*leader].view->instances()}};
}

void make_room_for_report(Engine& engine) {
  ScatterWatch& watch = engine.queue.scatter_watch();
  try {
    engine.with_room([&] { watch.prepare(); });
  } catch (const backend::Error& error) {
    throw BadCall(brook::BR_ERROR_KERNEL, error.what());
  }
  if (!watch.is_full()) return;
  engine.flush();
  watch.check_all();
}

void record_checked(Engine& engine, Lock& lock, Kernel& kernel, Arguments arguments,
                    const plan::Shape& space, const Instances& instances) {
  const bool is_guarded = kernel.needs_guard() && !instances.line;
  if (is_guarded) make_room_for_report(engine);
  const std::optional<Region> region =
      instances.region ? instances.region : region_of(kernel, arguments);
  if (region) {
    const RegionCall part(*region, kernel, arguments, space);
    Recorder(engine, part.kernel(), part.arguments(), part.space(), is_guarded).record(lock);
  } else {
    Recorder(engine, kernel, arguments, space, is_guarded).record(lock);
  }
  engine.note_recorded();
}

// Apart, so that the short way needs few registers.
__attribute__((noinline)) void record(brook::detail::Kernel& declared, Arguments arguments,
                                      const Instances& instances) {
  Engine& engine = engine_for(arguments);
  const profile::Visit visit(engine.ledger.profiler, profile::Request::Call, declared.name);
  // Lowering happens under the lock, so that the timer does not take it for a quiet host.
  Lock lock(engine.mutex);
  Kernel& kernel = Kernel::of(declared);
  engine.ledger.stats.calls++;
  try {
    const plan::Shape space = check_arguments(kernel, arguments, engine, instances.line);
    if (space.count() == 0) return;
    if (kernel.logging() == nullptr)
      return record_checked(engine, lock, kernel, arguments, space, instances);
    lock.unlock();
    PrintingCall printing(engine, kernel, arguments);
    {
      Lock again(engine.mutex);
      record_checked(engine, again, *kernel.logging(), printing.arguments(), space, instances);
    }
    printing.finish();
  } catch (const BadCall& fault) {
    if (lock.owns_lock()) lock.unlock();
    mark_outputs(kernel, arguments, fault);
  }
}

}  // namespace

Engine& engine_for(Arguments arguments) {
  for (const Argument& argument : arguments) {
    if (argument.view != nullptr) return *argument.view->stream->engine;
  }
  return current_engine();
}

// Takes each output's own lock, since the fault may be that they differ.
void mark_outputs(const Kernel& kernel, Arguments arguments, const BadCall& fault) {
  const MarkRef mark =
      make_mark(fault.code, fmt::format("kernel '{}': {}", kernel.name(), fault.what()));
  const std::span<const ir::Param> params = kernel.lowered().params;
  const auto for_each_stream = [&](bool outputs, const auto& visit) {
    for (size_t i = 0; i < arguments.size(); i++) {
      const bool is_output = params.size() != arguments.size() || is_written(params[i].role);
      if (arguments[i].view == nullptr || is_output != outputs) continue;
      const Stream& stream = *arguments[i].view->stream;
      const Lock lock(stream.engine->mutex);
      visit(stream.value->marks);
    }
  };
  Marks errors;
  errors.add(mark);
  for_each_stream(false, [&](const Marks& marks) { errors.inherit(marks); });
  for_each_stream(true, [&](Marks& marks) { marks.inherit(errors); });
  for (size_t i = 0; i < arguments.size() && params.size() == arguments.size(); i++) {
    if (params[i].role == Role::Target && arguments[i].view == nullptr) {
      spoil_variable(params[i], arguments[i], errors);
    }
  }
}

void call(brook::detail::Kernel& declared, Arguments arguments) {
  if (!record_plain(declared, arguments)) record(declared, arguments, {});
}

void call_over(const Region& region, brook::detail::Kernel& declared, Arguments arguments) {
  record(declared, arguments, {.region = region});
}

void call_in_line(brook::detail::Kernel& declared, Arguments arguments, uint32_t instances) {
  record(declared, arguments, {.line = instances});
}

}  // namespace freshet::runtime
