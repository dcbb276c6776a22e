#include "backend/cpu/emit/elements.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "backend/cpu/abi.h"

namespace freshet::backend::cpu {
namespace {

// An element is cut into equal units, and a column holds one unit of every lane's element. With
// more columns than this, of words or of less, shuffling is no better than moving each field by
// itself.
constexpr uint32_t kMaxPickedColumns = 64;
constexpr uint32_t kMaxColumns = 16;
constexpr uint32_t kMaxStride = 4;  // for which LLVM finds good shuffles by itself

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

// Any number of columns of words is transposed inside blocks too, for a few shuffles each.
bool is_picked(const Gang& gang, Form unit, uint32_t columns) {
  return columns > kMaxStride && unit.bits >= 32 && gang.lanes * unit.bits >= kBlockBits &&
         (columns > kMaxColumns || !std::has_single_bit(columns));
}

bool is_shuffled(const Gang& gang, uint32_t unit_size, const ir::Layout& layout) {
  const uint32_t columns = layout.size / unit_size;
  const bool picks = is_picked(gang, integer_form(8 * unit_size), columns);
  return columns <= (picks ? kMaxPickedColumns : kMaxColumns);
}

// One lane in each block of a vector.
struct Pick {
  Reg vector;
  uint32_t lane;
};

// Each block of the result has these lanes in turn. Frozen, or LLVM would merge the shuffles and
// then split them up worse.
Reg pick(Assembler& code, std::vector<Pick> picks) {
  const uint32_t lanes = picks[0].vector.form.lanes;
  const auto block = static_cast<uint32_t>(picks.size());
  const auto halves = [&](const Pick& low, const Pick& high) {
    return code.op("freeze", code.shuffle(low.vector, high.vector, lanes, [&](uint32_t lane) {
      return lane / block * block + (lane % block < block / 2 ? low.lane : lanes + high.lane);
    }));
  };
  if (block == 2) return halves(picks[0], picks[1]);
  const Reg low = halves(picks[0], picks[1]);
  return code.op("freeze", unzip(code, low, halves(picks[2], picks[3]), 0));
}

// A block's worth of elements is a group. This is the n-th block in memory of each group.
Reg load_blocks(const Gang& gang, Form unit, uint32_t columns, uint32_t n, const Reg& first) {
  const uint32_t block = kBlockBits / unit.bits;
  std::vector<Reg> blocks;
  for (uint32_t group = 0; group < gang.lanes / block; group++) {
    const uint32_t offset = (group * columns + n) * kBlockBits / 8;
    blocks.push_back(gang.code.load(unit.with_lanes(block), gang.code.advance(first, offset)));
  }
  return gang.code.concatenate(blocks);
}

// LLVM shares the loads and shuffles that several columns have in common.
Reg load_column(const Gang& gang, Form unit, uint32_t columns, uint32_t column, const Reg& first) {
  Assembler& code = gang.code;
  if (is_picked(gang, unit, columns)) {
    const uint32_t block = kBlockBits / unit.bits;
    std::vector<Pick> picks;
    for (uint32_t place = column; place < block * columns; place += columns) {
      picks.push_back({load_blocks(gang, unit, columns, place / block, first), place % block});
    }
    return pick(code, std::move(picks));
  }
  if (!fits_blocks(gang, unit, columns)) {
    const Reg all = code.load(unit.with_lanes(gang.lanes * columns), first);
    return code.shuffle(all, all, gang.lanes,
                        [=](uint32_t lane) { return lane * columns + column; });
  }
  std::vector<Reg> vectors;
  for (uint32_t i = 0; i < columns; i++)
    vectors.push_back(load_blocks(gang, unit, columns, i, first));
  for (uint32_t count = columns; count > 1; count /= 2, column /= 2) {
    for (size_t i = 0; i < count / 2; i++) {
      vectors[i] = unzip(code, vectors[2 * i], vectors[2 * i + 1], column % 2);
    }
  }
  return vectors[0];
}

// In vectors of the gang's size, since LLVM takes an odd longer one apart lane by lane.
std::vector<Reg> interleave_by_picking(const Gang& gang, const std::vector<Reg>& vectors) {
  const size_t columns = vectors.size();
  const uint32_t block = kBlockBits / vectors[0].form.bits;
  std::vector<Reg> blocks;
  for (uint32_t start = 0; start < block * columns; start += block) {
    std::vector<Pick> picks;
    for (uint32_t place = start; place < start + block; place++) {
      picks.push_back({vectors[place % columns], static_cast<uint32_t>(place / columns)});
    }
    blocks.push_back(pick(gang.code, std::move(picks)));
  }
  std::vector<Reg> pieces;
  std::vector<Reg> piece;
  for (uint32_t lane = 0; lane < gang.lanes; lane += block) {
    for (const Reg& each : blocks) {
      piece.push_back(gang.code.slice(each, lane, block));
      if (piece.size() * block < gang.lanes) continue;
      pieces.push_back(gang.code.concatenate(std::exchange(piece, {})));
    }
  }
  return pieces;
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

// The elements as they should lie in memory, in one or more equal pieces.
std::vector<Reg> assemble(const Gang& gang, const ir::Layout& layout, const Fields& fields,
                          uint32_t unit_size, const Reg& first) {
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
  if (is_picked(gang, unit, count)) return interleave_by_picking(gang, vectors);
  return {interleave(gang, std::move(vectors))};
}

}  // namespace

Reg load_field(const Gang& gang, const ir::Layout& layout, uint32_t field, const Reg& first) {
  Assembler& code = gang.code;
  const auto [type, offset] = layout.fields[field];
  const uint32_t size = ir::size_of(type);
  if (gang.lanes > 1 && is_shuffled(gang, size, layout)) {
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
  if (!is_shuffled(gang, unit_size, layout)) {
    store_lanes(gang, layout, fields, constant(kInt.with_lanes(gang.lanes), -1),
                [&](const Reg& lane) { return code.element_at(first, lane, layout.size); });
    return;
  }
  const std::vector<Reg> pieces = assemble(gang, layout, fields, unit_size, first);
  const auto bytes = static_cast<uint32_t>(gang.lanes * layout.size / pieces.size());
  const auto place_of = [&](size_t i) { return i == 0 ? first : code.advance(first, i * bytes); };
  const auto store = [&] {
    for (size_t i = 0; i < pieces.size(); i++) code.store(pieces[i], place_of(i));
  };
  if (!past_cache) return store();
  const uint32_t alignment = 1U << std::countr_zero(bytes | kCacheLine);
  const auto stream = [&] {
    for (size_t i = 0; i < pieces.size(); i++)
      code.store_past_cache(pieces[i], place_of(i), alignment);
  };
  code.branch(*past_cache, stream, store);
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
