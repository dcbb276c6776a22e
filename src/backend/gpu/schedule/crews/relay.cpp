#include "backend/gpu/schedule/crews/relay.h"

#include <algorithm>

namespace freshet::backend::gpu::schedule::crews {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kMaxBatchWords = 32;
constexpr uint32_t kMaxBatchCost = 400;

}  // namespace

Relay::Relay(ThreadFrame& owner, const Analysis& facts, const Survey& surveyed, const Crew& chosen,
             const SplitLoop& split, const Arrival& arrived)
    : frame(owner),
      analysis(facts),
      survey(surveyed),
      crew(chosen),
      loop(split),
      arrival(arrived),
      thread(frame.thread(Type::U32)),
      helper(frame.with(Op::And, frame.with(Op::Sub, thread, crew.first_helper()), kHelpers - 1)),
      sure_trips(loop.counted.sure_trips(frame, [&](Value v) { return arrival.own.evaluate(v); })) {
  Values context = loop.terms.context;
  for (const ir::Induction& induction : loop.terms.inductions) {
    context.insert(context.end(), {induction.first, induction.step});
  }
  for (Value value : context) {
    arrival.own.evaluate(value);
    if (!survey.is_common(value) && std::ranges::count(told_, value) == 0) told_.push_back(value);
  }
}

void Relay::open_board(uint32_t lines) {
  context_line_ = lines;
  board_ =
      frame.shared_words(std::max(lines + words_in(told_), 1U) * std::max(crew.owners, kQuad), 1);
}

void Relay::post(uint32_t line, Value place, Value word) {
  const Value index = frame.with(Op::Add, place, line * std::max(crew.owners, kQuad));
  frame.array_store(board_, frame.convert(Type::I32, index), word);
}

Value Relay::posted(uint32_t line, Value place) {
  const Value index = frame.convert(Type::I32, place);
  return frame.array_load(board_, frame.with(Op::Add, index, line * std::max(crew.owners, kQuad)));
}

void Relay::as_owner(const std::function<void()>& fill) {
  if (crew.owners == crew.group_size()) return fill();
  frame.when(frame.with(Op::Lt, thread, crew.owners), fill);
}

void Relay::post_context() {
  as_owner([&] {
    uint32_t line = context_line_;
    for (Value word : to_words(frame, arrival.own.evaluate(told_))) post(line++, thread, word);
  });
}

Value Relay::context_of(Value value, Value owner) {
  if (survey.is_common(value)) return arrival.own.evaluate(value);
  const uint32_t line = context_line_ + words_in({told_.begin(), std::ranges::find(told_, value)});
  Values words;
  for (uint32_t i = 0; i < words_in({value}); i++) words.push_back(posted(line + i, owner));
  return from_words(frame, words, {&value.type, 1}).front();
}

Values Relay::seed(Value owner, Value trip) {
  Values values;
  for (const auto& [param, first, step] : loop.terms.inductions) {
    const Value advance = frame.mul(frame.convert(param.type, trip), context_of(step, owner));
    values.push_back(frame.add(context_of(first, owner), advance));
  }
  for (Value value : loop.terms.context) {
    if (!survey.is_common(value)) values.push_back(context_of(value, owner));
  }
  return values;
}

Values Relay::words_from(const Values& seed, const Values& handed) {
  Proxy proxy(frame, analysis, {});
  auto next = seed.begin();
  for (const ir::Induction& induction : loop.terms.inductions)
    proxy.set({induction.param}, {*next++});
  for (Value value : loop.terms.context) {
    proxy.set({value}, {survey.is_common(value) ? arrival.own.evaluate(value) : *next++});
  }
  return to_words(frame, proxy.evaluate(handed));
}

// A helper has fetched its next words by the time that the owners have done with the last.
Values Relay::run(const Chunks& chunks) {
  const Value helps = crew.first_helper() == 0
                          ? frame.boolean(true)
                          : frame.less(number(crew.first_helper() - 1), thread);
  const auto step = [&](const Progress& before) {
    const Values words = frame.branch(
        helps, [&] { return chunks.fetch(before.at); },
        [&] { return Values(chunks.words, number(0)); });
    wait();
    frame.when(helps, [&] { chunks.put(words); });
    wait();
    return frame.branch(
        arrival.runs, [&] { return chunks.fold(before.at, before.carried); },
        [&] { return before.carried; });
  };
  return repeat({number(0), arrival.carried}, chunks.end, 1, chunks.length, step).carried;
}

Values Relay::counted_to(Value trip, Values carried) {
  for (size_t i = 0; i < carried.size(); i++) {
    const ir::Induction* induction = loop.counted.induction(loop.counted.body().params[i]);
    if (induction == nullptr) continue;
    const Value step = arrival.own.evaluate(induction->step);
    carried[i] = frame.add(carried[i], frame.mul(frame.convert(step.type, trip), step));
  }
  return carried;
}

Values Relay::fold(Value trip, const Values& carried, const Values& terms) {
  Values next = arrival.fold(counted_to(trip, carried), terms);
  for (size_t i = 0; i < next.size(); i++) {
    if (loop.counted.induction(loop.counted.body().params[i]) != nullptr) next[i] = carried[i];
  }
  return next;
}

// Goes on by `batch` while there are at least `least` before the end.
Relay::Progress Relay::repeat(const Progress& from, Value end, uint32_t least, uint32_t batch,
                              const std::function<Values(const Progress&)>& step) {
  const auto progress_in = [](const Values& values) {
    return Progress{values.back(), {values.begin(), values.end() - 1}};
  };
  Values first = from.carried;
  first.push_back(from.at);
  return progress_in(frame.loop(first, [&](const Values& values) {
    frame.exit(frame.less(end, frame.with(Op::Add, values.back(), least)), values);
    Values next = step(progress_in(values));
    next.push_back(frame.with(Op::Add, values.back(), batch));
    return next;
  }));
}

Relay::Progress Relay::fold_batches(const Progress& from, Value end, uint32_t batch,
                                    const Reader& read) {
  return repeat(from, end, batch, batch, [&](Progress now) {
    // Seeing the alignment, the device's compiler reads a quad at once.
    const Value place = frame.with(Op::And, now.at, -int64_t{kQuad});
    std::vector<Values> terms;
    for (uint32_t later = 0; later < batch; later++) terms.push_back(read.terms(place, later));
    const Value trip = frame.add(read.first_trip, now.at);
    for (uint32_t later = 0; later < batch; later++) {
      now.carried = fold(frame.with(Op::Add, trip, later), now.carried, terms[later]);
    }
    return now.carried;
  });
}

Relay::Progress Relay::fold_rest(const Progress& from, Value end, uint32_t batch,
                                 const Reader& read) {
  const auto step = [&](Progress now) {
    const Value left = frame.sub(end, now.at);
    std::vector<Values> terms;
    for (uint32_t later = 0; later < batch; later++) terms.push_back(read.terms(now.at, later));
    const Value trip = frame.add(read.first_trip, now.at);
    for (uint32_t later = 0; later < batch; later++) {
      now.carried = frame.branch(
          later == 0 ? frame.boolean(true) : frame.less(number(later), left),
          [&] { return fold(frame.with(Op::Add, trip, later), now.carried, terms[later]); },
          [&] { return now.carried; });
    }
    return now.carried;
  };
  return {frame.apply(Op::Max, {from.at, end}), repeat(from, end, 1, batch, step).carried};
}

uint32_t Relay::longest_batch() const {
  const uint32_t most = std::min(kMaxBatchWords / words_in(loop.terms.handed),
                                 kMaxBatchCost / (loop.terms.fold_cost + 1));
  return std::max(std::bit_floor(most), kQuad);
}

}  // namespace freshet::backend::gpu::schedule::crews
