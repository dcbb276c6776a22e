#include "plan/grid/exchange.h"

#include <algorithm>

#include "plan/grid/memory.h"

namespace freshet::plan::grid {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kMaxWordsAtOnce = 8;

}  // namespace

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
  const uint32_t room = std::clamp(limits.shared_bytes / 2 / 4 / threads, 1U, kMaxWordsAtOnce);
  const uint32_t at_once = std::min<uint32_t>(words.size(), room);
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

}  // namespace freshet::plan::grid
