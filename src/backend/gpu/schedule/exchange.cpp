#include "backend/gpu/schedule/exchange.h"

#include <algorithm>

#include "backend/gpu/schedule/memory.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kMaxWordsAtOnce = 8;

// Runs `read` while the array that it is given holds each thread's word.
Value with_posted(Assembler& assembler, Value word, const std::function<Value(uint32_t)>& read) {
  const uint32_t array = assembler.shared_words(assembler.group_size());
  assembler.array_store(array, assembler.thread(Type::I32), word);
  assembler.emit({.op = Op::Barrier});
  const Value result = read(array);
  assembler.emit({.op = Op::Barrier});
  return result;
}

uint32_t words_at_once(uint32_t threads, const Limits& limits) {
  return std::clamp(limits.shared_bytes / 2 / 4 / threads, 1U, kMaxWordsAtOnce);
}

}  // namespace

Value fetch_by_memory(Assembler& assembler, Value word, Value thread) {
  return with_posted(assembler, word, [&](uint32_t array) {
    return assembler.array_load(array, assembler.convert(Type::I32, thread));
  });
}

Value ballot_by_memory(Assembler& assembler, Value condition, Value start, Value end) {
  const Value bit = assembler.apply(
      Op::Shl, {assembler.convert(Type::U32, condition), assembler.thread(Type::U32)});
  return with_posted(assembler, bit, [&](uint32_t array) {
    const auto step = [&](const Values& carried) {
      const Value thread = carried[0];
      assembler.exit(assembler.apply(Op::Le, {end, thread}), {carried[1]});
      const Value theirs = assembler.array_load(array, assembler.convert(Type::I32, thread));
      return Values{assembler.with(Op::Add, thread, 1),
                    assembler.apply(Op::Or, {carried[1], theirs})};
    };
    return assembler.loop({start, assembler.integer(Type::U32, 0)}, step).front();
  });
}

Values exchange_by_shuffle(Assembler& assembler, const Values& values, Value mask) {
  Values words = to_words(assembler, values);
  for (Value& word : words)
    word = assembler.emit({.op = Op::Shuffle, .args = {word, mask}}, Type::U32);
  return from_words(assembler, words, ir::types_of(values));
}

Values exchange_by_memory(Assembler& assembler, const Values& values, Value mask,
                          const Limits& limits) {
  Values words = to_words(assembler, values);
  const uint32_t threads = assembler.group_size();
  const uint32_t at_once = std::min<uint32_t>(words.size(), words_at_once(threads, limits));
  const uint32_t array = assembler.shared_words(at_once * threads);
  const Value own = assembler.thread(Type::I32);
  const Value other = assembler.apply(Op::Xor, {own, assembler.convert(Type::I32, mask)});

  for (size_t first = 0; first < words.size(); first += at_once) {
    const std::span slice =
        std::span(words).subspan(first, std::min<size_t>(at_once, words.size() - first));
    for (uint32_t i = 0; i < slice.size(); i++) {
      assembler.array_store(array, assembler.with(Op::Add, own, i * threads), slice[i]);
    }
    assembler.emit({.op = Op::Barrier});
    for (uint32_t i = 0; i < slice.size(); i++) {
      slice[i] = assembler.array_load(array, assembler.with(Op::Add, other, i * threads));
    }
    assembler.emit({.op = Op::Barrier});
  }
  return from_words(assembler, words, ir::types_of(values));
}

void exchange_array_by_memory(Assembler& assembler, uint32_t from, uint32_t to, Value mask,
                              const Limits& limits) {
  const uint32_t words = assembler.kernel().arrays[from].length;
  const uint32_t threads = assembler.group_size();
  const uint32_t at_once = std::min(words, words_at_once(threads, limits));
  const uint32_t array = assembler.shared_words(at_once * threads);
  const Value own = assembler.thread(Type::I32);
  const Value other = assembler.apply(Op::Xor, {own, assembler.convert(Type::I32, mask)});

  const auto number = [&](uint32_t value) { return assembler.integer(Type::I32, value); };
  const Value zero = number(0);
  // An argument, so that nobody unrolls the loop.
  const Value end = assembler.argument({Quantity::Kind::Constant, Type::I32, words});
  assembler.count(zero, end, number(at_once), [&](Value next) {
    const Value first = assembler.with(Op::Min, next, words - at_once);  // the last slice overlaps
    for (uint32_t i = 0; i < at_once; i++) {
      const Value word = assembler.array_load(from, assembler.with(Op::Add, first, i));
      assembler.array_store(array, assembler.with(Op::Add, own, int64_t{i} * threads), word);
    }
    assembler.emit({.op = Op::Barrier});
    for (uint32_t i = 0; i < at_once; i++) {
      const Value word =
          assembler.array_load(array, assembler.with(Op::Add, other, int64_t{i} * threads));
      assembler.array_store(to, assembler.with(Op::Add, first, i), word);
    }
    assembler.emit({.op = Op::Barrier});
  });
}

}  // namespace freshet::backend::gpu::schedule
