#include "runtime/execute/forecast.h"

#include <algorithm>
#include <bit>

namespace freshet::runtime {
namespace {

using graph::kNone;

constexpr uint64_t kStranger = uint64_t{1} << 63;
// More would lose more when the loop ends, and few sweeps are deeper.
constexpr size_t kMaxTurnsAhead = 8;
constexpr size_t kMaxCallsAhead = 64;

}  // namespace

bool Forecast::Call::is_like(const Call& other) const {
  const auto is_alike = [](const Operand& a, const Operand& b) {
    return a.view == b.view && a.is_awaited == b.is_awaited;
  };
  return routine == other.routine && space == other.space &&
         std::ranges::equal(operands, other.operands, is_alike);
}

void Forecast::note(const graph::Graph& graph, std::span<Value* const> values, size_t first,
                    uint32_t awaited) {
  for (const graph::Node& node : std::span(graph.nodes).subspan(first)) {
    Call& noted = calls_[next_ % calls_.size()];
    noted.routine = node.routine;
    noted.space = node.space;
    const auto words = graph.scalars.begin() + node.first_word;
    noted.scalars.assign(words, words + node.routine->scalar_words);
    noted.operands.clear();
    noted.is_awaited = false;
    for (const graph::Use& use : graph.uses_of(node)) {
      const uint64_t origin = next_ * kPorts + noted.operands.size() % kPorts;
      Operand& operand = noted.operands.emplace_back();
      if (use.view != kNone) operand.view = graph.views[use.view];
      if (use.reads != kNone) {
        Value* value = values[use.reads];
        if (value->origin == 0) value->origin = kStranger + ++strangers_;
        operand.read = {value, value->origin};
      }
      if (use.writes != kNone) {
        Value* value = values[use.writes];
        if (value->origin / kPorts != next_) value->origin = origin;
        operand.written = {value, value->origin};
        noted.is_awaited |= operand.is_awaited = use.writes == awaited;
      }
      if (const uint32_t number = std::min(use.reads, use.writes); number != kNone) {
        operand.shape = values[number]->shape;
        operand.element_bytes = values[number]->element_bytes;
      }
    }
    next_++;
    known_ = std::min(known_ + 1, calls_.size());
  }
}

size_t Forecast::find_period() const {
  for (size_t period = 1; period <= std::min(kMaxPeriod, known_ / 2); period++) {
    size_t back = 1;
    while (back <= period && call(next_ - back).is_like(call(next_ - back - period))) back++;
    if (back > period) return period;
  }
  return 0;
}

// 0 if it reads nothing there.
std::optional<uint64_t> Forecast::origin_read(uint64_t number, size_t port) const {
  const uint64_t model = model_for(number);
  const uint64_t latest = call(model).operands[port].read.origin;
  const uint64_t earlier = call(model - period_).operands[port].read.origin;
  if (latest == earlier) return latest;
  if (latest >= kStranger || latest - earlier != period_ * kPorts) return std::nullopt;
  return latest + (number - model) * kPorts;
}

// A turn that takes nothing from the one before only repeats it. That is how people time a call,
// and running such turns ahead would make their clocks lie.
bool Forecast::builds_on_last_turn() const {
  for (uint64_t number = next_ - period_; number < next_; number++) {
    for (size_t port = 0; port < call(number).operands.size(); port++) {
      const uint64_t origin = call(number).operands[port].read.origin;
      if (origin != call(number - period_).operands[port].read.origin &&
          origin / kPorts < next_ - period_) {
        return true;
      }
    }
  }
  return false;
}

// As far as the last wait among them. A loop in a kernel might never end, on data that the program
// would not have given it.
size_t Forecast::predictable_calls(size_t most) const {
  size_t count = 0;
  for (size_t ahead = 0; ahead < most; ahead++) {
    const uint64_t model = model_for(next_ + ahead);
    const Call& expected = call(model);
    if (expected.routine->has_loop || expected.scalars != call(model - period_).scalars) break;
    for (size_t port = 0; port < expected.operands.size(); port++) {
      if (!origin_read(next_ + ahead, port)) return count;
    }
    if (expected.is_awaited) count = ahead + 1;
  }
  return count;
}

// None if the value has gone, or is not as it was.
uint32_t Forecast::slot_read(uint64_t number, size_t port, Prospect& prospect) {
  const Operand& model = call(model_for(number)).operands[port];
  const uint64_t origin = origin_read(number, port).value_or(0);
  const size_t slot = std::ranges::find(origins_, origin) - origins_.begin();
  if (slot == origins_.size()) {
    Value* value = model.read.value;
    if (origin != model.read.origin) {
      const std::vector<Operand>& made = call(origin / kPorts).operands;
      value = origin % kPorts < made.size() ? made[origin % kPorts].written.value : nullptr;
    }
    if (value == nullptr || value->references == 0 || value->origin != origin ||
        value->recipe != nullptr || value->is_shared || value->is_exported) {
      return kNone;
    }
    origins_.push_back(origin);
    prospect.slots.push_back({value, value->shape, value->element_bytes});
  }
  const Prospect::Slot& found = prospect.slots[slot];
  return found.shape == model.shape && found.element_bytes == model.element_bytes ? slot : kNone;
}

bool Forecast::add_call(uint64_t number, Prospect& prospect) {
  const uint64_t model = model_for(number);
  const Call& expected = call(model);
  graph::Graph& graph = prospect.graph;
  graph.nodes.push_back({expected.routine, expected.space, static_cast<uint32_t>(graph.uses.size()),
                         static_cast<uint32_t>(graph.scalars.size())});
  graph.scalars.insert(graph.scalars.end(), expected.scalars.begin(), expected.scalars.end());
  for (size_t port = 0; port < expected.operands.size(); port++) {
    const Operand& operand = expected.operands[port];
    graph::Use& use = graph.uses.emplace_back();
    if (operand.read.value != nullptr) {
      use.reads = slot_read(number, port, prospect);
      if (use.reads == kNone) return false;
    }
    if (operand.written.value != nullptr) {
      const uint64_t origin = operand.written.origin + (number - model) * kPorts;
      use.writes = std::ranges::find(origins_, origin) - origins_.begin();
      if (use.writes == origins_.size()) {
        origins_.push_back(origin);
        prospect.slots.push_back({nullptr, operand.shape, operand.element_bytes});
      }
      prospect.slots[use.writes].is_awaited |= operand.is_awaited;
    }
    if (!operand.view) continue;
    use.view = graph.views.size();
    graph.views.push_back(*operand.view);
  }
  prospect.waits += expected.is_awaited ? 1 : 0;
  return true;
}

bool Forecast::extend(const graph::Graph& graph, std::span<Value* const> values,
                      bool may_span_turns, Prospect& prospect) {
  period_ = find_period();
  if (period_ < graph.nodes.size()) return false;
  const size_t turns = may_span_turns && builds_on_last_turn()
                           ? std::bit_floor(std::min(kMaxTurnsAhead, kMaxCallsAhead / period_))
                           : 1;
  const size_t count = predictable_calls(turns * period_ - graph.nodes.size());
  if (count == 0) return false;

  prospect.graph = graph;
  prospect.slots.clear();
  prospect.waits = 1;
  prospect.spans_turns = graph.nodes.size() + count > period_;
  origins_.clear();
  for (Value* value : values) {
    origins_.push_back(value->origin);
    prospect.slots.push_back(
        {value->is_pending ? nullptr : value, value->shape, value->element_bytes});
  }
  for (size_t ahead = 0; ahead < count; ahead++) {
    if (!add_call(next_ + ahead, prospect)) return false;
  }
  for (size_t ahead = count; ahead < count + 2 * period_; ahead++) {
    for (size_t port = 0; port < call(model_for(next_ + ahead)).operands.size(); port++) {
      const auto read = std::ranges::find(origins_, origin_read(next_ + ahead, port).value_or(0));
      if (read != origins_.end()) prospect.slots[read - origins_.begin()].is_read_later = true;
    }
  }
  return true;
}

}  // namespace freshet::runtime
