#include "plan/grid/sweep/relay.h"

#include <algorithm>
#include <map>

#include "ir/footprint.h"
#include "plan/grid/exchange.h"

namespace freshet::plan::grid::sweep {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

bool shuffles_along_x(const Blocking& blocking, const Limits& limits) {
  return limits.shuffle_width > 0 && limits.shuffle_width % blocking.threads[0] == 0 &&
         blocking.group_size() % limits.shuffle_width == 0;
}

Relay::Relay(Frame& frame, const Cover& cover, Value thread)
    : frame_(frame),
      blocking_(cover.blocking),
      thread_(thread),
      shuffles_(shuffles_along_x(blocking_, frame.limits())),
      margin_(divide_up(ir::Footprints::kMaxStep, blocking_.cells[0])) {
  if (cover.spread_axes() < 2) return;
  margin_ += divide_up(ir::Footprints::kMaxStep, blocking_.cells[1]) * blocking_.threads[0];
}

Value Relay::shuffle(const Request& request) {
  const Value other = frame_.with(Op::Add, thread_, request.threads[0]);
  const Value mask = frame_.with(Op::And, frame_.apply(Op::Xor, {thread_, other}),
                                 frame_.limits().shuffle_width - 1);
  return exchange_by_shuffle(frame_, {request.value}, mask).front();
}

Values Relay::exchange(std::span<const Request> requests) {
  Values answers;
  while (!requests.empty()) requests = requests.subspan(exchange_some(requests, answers));
  return answers;
}

// A plane holds a word for each thread. Rounds use the even planes and the odd ones in turn, so
// one round's barrier also tells that the round before has been read.
Value Relay::slot(uint32_t plane, const Spot& threads) {
  const uint32_t start = margin_ + (2 * plane + rounds_ % 2) * blocking_.group_size();
  return frame_.with(Op::Add, frame_.convert(Type::I32, thread_),
                     int64_t{start} + threads[0] + int64_t{threads[1]} * blocking_.threads[0]);
}

// Returns how many it served.
size_t Relay::exchange_some(std::span<const Request> requests, Values& answers) {
  const uint32_t pair_words = 2 * blocking_.group_size();
  const uint32_t words = frame_.limits().shared_bytes / sizeof(uint32_t);
  const uint32_t room = (std::max(words, 2 * margin_) - 2 * margin_) / pair_words;
  const auto words_of = [](Value value) {
    return divide_up(size_of(value.type), sizeof(uint32_t));
  };

  std::map<uint32_t, uint32_t> first_planes;  // by value
  Values sent;
  uint32_t planes = 0;
  size_t count = 0;
  for (; count < requests.size(); count++) {
    const Value value = requests[count].value;
    if (first_planes.contains(value.id)) continue;
    if (count > 0 && planes + words_of(value) > room) break;
    first_planes[value.id] = planes;
    planes += words_of(value);
    sent.push_back(value);
  }

  const uint32_t array = frame_.shared_words(planes * pair_words + 2 * margin_);
  uint32_t plane = 0;
  for (Value word : to_words(frame_, sent)) frame_.array_store(array, slot(plane++, {}), word);
  frame_.emit({.op = Op::Barrier});
  for (const auto& [value, threads] : requests.first(count)) {
    Values received;
    for (uint32_t i = 0; i < words_of(value); i++) {
      received.push_back(frame_.array_load(array, slot(first_planes[value.id] + i, threads)));
    }
    answers.push_back(from_words(frame_, received, {&value.type, 1}).front());
  }
  rounds_++;
  return count;
}

void Relay::end_trip() {
  if (rounds_ % 2 != 0) frame_.emit({.op = Op::Barrier});
}

}  // namespace freshet::plan::grid::sweep
