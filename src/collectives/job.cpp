#include "collectives/job.h"

#include <fmt/core.h>

#include <cstdlib>

#include "collectives/node.h"
#include "runtime/record/exceptions.h"
#include "runtime/record/handles.h"
#include "runtime/record/taping.h"
#include "runtime/record/timing.h"
#include "runtime/streams/transfers.h"

namespace freshet::collectives {
namespace {

bool is_line(const View& view) {
  return view.is_whole || view.shape.count() == view.shape.extents[0];
}

stream shaped_like(const Operand& operand) {
  stream made = runtime::stream_beside(operand.view, operand.element_bytes(), operand.view->shape);
  made_of(operand.view->stream->component, made.view());
  made_of(operand.view->stream->component, made.view());
  return made;
}

bool chooses_tiles(const runtime::Engine& engine) {
  const char* variable = std::getenv("FRESHET_COLLECTIVES");
  const std::string_view chosen = variable != nullptr ? variable : "";
  if (chosen.empty()) return engine.traits.starts_groups_in_order;
  if (chosen != "tiles" && chosen != "chunks") {
    refuse(fmt::format("FRESHET_COLLECTIVES is '{}', but must be 'tiles' or 'chunks'", chosen));
  }
  return chosen == "tiles";
}

void require_declared(const Operand& operand) {
  if (operand.view == nullptr) refuse(fmt::format("'{}' was never declared", operand.name));
}

// Takes each stream's own lock, since the fault may be that they differ.
void mark(Job::Operands inputs, Job::Operands outputs, const runtime::MarkRef& fault) {
  const auto for_each = [](Job::Operands operands, const auto& visit) {
    for (const Operand& operand : operands) {
      if (operand.view == nullptr) continue;
      const runtime::Lock lock(operand.view->stream->engine->mutex);
      visit(*operand.view->stream);
    }
  };
  runtime::Marks errors;
  errors.add(fault);
  for_each(inputs, [&](const runtime::Stream& input) { errors.inherit(input.value->marks); });
  for_each(outputs, [&](runtime::Stream& output) { output.marks_to_spoil().inherit(errors); });
}

}  // namespace

void refuse(const std::string& reason) {
  throw runtime::BadCall(brook::BR_ERROR_INVALID_PARAMATER, reason);
}

const lang::Type& Operand::numbers_or_vectors() const {
  const lang::Type* type = numeric_type_of(view->stream->component, element_bytes());
  if (type == nullptr) refuse(fmt::format("'{}' must hold numbers or vectors", name));
  return *type;
}

const lang::Type& Operand::numbers() const {
  const lang::Type* type = numeric_type_of(view->stream->component, element_bytes());
  if (type == nullptr || !type->is_scalar()) refuse(fmt::format("'{}' must hold numbers", name));
  return *type;
}

void Operand::require_count_of(const Operand& other) const {
  if (count() == other.count()) return;
  refuse(fmt::format("'{}' has {} elements, but '{}' has {}", name, count(), other.name,
                     other.count()));
}

void Operand::require_apart_from(const Operand& other) const {
  if (view->stream != other.view->stream || !view->box().overlaps(other.view->box())) return;
  refuse(fmt::format("'{}' overlaps '{}'", name, other.name));
}

void Operand::require_words() const {
  if (element_bytes() == sizeof(uint32_t)) return;
  refuse(fmt::format("'{}' has elements of {} bytes, but must hold unsigned ints", name,
                     element_bytes()));
}

void Job::perform(std::string_view name, Operands inputs, Operands outputs,
                  const std::function<void(Job&)>& work) {
  try {
    const Operand& first = *(inputs.size() > 0 ? inputs : outputs).begin();
    require_declared(first);
    Job job(*first.view->stream->engine);
    for (const Operand& operand : inputs) job.check(operand);
    for (const Operand& operand : outputs) job.check(operand);
    work(job);
    job.end();
  } catch (const runtime::BadCall& fault) {
    mark(inputs, outputs,
         runtime::make_mark(fault.code, fmt::format("{}: {}", name, fault.what())));
  }
  for (const Operand& operand : outputs) runtime::throw_if_wanted(operand.view);
}

Job::Job(runtime::Engine& engine) : engine_(engine), uses_tiles_(chooses_tiles(engine)) {}

void Job::check(const Operand& operand) const {
  require_declared(operand);
  const runtime::Stream& given = *operand.view->stream;
  if (!given.is_valid) {
    refuse(fmt::format("'{}' comes from a bad declaration or domain", operand.name));
  }
  if (given.engine != &engine_) {
    refuse(fmt::format("'{}' is on {}, but the call runs on {}; assign() copies between devices",
                       operand.name, given.engine->name, engine_.name));
  }
  if (operand.count() > kMaxItems) {
    throw runtime::BadCall(brook::BR_ERROR_NOT_SUPPORTED,
                           fmt::format("'{}' has {} elements, and the limit is {}", operand.name,
                                       operand.count(), kMaxItems));
  }
}

stream Job::zeros(uint64_t count, uint32_t element_bytes) const {
  const auto extent = static_cast<long long>(count);
  return stream::adopt(runtime::create_stream(engine_, element_bytes, 1, &extent));
}

Passed Job::copy_of(const Operand& operand) {
  View* copy = copies_.emplace_back(shaped_like(operand)).view();
  if (runtime::is_timing()) runtime::note_read(*operand.view);
  runtime::assign_on_tapes(*copy, *operand.view);
  return Passed::read(copy);
}

Passed Job::to_read(const Operand& operand) {
  return is_line(*operand.view) ? Passed::read(operand.view) : copy_of(operand);
}

Passed Job::to_change(const Operand& operand) {
  const Argument line = to_read(operand).argument;
  if (line.view != operand.view) stand_ins_.emplace_back(operand.view, line.view);
  return {ir::Role::Scatter, line};
}

Passed Job::to_overwrite(const Operand& operand) {
  View* line = operand.view;
  if (!is_line(*line)) {
    line = copies_.emplace_back(shaped_like(operand)).view();
    stand_ins_.emplace_back(operand.view, line);
  }
  return {ir::Role::Output, {line, nullptr, 0}};
}

void Job::record(const Collective& meaning, std::string key, std::span<const Passed> arguments,
                 const Expand& expand) {
  Node::of(engine_, uses_tiles_, meaning, std::move(key), arguments, expand)
      .record(engine_, arguments);
}

void Job::end() {
  for (const auto& [view, stand_in] : stand_ins_) runtime::assign_on_tapes(*view, *stand_in);
  stand_ins_.clear();
}

void Job::clear(View* words) {
  const Argument argument{words, nullptr, 0};
  brook::detail::call(Program::of_library("histogram.br").kernel("freshet_zero"), &argument, 1);
}

}  // namespace freshet::collectives
