#include "runtime/record/tape_machine.h"

#include <algorithm>
#include <forward_list>

#include "freshet/collectives.h"
#include "freshet/embedding.h"
#include "grad/helpers.h"
#include "runtime/process/large_stack.h"
#include "runtime/record/call.h"
#include "runtime/record/element_types.h"
#include "runtime/record/handles.h"
#include "runtime/record/recorder.h"
#include "runtime/streams/transfers.h"

namespace freshet::runtime {
namespace {

constexpr size_t kMostBlanks = 16;

struct HeldStream : grad::Contents {
  brook::stream handle;
};

Engine& engine_in(const grad::Form& form) { return *static_cast<Engine*>(form.device); }

grad::Held holding(brook::stream handle) {
  const grad::Form form = form_of(*handle.view()->stream);
  return std::make_shared<HeldStream>(HeldStream{{form}, std::move(handle)});
}

// The views last as long as this does.
class Viewer {
 public:
  View& operator()(const grad::Part& part) {
    Stream& stream = *stream_in(*part.contents).view()->stream;
    if (part.box.shape.is_congruent(stream.shape)) return stream;
    const ir::Box box{part.box.origin, {part.box.shape.extents, stream.shape.rank}};
    return domains_.emplace_front(stream, box);
  }

 private:
  std::forward_list<Domain> domains_;
};

Kernel& loaded_kernel(grad::Code& code) {
  const std::lock_guard lock(code.mutex());
  if (code.loaded == nullptr)
    run_with_large_stack([&] { code.loaded = std::make_shared<Kernel>(code.kernel()); });
  return *static_cast<Kernel*>(code.loaded.get());
}

}  // namespace

grad::Form form_of(const Stream& stream) {
  return {stream.shape, stream.element_bytes, stream.component, stream.engine};
}

const ir::Layout* numbers_in(const grad::Form& form) {
  using brook::detail::Component;
  const bool is_half = form.component.kind == Component::kReal && form.component.bytes == 2;
  const std::optional<ir::Type> type = is_half ? ir::Type::I16 : number_type(form.component);
  if (!type) return nullptr;
  thread_local const ir::Layout* latest = nullptr;
  if (latest == nullptr || latest->size != form.element_bytes || latest->fields[0].type != *type)
    latest = &grad::lasting(ir::Layout::of(*type, form.element_bytes / size_of(*type)));
  return latest;
}

grad::Held held_copy_of(View& view) {
  Stream& stream = *view.stream;
  grad::Held copy = TapeMachine().zeros(form_of(stream).with(view.shape));
  Domain from(stream, view.box());  // which is not whole if another library may change it
  runtime::assign(*stream_in(*copy).view(), from);
  const Lock lock(stream.engine->mutex);
  Value& contents = stream_in(*copy).view()->stream->value->contents();
  if (contents.is_pending) stream.engine->queue.demand(contents);
  return copy;
}

const brook::stream& stream_in(const grad::Contents& contents) {
  return static_cast<const HeldStream&>(contents).handle;
}

grad::Held TapeMachine::zeros(const grad::Form& form) {
  long long extents[ir::kMaxRank];
  std::ranges::copy(form.shape.extents, extents);
  View* made = create_stream(engine_in(form), form.element_bytes, form.shape.rank, extents);
  return holding(brook::stream::adopt(made_of(form.component, made)));
}

void TapeMachine::assign(const grad::Part& to, const grad::Part& from) {
  Viewer view;
  runtime::assign(view(to), view(from));
}

grad::Held TapeMachine::reshaped(const grad::Part& from, const grad::Form& form) {
  brook::detail::Point extents{form.shape.rank, {}};
  std::ranges::copy(form.shape.extents, extents.at);
  const grad::Held source = copy(from);
  return holding(
      embedding::reshaped(stream_in(*source), form.element_bytes, form.component, extents));
}

const grad::Contents& TapeMachine::blank(const grad::Form& form) {
  const auto found = std::ranges::find(blanks_, form, &grad::Contents::form);
  return found != blanks_.end() ? **found : *blanks_.emplace_back(zeros(form));
}

void TapeMachine::call(grad::Code& code, std::span<const grad::Part> operands,
                       const ir::Shape& space, std::span<const uint64_t> scalars) {
  const auto is_given = [](const grad::Part& part) { return part.contents != nullptr; };
  const grad::Form& neighbour = std::ranges::find_if(operands, is_given)->contents->form;
  if (blanks_.size() > kMostBlanks) blanks_.clear();
  Viewer view;
  std::vector<brook::detail::Argument> arguments;
  arguments.reserve(code.kernel().params.size());
  for (const ir::Param& param : code.kernel().params) {
    if (param.role == ir::Role::Scalar) {
      arguments.push_back({nullptr, &scalars[param.binding / sizeof(uint64_t)], param.layout.size});
      continue;
    }
    grad::Part part = operands[param.binding];
    if (!is_given(part)) part.contents = &blank(neighbour.with(part.box.shape, param.layout));
    arguments.push_back({&view(part), nullptr, 0});
  }
  if (!code.is_collective()) return call_unchecked(loaded_kernel(code), arguments, space);
  const auto& [kernel, routine] = *static_cast<const LoadedCollective*>(code.loaded.get());
  Engine& engine = engine_in(neighbour);
  Lock lock(engine.mutex);
  engine.ledger.stats.calls++;
  record_call(engine, lock, kernel, routine, arguments, space);
}

void TapeMachine::sum_along(const grad::Held& items, const grad::Held& sums, bool is_exclusive) {
  const std::string zero(sums->form.element_bytes, '\0');
  detail::scan(nullptr, stream_in(*items).view(), stream_in(*sums).view(),
               is_exclusive ? zero.data() : nullptr, nullptr, 0);
}

bool TapeMachine::holds_anything(const grad::Held& held) {
  std::string bytes(held->form.bytes(), '\0');
  download(*stream_in(*held).view(), bytes.data());
  return bytes.find_first_not_of('\0') != std::string::npos;
}

void TapeMachine::store(std::span<const grad::Contents* const> wanted) {
  std::vector<Engine*> engines;
  for (const grad::Contents* contents : wanted) {
    Engine& engine = engine_in(contents->form);
    if (std::ranges::count(engines, &engine) == 0) engines.push_back(&engine);
    const Lock lock(engine.mutex);
    engine.queue.demand(stream_in(*contents).view()->stream->value->contents());
  }
  for (Engine* engine : engines) {
    const Lock lock(engine->mutex);
    engine->flush();
  }
}

void TapeMachine::compile(const std::function<void()>& work) { run_with_large_stack(work); }

}  // namespace freshet::runtime
