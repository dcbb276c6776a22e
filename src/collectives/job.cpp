#include "collectives/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "runtime/record/call.h"
#include "runtime/record/exceptions.h"
#include "runtime/record/handles.h"
#include "runtime/streams/transfers.h"

namespace freshet::collectives {
namespace {

constexpr uint32_t kLeastTileBytes = 48 << 10;
constexpr uint32_t kMostTileBytes = 74 << 10;

constexpr uint64_t kCpuChunks = 1024;
constexpr uint64_t kGpuChunks = 65536;

bool is_line(const View& view) {
  return view.is_whole || view.shape.count() == view.shape.extents[0];
}

stream shaped_like(const Operand& operand) {
  return runtime::stream_beside(operand.view, operand.element_bytes(), operand.view->shape);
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

// A run fills whole accesses of 16 bytes.
Tile Tile::of(uint32_t bytes, uint32_t words) {
  const uint32_t items = std::bit_floor(kMaxWords / words);
  const uint32_t run = std::min(items, 16 / std::gcd(16U, bytes));
  return {run, items / run};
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

// Three groups should fit a compute unit, so that one's waiting leaves it busy.
uint32_t Job::tile_bytes() const {
  return std::clamp(engine_.traits.shared_bytes / 3, kLeastTileBytes, kMostTileBytes);
}

// An odd multiple of 16, so that neighbouring instances do not fight over sets of the cache.
int32_t Job::chunk_length(uint64_t items, uint32_t least) const {
  const bool is_cpu = engine_.traits.host_memory == backend::HostMemory::Unified;
  const uint64_t length = std::max<uint64_t>(least, items / (is_cpu ? kCpuChunks : kGpuChunks));
  return static_cast<int32_t>((divide_up(length, 16) | 1) * 16);
}

stream Job::zeros(uint64_t count, uint32_t element_bytes) const {
  const auto extent = static_cast<long long>(count);
  return stream::adopt(runtime::create_stream(engine_, element_bytes, 1, &extent));
}

stream Job::undefined(uint64_t count, uint32_t element_bytes) const {
  stream fresh = zeros(count, element_bytes);
  if (fresh.view()->stream->is_valid) runtime::discard(*fresh.view());
  return fresh;
}

stream Job::copy_of(const Operand& operand) {
  stream copy = shaped_like(operand);
  runtime::assign(*copy.view(), *operand.view);
  return copy;
}

stream Job::to_read(const Operand& operand) {
  return is_line(*operand.view) ? runtime::handle_of(operand.view) : copy_of(operand);
}

stream Job::to_change(const Operand& operand) {
  if (is_line(*operand.view)) return runtime::handle_of(operand.view);
  return stand_ins_.emplace_back(operand.view, copy_of(operand)).second;
}

stream Job::to_overwrite(const Operand& operand, std::span<const Argument> still_needed) {
  stream line = is_line(*operand.view)
                    ? runtime::handle_of(operand.view)
                    : stand_ins_.emplace_back(operand.view, shaped_like(operand)).second;
  View& view = *line.view();
  const auto shares_stream = [&](const Argument& other) {
    return other.view != nullptr && other.view->stream == view.stream;
  };
  if (view.is_whole && std::ranges::none_of(still_needed, shares_stream)) runtime::discard(view);
  return line;
}

void Job::end() {
  for (const auto& [view, stand_in] : stand_ins_) runtime::assign(*view, *stand_in.view());
  stand_ins_.clear();
}

void Job::run_with(brook::detail::Kernel& kernel, uint64_t instances,
                   std::vector<Argument> arguments, std::span<const Argument> extras) {
  arguments.insert(arguments.end(), extras.begin(), extras.end());
  runtime::call_in_line(kernel, arguments, instances);
}

void Job::clear(const stream& words) {
  run(Program::of_library("histogram.br").kernel("freshet_clear"), words.size(), words);
}

}  // namespace freshet::collectives
