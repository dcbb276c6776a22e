#include "backend/gpu/schedule/chain.h"

#include <algorithm>
#include <array>

#include "backend/gpu/schedule/memory.h"
#include "support/numbers.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kChainTableBytes = 16 << 10;
constexpr uint32_t kBytesOfWord = sizeof(uint32_t);
constexpr uint32_t kWordsOfAccess = kWidestAccess / kBytesOfWord;

// Fitted to an H100.
constexpr double kSecondsOfCycle = 1 / 1.75e9;
constexpr double kCyclesToStartLink = 250;
constexpr double kCyclesToLoadInLink = 400;
constexpr double kInstructionsToPlaceInstance = 40;
constexpr double kInstructionsInCycle = 128;

void fetch_table(Assembler& code, uint32_t table, uint32_t copy, Value words) {
  const Value first = code.with(Op::Mul, code.thread(Type::U32), kWordsOfAccess);
  const Value stride = code.integer(Type::U32, int64_t{code.group_size()} * kWordsOfAccess);
  code.count(first, words, stride, [&](Value word) {
    std::array<Type, kWordsOfAccess> types;
    types.fill(Type::U32);
    const Value address = code.with(Op::Mul, code.convert(Type::U64, word), kBytesOfWord);
    const Values loaded = code.emit({.op = Op::Load, .slot = table, .args = {address}}, types);
    for (uint32_t i = 0; i < kWordsOfAccess; i++)
      code.array_store(copy, code.convert(Type::I32, code.with(Op::Add, word, i)), loaded[i]);
  });
}

Value field_in_copy(Assembler& code, uint32_t copy, Value start, const ir::Field& field) {
  Values words;
  for (uint32_t byte = 0; byte < size_of(field.type); byte += kBytesOfWord) {
    const Value index = code.with(Op::Add, start, (field.offset + byte) / kBytesOfWord);
    const Value word = code.array_load(copy, code.convert(Type::I32, index));
    words.push_back(code.with(Op::Shr, word, int64_t{field.offset % kBytesOfWord} * 8));
  }
  return from_words(code, words, {&field.type, 1}).front();
}

}  // namespace

uint32_t steps_in_chain(uint32_t descriptor_bytes) {
  return std::max(kChainTableBytes / descriptor_bytes, 1U);
}

void walk_chain(Assembler& assembler, uint32_t table, uint32_t descriptor_bytes,
                const std::function<void(const ReadDescriptor&)>& run_step) {
  const uint32_t words = descriptor_bytes / kBytesOfWord;
  const uint32_t copy = assembler.kernel().add_array(
      {Type::U32, steps_in_chain(descriptor_bytes) * words, ir::Space::Shared});
  const Value steps = assembler.argument(
      {.kind = Quantity::Kind::Figure, .type = Type::U32, .figure = &Geometry::tiles});
  const Value end = assembler.with(Op::Mul, steps, words);
  fetch_table(assembler, table, copy, end);
  assembler.emit({.op = Op::Barrier});
  assembler.count(assembler.integer(Type::U32, 0), end, assembler.integer(Type::U32, words),
                  [&](Value start) {
                    run_step([&](const ir::Layout& layout) {
                      Values fields;
                      for (const ir::Field& field : layout.fields)
                        fields.push_back(field_in_copy(assembler, copy, start, field));
                      return fields;
                    });
                    assembler.emit({.op = Op::Barrier});
                  });
}

double link_seconds(const plan::Group& group, const Limits& limits) {
  const plan::Stage& stage = group.stages.front();
  const uint64_t threads = group_size_of(LaunchKind::Chain, limits);
  const double instructions = kInstructionsToPlaceInstance + stage.cost +
                              stage.double_cost * (limits.double_slowdown - 1.0);
  const double trip =
      std::max(kCyclesToLoadInLink,
               instructions * static_cast<double>(std::min(group.space.count(), threads)) /
                   kInstructionsInCycle);
  const auto trips = static_cast<double>(divide_up(group.space.count(), threads));
  return (kCyclesToStartLink + trips * trip) * kSecondsOfCycle;
}

}  // namespace freshet::backend::gpu::schedule
