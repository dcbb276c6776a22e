#include "backend/gpu/schedule/sweep/halo_exchange.h"

#include <algorithm>
#include <map>
#include <utility>

#include "backend/gpu/schedule/exchange.h"
#include "ir/neighbour.h"

namespace freshet::backend::gpu::schedule::sweep {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

namespace {

uint32_t words_of(Value value) { return divide_up(size_of(value.type), sizeof(uint32_t)); }

uint32_t margin_of(const Cover& cover) {
  uint32_t margin = 0;
  for (uint32_t axis = 0; axis < cover.spread_axes(); axis++) {
    const uint32_t step = std::min<uint32_t>(cover.halo.span(axis), ir::kMaxLookDistance);
    const uint32_t pitch = axis == 0 ? 1 : cover.blocking.threads[0];
    margin += divide_up(step, cover.blocking.cells[axis]) * pitch;
  }
  return margin;
}

}  // namespace

uint32_t least_shared_bytes(const Cover& cover) {
  uint32_t words = 2 * cover.blocking.group_size() + 2 * margin_of(cover);
  if (cover.transposed_bytes != 0) {
    const uint32_t line = cover.line(true).shared_words({.size = cover.transposed_bytes});
    words = std::max(words, line * cover.blocking.threads[1]);
  }
  return 2 * words * sizeof(uint32_t);
}

bool shuffles_along_x(const Blocking& blocking, const Limits& limits) {
  return limits.shuffle_width > 0 && limits.shuffle_width % blocking.threads[0] == 0 &&
         blocking.group_size() % limits.shuffle_width == 0;
}

HaloExchange::HaloExchange(ThreadFrame& frame, const Cover& cover, Value thread)
    : frame_(frame),
      blocking_(cover.blocking),
      thread_(thread),
      shuffles_(shuffles_along_x(blocking_, frame.limits())),
      is_line_(cover.spread_axes() == 1),
      margin_(margin_of(cover)) {}

Value HaloExchange::shuffle(const Request& request) {
  const Value other = frame_.with(Op::Add, thread_, request.threads[0]);
  const Value mask = frame_.with(Op::And, frame_.apply(Op::Xor, {thread_, other}),
                                 frame_.limits().shuffle_width - 1);
  return exchange_by_shuffle(frame_, {request.value}, mask).front();
}

Values HaloExchange::exchange(std::span<const Request> requests) {
  Values answers;
  while (!requests.empty()) requests = requests.subspan(exchange_some(requests, answers));
  return answers;
}

// A plane holds a word for each thread.
Value HaloExchange::slot(uint32_t plane, Value thread) {
  const uint32_t start = margin_ + plane * blocking_.group_size();
  return frame_.with(Op::Add, frame_.convert(Type::I32, thread), start);
}

// The planes of one round.
uint32_t HaloExchange::capacity() const {
  const uint32_t words = most_shared_bytes(frame_.limits()) / sizeof(uint32_t);
  return (std::max(words, 4 * margin_) - 4 * margin_) / (2 * blocking_.group_size());
}

bool HaloExchange::has_room_for(uint32_t words) const {
  return 2 * sizeof(uint32_t) * words <= most_shared_bytes(frame_.limits());
}

// Rounds use two arrays in turn, so one round's barrier also tells that the round before has been
// read. They are apart because the rim looks past its plane, and must not meet the next round's
// stores there.
uint32_t HaloExchange::start_round(uint32_t words) {
  return frame_.shared_words(words, rounds_++ % 2);
}

// Starts a round with a plane for each word, and returns its array.
uint32_t HaloExchange::publish(const Values& words) {
  const uint32_t array = start_round(words.size() * blocking_.group_size() + 2 * margin_);
  for (uint32_t i = 0; i < words.size(); i++) frame_.array_store(array, slot(i, thread_), words[i]);
  frame_.emit({.op = Op::Barrier});
  return array;
}

// Returns how many it served.
size_t HaloExchange::exchange_some(std::span<const Request> requests, Values& answers) {
  std::map<uint32_t, uint32_t> first_planes;  // by value
  Values sent;
  uint32_t planes = 0;
  size_t count = 0;
  for (; count < requests.size(); count++) {
    const Value value = requests[count].value;
    if (first_planes.contains(value.id)) continue;
    if (count > 0 && planes + words_of(value) > capacity()) break;
    first_planes[value.id] = planes;
    planes += words_of(value);
    sent.push_back(value);
  }

  const uint32_t array = publish(to_words(frame_, sent));
  for (const auto& [value, threads] : requests.first(count)) {
    const Value holder = frame_.with(Op::Add, frame_.convert(Type::I32, thread_),
                                     threads[0] + threads[1] * blocking_.threads[0]);
    Values words;
    for (uint32_t i = 0; i < words_of(value); i++) {
      words.push_back(frame_.array_load(array, slot(first_planes[value.id] + i, holder)));
    }
    answers.push_back(from_words(frame_, words, {&value.type, 1}).front());
  }
  return count;
}

bool HaloExchange::can_interleave(std::span<const Values> elements) const {
  uint32_t words = 0;
  for (Value field : elements.front()) words += words_of(field);
  return is_line_ && elements.size() > 1 && elements.size() * words <= capacity();
}

std::vector<Values> HaloExchange::interleave(std::span<const Values> elements) {
  const uint32_t cells = elements.size();
  const uint32_t threads = blocking_.group_size();
  Values fields;
  for (const Values& element : elements)
    fields.insert(fields.end(), element.begin(), element.end());
  const Values sent = to_words(frame_, fields);
  const uint32_t words_each = sent.size() / cells;
  const uint32_t array = publish(sent);

  const Value cell = frame_.with(Op::Rem, thread_, cells);
  const Value first = frame_.add(frame_.with(Op::Mul, cell, words_each * threads),
                                 frame_.with(Op::Div, thread_, cells));
  std::vector<Values> dealt;
  for (uint32_t i = 0; i < cells; i++) {
    const Value holder = frame_.with(Op::Add, first, i * threads / cells);
    Values words;
    for (uint32_t word = 0; word < words_each; word++) {
      words.push_back(frame_.array_load(array, slot(word, holder)));
    }
    dealt.push_back(from_words(frame_, words, ir::types_of(elements.front())));
  }
  return dealt;
}

void HaloExchange::end_trip() {
  if (std::exchange(rounds_, 0) % 2 != 0) frame_.emit({.op = Op::Barrier});
}

}  // namespace freshet::backend::gpu::schedule::sweep
