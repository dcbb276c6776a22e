#include "runtime/record/call.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "runtime/profile/visit.h"
#include "runtime/record/handles.h"
#include "runtime/record/plain.h"
#include "runtime/record/printing.h"
#include "runtime/record/recorder.h"
#include "runtime/record/region.h"
#include "runtime/record/replaying.h"
#include "runtime/record/scalars.h"
#include "runtime/record/taping.h"
#include "runtime/streams/engines.h"
#include "runtime/streams/roaming.h"

namespace freshet::runtime {
namespace {

using brook::detail::Argument;
using brook::detail::Region;
using ir::Role;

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

void record_resized(Engine& engine, Lock& lock, Kernel& kernel, Arguments arguments,
                    const plan::Shape& space, bool is_guarded) {
  std::vector<ir::Resize>& resizes = engine.scratch.resizes;
  find_resizes(kernel, arguments, space, resizes);
  const graph::Routine& routine = engine.traits.is_interpreter ? kernel.interpreted()
                                  : resizes.empty()            ? kernel.routine()
                                                               : kernel.resized(resizes);
  record_call(engine, lock, kernel, is_guarded ? kernel.guarded(routine) : routine, arguments,
              space);
}

void record_checked(Engine& engine, Lock& lock, Kernel& kernel, Arguments arguments,
                    const plan::Shape& space, const Region* given) {
  const bool is_guarded = kernel.needs_guard();
  if (is_guarded) make_room_for_report(engine);
  const std::optional<Region> region = given != nullptr ? *given : region_of(kernel, arguments);
  if (!region) return record_resized(engine, lock, kernel, arguments, space, is_guarded);
  const RegionCall part(*region, kernel, arguments, space);
  record_resized(engine, lock, part.kernel(), part.arguments(), part.space(), is_guarded);
}

void tape_call(Kernel& kernel, Arguments arguments, const plan::Shape& space, const Region* given) {
  const std::optional<Region> region = given != nullptr ? *given : region_of(kernel, arguments);
  if (!region) return taping::note_call(kernel, arguments, space);
  const RegionCall part(*region, kernel, arguments, space);
  taping::note_call(part.kernel(), part.arguments(), part.space());
}

// False, with nothing done, unless the kernel takes places from counters and a tape can note them.
bool tape_counting_call(Engine& engine, Kernel& kernel, Arguments arguments,
                        const plan::Shape& space) {
  if (kernel.logging() != nullptr || region_of(kernel, arguments) || !taping::is_on_here())
    return false;
  const auto& [noting, repeating] = kernel.counting();
  if (noting == nullptr) return false;
  const View* neighbour = arguments[kernel.outputs()[0].argument].view;
  const brook::stream places =
      stream_beside(neighbour, noting->lowered().params.back().layout.size, space);
  std::vector all(arguments.begin(), arguments.end());
  all.push_back(brook::detail::argument(places));
  taping::note_call(*repeating, all, space);
  {
    Lock lock(engine.mutex);
    record_checked(engine, lock, *noting, all, space, nullptr);
  }
  taping::note_places(*places.view()->stream);
  return true;
}

// Apart, so that a plain call needs few registers.
__attribute__((noinline)) void check_and_record(Engine& engine, Lock& lock,
                                                brook::detail::Kernel& declared,
                                                Arguments arguments, const Region* given) {
  Kernel& written = Kernel::of(declared);
  try {
    const plan::Shape space = check_arguments(written, arguments, engine);
    if (space.count() == 0) return;
    Kernel& kernel = written.over(space);
    if (std::ranges::any_of(arguments, is_scalar_handle)) {
      engine.ledger.stats.calls--;  // it comes back without them
      lock.unlock();
      return call_with_scalars(declared, arguments, given);
    }
    if (is_taping()) {
      lock.unlock();
      if (given == nullptr && tape_counting_call(engine, kernel, arguments, space)) return;
      tape_call(kernel, arguments, space, given);
      lock.lock();
    }
    if (kernel.logging() == nullptr)
      return record_checked(engine, lock, kernel, arguments, space, given);
    const uint64_t number = engine.ledger.stats.calls;
    lock.unlock();
    PrintingCall printing(engine, kernel, arguments);
    {
      Lock again(engine.mutex);
      record_checked(engine, again, *kernel.logging(), printing.arguments(), space, given);
    }
    printing.finish(number);
  } catch (const BadCall& fault) {
    if (lock.owns_lock()) lock.unlock();
    if (!bring_roamers(arguments)) return mark_outputs(written, arguments, fault);
    lock.lock();
    engine.ledger.stats.calls--;  // it comes back
    lock.unlock();
    given != nullptr ? call_over(*given, declared, arguments) : call(declared, arguments);
  }
}

__attribute__((noinline)) void record_anew(Engine& engine, Lock& lock,
                                           brook::detail::Kernel& declared, Arguments arguments) {
  const Kernel& kernel = Kernel::of(declared);
  const plan::Shape* space = plain_space(kernel, arguments, engine);
  const auto suits = [&](const Kernel::Operand& operand) {
    return is_plain(operand, arguments[operand.argument], engine, *space);
  };
  if (space != nullptr && std::ranges::all_of(kernel.operands(), suits))
    return record_plain_call(engine, lock, kernel, arguments, *space);
  check_and_record(engine, lock, declared, arguments, nullptr);
}

// With no region, it runs all the instances of its leader.
inline void record(brook::detail::Kernel& declared, Arguments arguments, const Region* region) {
  Engine& engine = engine_for(arguments);
  const profile::Visit visit(engine.ledger.profiler, profile::Request::Call, declared.name);
  // Lowering happens under the lock, so that the timer does not take it for a quiet host.
  Lock lock(engine.mutex);
  engine.ledger.stats.calls++;
  if (region != nullptr || is_taping())
    return check_and_record(engine, lock, declared, arguments, region);
  if (replay_call(engine, Kernel::of(declared), arguments)) return engine.note_recorded();
  record_anew(engine, lock, declared, arguments);
}

}  // namespace

Engine& engine_for(Arguments arguments) {
  for (const Argument& argument : arguments) {
    if (argument.view != nullptr) return *argument.view->stream->engine;
  }
  return current_engine();
}

void mark_outputs(const Kernel& kernel, Arguments arguments, const BadCall& fault) {
  mark_outputs(kernel, arguments,
               make_mark(fault.code, fmt::format("kernel '{}': {}", kernel.name(), fault.what())));
}

// Takes each output's own lock, since the fault may be that they differ.
void mark_outputs(const Kernel& kernel, Arguments arguments, const MarkRef& mark) {
  const std::span<const ir::Param> params = kernel.lowered().params;
  const auto for_each_stream = [&](bool outputs, const auto& visit) {
    for (size_t i = 0; i < arguments.size(); i++) {
      const bool is_output = params.size() != arguments.size() || is_written(params[i].role);
      if (arguments[i].view == nullptr || is_output != outputs) continue;
      Stream& stream = *arguments[i].view->stream;
      const Lock lock(stream.engine->mutex);
      visit(stream);
    }
  };
  Marks errors;
  errors.add(mark);
  for_each_stream(false, [&](const Stream& input) { errors.inherit(input.value->marks); });
  for_each_stream(true, [&](Stream& output) { output.marks_to_spoil().inherit(errors); });
  for (size_t i = 0; i < arguments.size() && params.size() == arguments.size(); i++) {
    if (params[i].role != Role::Target || arguments[i].view != nullptr) continue;
    if (is_scalar_handle(arguments[i]) && arguments[i].data != nullptr) {
      spoil_scalar(params[i], scalar_in(arguments[i]), engine_for(arguments), errors);
    } else {
      spoil_variable(params[i], arguments[i], errors);
    }
  }
}

void call(brook::detail::Kernel& declared, Arguments arguments) {
  record(declared, arguments, nullptr);
}

void call_unchecked(Kernel& kernel, Arguments arguments, const plan::Shape& space) {
  Engine& engine = engine_for(arguments);
  const profile::Visit visit(engine.ledger.profiler, profile::Request::Call, kernel.name().c_str());
  Lock lock(engine.mutex);
  engine.ledger.stats.calls++;
  record_resized(engine, lock, kernel, arguments, space, false);
}

void call_over(const Region& region, brook::detail::Kernel& declared, Arguments arguments) {
  record(declared, arguments, &region);
}

}  // namespace freshet::runtime
