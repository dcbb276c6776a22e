#include "backend/cpu/emit/elements.h"

#include <algorithm>
#include <bit>

#include "backend/cpu/abi.h"

namespace freshet::backend::cpu {
namespace {

// An element is cut into equal units, and a column holds one unit of every lane's element. With
// more columns than this, shuffling is no better than moving each field by itself.
constexpr uint32_t kMaxColumns = 16;

// Shuffles are cheap within blocks of this size, and dear across them.
constexpr uint32_t kBlockBits = 128;

// A power of two of columns is transposed inside blocks, by rounds of the simplest shuffles.
bool fits_blocks(const Gang& gang, Form unit, uint32_t columns) {
  return columns > 1 && std::has_single_bit(columns) && gang.lanes * unit.bits >= kBlockBits;
}

// Within each block: takes every second lane of a and then of b, from `phase` on.
Reg unzip(Assembler& code, const Reg& a, const Reg& b, uint32_t phase) {
  const uint32_t lanes = a.form.lanes;
  const uint32_t block = kBlockBits / a.form.bits;
  return code.shuffle(a, b, lanes, [=](uint32_t lane) {
    const uint32_t source = lane % block * 2 + phase;
    return source / block * lanes + lane / block * block + source % block;
  });
}

// Within each block: takes lanes of a and b by turns, from the low or the high half.
Reg zip(Assembler& code, const Reg& a, const Reg& b, uint32_t half) {
  const uint32_t lanes = a.form.lanes;
  const uint32_t block = kBlockBits / a.form.bits;
  return code.shuffle(a, b, lanes, [=](uint32_t lane) {
    return lane % 2 * lanes + lane / block * block + (half * block + lane % block) / 2;
  });
}

// LLVM shares the loads and shuffles that several columns have in common.
Reg load_column(const Gang& gang, Form unit, uint32_t columns, uint32_t column, const Reg& first) {
  Assembler& code = gang.code;
  if (!fits_blocks(gang, unit, columns)) {
    const Reg all = code.load(unit.with_lanes(gang.lanes * columns), first);
    return code.shuffle(all, all, gang.lanes,
                        [=](uint32_t lane) { return lane * columns + column; });
  }
  const uint32_t block = kBlockBits / unit.bits;
  std::vector<Reg> vectors;
  for (uint32_t i = 0; i < columns; i++) {
    std::vector<Reg> blocks;
    for (uint32_t group = 0; group < gang.lanes / block; group++) {
      const uint32_t offset = (group * columns + i) * kBlockBits / 8;
      blocks.push_back(code.load(unit.with_lanes(block), code.advance(first, offset)));
    }
    vectors.push_back(code.concatenate(blocks));
  }
  for (uint32_t count = columns; count > 1; count /= 2, column /= 2) {
    for (size_t i = 0; i < count / 2; i++) {
      vectors[i] = unzip(code, vectors[2 * i], vectors[2 * i + 1], column % 2);
    }
  }
  return vectors[0];
}

Reg interleave(const Gang& gang, std::vector<Reg> vectors) {
  Assembler& code = gang.code;
  const uint32_t columns = vectors.size();
  uint32_t run = 1;  // lanes that are already neighbours in memory
  if (fits_blocks(gang, vectors[0].form, columns)) {
    run = kBlockBits / vectors[0].form.bits;
    for (uint32_t round = 1; round < columns; round *= 2) {
      std::vector<Reg> next;
      for (uint32_t i = 0; i < columns; i++) {
        next.push_back(zip(code, vectors[i / 2], vectors[i / 2 + columns / 2], i % 2));
      }
      vectors = std::move(next);
    }
    // LLVM would merge these shuffles with the last one, and then split them up worse.
    for (Reg& vector : vectors) vector = code.op("freeze", vector);
  }
  const Reg all = code.concatenate(vectors);
  return code.shuffle(all, all, all.form.lanes, [&](uint32_t lane) {
    return lane / run % columns * gang.lanes + lane / run / columns * run + lane % run;
  });
}

// The elements as they should lie in memory.
Reg assemble(const Gang& gang, const ir::Layout& layout, const Fields& fields, uint32_t unit_size,
             const Reg& first) {
  Assembler& code = gang.code;
  const Form unit = integer_form(8 * unit_size);
  const uint32_t count = layout.size / unit_size;
  Fields columns(count);
  for (size_t i = 0; i < fields.size(); i++) {
    if (!fields[i]) continue;
    const Reg bits = gang.widen(code.cast("bitcast", *fields[i], fields[i]->form.as_integer()));
    for (uint32_t piece = 0; piece < bits.form.bits / unit.bits; piece++) {
      columns[layout.fields[i].offset / unit_size + piece] =
          code.resize(code.op("lshr", bits, uint64_t{piece} * unit.bits), unit, false);
    }
  }
  std::vector<Reg> vectors;
  for (uint32_t column = 0; column < count; column++) {
    if (columns[column]) {
      vectors.push_back(*columns[column]);
    } else if (is_complete(fields)) {
      vectors.push_back(constant(unit.with_lanes(gang.lanes), 0));
    } else {
      vectors.push_back(load_column(gang, unit, count, column, first));
    }
  }
  return interleave(gang, std::move(vectors));
}

}  // namespace

Reg load_field(const Gang& gang, const ir::Layout& layout, uint32_t field, const Reg& first) {
  Assembler& code = gang.code;
  const auto [type, offset] = layout.fields[field];
  const uint32_t size = ir::size_of(type);
  if (gang.lanes > 1 && layout.size / size <= kMaxColumns) {
    return load_column(gang, form_of(type), layout.size / size, offset / size, first);
  }
  return code.vector_of(form_of(type).with_lanes(gang.lanes), [&](uint32_t lane) {
    return code.load(form_of(type), code.advance(first, uint64_t{lane} * layout.size + offset));
  });
}

bool is_complete(const Fields& fields) {
  return std::ranges::all_of(fields, [](const auto& field) { return field.has_value(); });
}

void store_fields(const Gang& gang, const ir::Layout& layout, const Fields& fields,
                  const Reg& first, const std::optional<Reg>& past_cache) {
  Assembler& code = gang.code;
  uint32_t unit_size = layout.size;
  for (size_t i = 0; i < fields.size(); i++) {
    if (fields[i]) unit_size = std::min(unit_size, ir::size_of(layout.fields[i].type));
  }
  if (layout.size / unit_size > kMaxColumns) {
    store_lanes(gang, layout, fields, constant(kInt.with_lanes(gang.lanes), -1),
                [&](const Reg& lane) { return code.element_at(first, lane, layout.size); });
    return;
  }
  const Reg elements = assemble(gang, layout, fields, unit_size, first);
  if (!past_cache) return code.store(elements, first);
  const uint32_t alignment = 1U << std::countr_zero(gang.lanes * layout.size | kCacheLine);
  code.branch(
      *past_cache, [&] { code.store_past_cache(elements, first, alignment); },
      [&] { code.store(elements, first); });
}

void store_lanes(const Gang& gang, const ir::Layout& layout, const Fields& fields, const Reg& mask,
                 const std::function<Reg(const Reg&)>& place_of) {
  std::vector<std::pair<uint32_t, Gang::Spilled>> spilled;
  for (size_t i = 0; i < fields.size(); i++) {
    if (fields[i]) spilled.emplace_back(layout.fields[i].offset, gang.spill(*fields[i]));
  }
  gang.for_each_active_lane(mask, [&](const Reg& lane) {
    const Reg element = place_of(lane);
    for (const auto& [offset, values] : spilled) {
      const Reg value = gang.lane_of(values, lane);
      gang.code.store(value, gang.code.advance(element, offset));
    }
  });
}

}  // namespace freshet::backend::cpu
