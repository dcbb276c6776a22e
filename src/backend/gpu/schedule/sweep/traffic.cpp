#include "backend/gpu/schedule/sweep/traffic.h"

#include <algorithm>

#include "ir/spacing.h"

namespace freshet::backend::gpu::schedule::sweep {

using ir::Op;
using ir::Values;

Traffic::Traffic(ThreadFrame& frame, const Cover& cover, const Placement& placement, Patch& patch,
                 HaloExchange& exchange)
    : frame_(frame), cover_(cover), placement_(placement), patch_(patch), exchange_(exchange) {
  for (const ir::Instr& instr : frame.source().body.instrs) {
    if (instr.op != Op::Read) continue;
    std::vector<bool>& wanted = inputs_[instr.slot].wanted;
    wanted.resize(frame.source().params[instr.slot].layout.fields.size());
    wanted[instr.field] = true;
  }
  for (auto& [param, input] : inputs_) {
    input.is_transposed =
        can_transpose(param) && is_dense(frame.source().params[param].layout, input.wanted);
    if (!input.is_transposed) continue;
    const uint32_t lines = uint32_t{cover.blocking.prefetch} * cover.blocking.cells[1];
    input.in_flight.assign(size_t{lines} * transposer_of(param).fetched_words(),
                           frame.integer(ir::Type::U32, 0));
  }
}

Transposer::Line Traffic::line_of(uint32_t param) const {
  const ir::Layout& layout = frame_.source().params[param].layout;
  return cover_.line(frame_.variant().rows_aligned &&
                     needs_transposing(layout, cover_.blocking.cells[0], true));
}

uint32_t Traffic::shared_words_of(uint32_t param) const {
  return line_of(param).shared_words(frame_.source().params[param].layout) *
         cover_.blocking.threads[1];
}

bool Traffic::is_like_space(uint32_t param) const {
  return ir::Spacing::of(frame_.source(), param).is_dense();
}

bool Traffic::can_transpose(uint32_t param) const {
  const bool is_aligned = line_of(param).is_aligned || patch_.moves_runs();
  return needs_transposing(frame_.source().params[param].layout, cover_.blocking.cells[0],
                           is_aligned) &&
         is_like_space(param) && exchange_.has_room_for(shared_words_of(param));
}

Transposer Traffic::transposer_of(uint32_t param) {
  return {frame_, frame_.source().params[param].layout, line_of(param), placement_.line,
          placement_.lane};
}

uint32_t Traffic::prefetch_of(uint32_t param) const {
  return inputs_.at(param).is_transposed ? 0 : cover_.blocking.prefetch;
}

Values Traffic::in_flight() const {
  Values words;
  for (const auto& [param, input] : inputs_) {
    words.insert(words.end(), input.in_flight.begin(), input.in_flight.end());
  }
  return words;
}

void Traffic::resume(std::span<const ir::Value> words) {
  for (auto& [param, input] : inputs_) {
    std::ranges::copy(words.first(input.in_flight.size()), input.in_flight.begin());
    words = words.subspan(input.in_flight.size());
  }
}

// What has arrived is posted before the next row is fetched, which can then take its registers.
std::vector<Values> Traffic::load(uint32_t param, int32_t row) {
  Input& input = inputs_.at(param);
  if (!input.is_transposed) return patch_.load(param, row, input.wanted);
  const Blocking& blocking = cover_.blocking;
  Transposer transposer = transposer_of(param);
  std::vector<Values> elements;
  for (const Spot& spot : patch_.cells(row + blocking.prefetch)) {
    if (spot[0] != 0) continue;
    Values& queue = input.in_flight;
    const auto fetch = [&] {
      std::ranges::copy(patch_.fetch_line(param, spot, transposer), std::back_inserter(queue));
    };
    if (blocking.prefetch == 0) fetch();
    const uint32_t array = exchange_.start_round(shared_words_of(param));
    transposer.post(array, queue);
    queue.erase(queue.begin(), queue.begin() + transposer.fetched_words());
    if (blocking.prefetch != 0) fetch();
    frame_.emit({.op = Op::Barrier});
    std::ranges::move(transposer.take(array), std::back_inserter(elements));
  }
  return elements;
}

void Traffic::store(uint32_t param, int32_t row, std::span<const Values> elements) {
  const auto is_complete = [](const Values& fields) {
    return !std::ranges::count(fields, ir::Value{});
  };
  if (can_transpose(param) && std::ranges::all_of(elements, is_complete)) {
    Transposer transposer = transposer_of(param);
    const std::vector<Spot> spots = patch_.cells(row);
    for (size_t i = 0; i < spots.size(); i += cover_.blocking.cells[0]) {
      const uint32_t array = exchange_.start_round(shared_words_of(param));
      transposer.give(array, elements.subspan(i, cover_.blocking.cells[0]));
      frame_.emit({.op = Op::Barrier});
      patch_.flush_line(param, spots[i], transposer, array);
    }
  } else if (!patch_.moves_runs() && is_like_space(param) && exchange_.can_interleave(elements)) {
    patch_.store_interleaved(param, row, exchange_.interleave(elements));
  } else {
    patch_.store(param, row, elements);
  }
}

}  // namespace freshet::backend::gpu::schedule::sweep
