#include "backend/gpu/schedule/memory.h"

#include <algorithm>
#include <numeric>

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kWordBytes = 4;

// One field of one element of a run.
struct Cell {
  Type type;
  uint32_t offset;  // in the run
  uint32_t element;
  uint32_t field;
  bool moves;
};

using Cells = std::span<const Cell>;

// Memory is only ever accessed as unsigned integers, whatever it holds.
Type unit_of(uint32_t bytes) { return bytes == 1 ? Type::U8 : bytes == 2 ? Type::U16 : Type::U32; }

uint32_t alignment_of(const Run& run) {
  if (run.aligned) return std::gcd(kWidestAccess, run.length * run.layout->size);
  uint32_t alignment = 1;
  for (ir::Field field : run.layout->fields) alignment = std::max(alignment, size_of(field.type));
  return alignment;
}

template <class Moves>
std::vector<Cell> cells_of(const Run& run, const Moves& moves) {
  std::vector<Cell> cells;
  for (uint32_t element = 0; element < run.length; element++) {
    for (uint32_t field = 0; field < run.layout->fields.size(); field++) {
      const auto [type, offset] = run.layout->fields[field];
      cells.push_back(
          {type, element * run.layout->size + offset, element, field, moves(element, field)});
    }
  }
  std::ranges::sort(cells, {}, &Cell::offset);
  return cells;
}

Cells within(Cells cells, uint32_t start, uint32_t bytes) {
  return {std::ranges::lower_bound(cells, start, {}, &Cell::offset),
          std::ranges::lower_bound(cells, start + bytes, {}, &Cell::offset)};
}

bool any_moves(Cells cells) { return std::ranges::any_of(cells, &Cell::moves); }

// Calls `access(cells, start, bytes)` for aligned stretches that cover the cells that move. A
// stretch is halved while one half is idle, or while it holds a cell that it must not touch.
template <class Access>
void cover(Cells all, uint32_t start, uint32_t bytes, bool may_touch_all, const Access& access) {
  const Cells cells = within(all, start, bytes);
  if (!any_moves(cells)) return;
  const uint32_t half = bytes / 2;
  const bool is_one_field = size_of(cells[0].type) == bytes;
  const bool is_full =
      any_moves(within(cells, start, half)) && any_moves(within(cells, start + half, half));
  if (is_one_field || (is_full && (may_touch_all || std::ranges::all_of(cells, &Cell::moves)))) {
    return access(cells, start, bytes);
  }
  cover(cells, start, half, may_touch_all, access);
  cover(cells, start + half, half, may_touch_all, access);
}

template <class Access>
void cover(const Run& run, Cells cells, bool may_touch_all, const Access& access) {
  const uint32_t alignment = alignment_of(run);
  for (uint32_t start = 0; start < run.length * run.layout->size; start += alignment) {
    cover(cells, start, alignment, may_touch_all, access);
  }
}

Value shifted(ir::Builder& builder, Op op, Value value, uint32_t bits) {
  return builder.apply(op, {value, builder.integer(value.type, bits)});
}

// The value that starts `offset` bytes into these words.
Value extract(ir::Builder& builder, const Values& words, uint32_t offset, Type type) {
  const Value word = words[offset / kWordBytes];
  if (size_of(type) == kWordBytes) return builder.bitcast(type, word);
  if (size_of(type) < kWordBytes) {
    return builder.convert(type, shifted(builder, Op::Shr, word, offset % kWordBytes * 8));
  }
  const Value low = builder.convert(Type::U64, word);
  const Value high = builder.convert(Type::U64, words[offset / kWordBytes + 1]);
  return builder.bitcast(type, builder.apply(Op::Or, {low, shifted(builder, Op::Shl, high, 32)}));
}

// Puts a value `offset` bytes into these words, where they are still zero.
void insert(ir::Builder& builder, Values& words, uint32_t offset, Value value) {
  Value& word = words[offset / kWordBytes];
  if (size_of(value.type) > kWordBytes) {
    const Value bits = builder.bitcast(Type::U64, value);
    word = builder.convert(Type::U32, bits);
    words[offset / kWordBytes + 1] =
        builder.convert(Type::U32, shifted(builder, Op::Shr, bits, 32));
    return;
  }
  const Value bits =
      builder.convert(word.type, builder.bitcast(unit_of(size_of(value.type)), value));
  word = builder.apply(Op::Or, {word, shifted(builder, Op::Shl, bits, offset % kWordBytes * 8)});
}

uint32_t words_in(uint32_t bytes) { return (bytes + kWordBytes - 1) / kWordBytes; }

Value address_at(ir::Builder& builder, const Run& run, uint32_t offset) {
  return builder.add(run.address, builder.integer(Type::U64, offset));
}

}  // namespace

uint32_t whole_run_length(const ir::Layout& layout) {
  return kWidestAccess / std::gcd(kWidestAccess, layout.size);
}

std::vector<Values> load(ir::Builder& builder, const Run& run, const std::vector<bool>& wanted) {
  std::vector<Values> elements(run.length, Values(wanted.size()));
  const auto all = cells_of(run, [&](uint32_t, uint32_t field) { return wanted[field]; });
  cover(run, all, true, [&](Cells cells, uint32_t start, uint32_t bytes) {
    const Values words = builder.emit(
        {.op = Op::Load, .slot = run.buffer, .args = {address_at(builder, run, start)}},
        std::vector(words_in(bytes), unit_of(bytes)));
    for (const Cell& cell : cells) {
      if (!cell.moves) continue;
      elements[cell.element][cell.field] = extract(builder, words, cell.offset - start, cell.type);
    }
  });
  return elements;
}

Values load_element(ir::Builder& builder, const Run& run) {
  return load(builder, run, std::vector(run.layout->fields.size(), true)).front();
}

void store(ir::Builder& builder, const Run& run, std::span<const Values> elements) {
  const auto all = cells_of(
      run, [&](uint32_t element, uint32_t field) { return elements[element][field].id != 0; });
  cover(run, all, false, [&](Cells cells, uint32_t start, uint32_t bytes) {
    Values args(words_in(bytes), builder.integer(unit_of(bytes), 0));
    for (const Cell& cell : cells) {
      insert(builder, args, cell.offset - start, elements[cell.element][cell.field]);
    }
    args.insert(args.begin(), address_at(builder, run, start));
    builder.emit({.op = Op::Store, .slot = run.buffer, .args = std::move(args)});
  });
}

Values image_of(ir::Builder& builder, const ir::Layout& layout, std::span<const Values> elements) {
  Values words(words_in(elements.size() * layout.size), builder.integer(Type::U32, 0));
  for (uint32_t i = 0; i < elements.size(); i++) {
    for (size_t field = 0; field < layout.fields.size(); field++) {
      insert(builder, words, i * layout.size + layout.fields[field].offset, elements[i][field]);
    }
  }
  return words;
}

std::vector<Values> elements_in(ir::Builder& builder, const ir::Layout& layout,
                                const Values& image) {
  std::vector<Values> elements(image.size() * kWordBytes / layout.size);
  for (uint32_t i = 0; i < elements.size(); i++) {
    for (const auto [type, offset] : layout.fields) {
      elements[i].push_back(extract(builder, image, i * layout.size + offset, type));
    }
  }
  return elements;
}

Values to_words(ir::Builder& builder, const Values& values) {
  Values words;
  for (Value value : values) {
    const uint32_t offset = words.size() * kWordBytes;
    words.resize(words.size() + words_in(size_of(value.type)), builder.integer(Type::U32, 0));
    insert(builder, words, offset, value);
  }
  return words;
}

Values from_words(ir::Builder& builder, const Values& words, std::span<const Type> types) {
  Values values;
  uint32_t offset = 0;
  for (Type type : types) {
    values.push_back(extract(builder, words, offset, type));
    offset += words_in(size_of(type)) * kWordBytes;
  }
  return values;
}

}  // namespace freshet::backend::gpu::schedule
