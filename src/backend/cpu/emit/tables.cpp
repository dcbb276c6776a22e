#include "backend/cpu/emit/tables.h"

#include <algorithm>

namespace freshet::backend::cpu {
namespace {

// Elements up to this size are moved whole, even if only some of their fields are wanted.
constexpr uint32_t kMaxWholeElement = 64;
constexpr int64_t kHalfOfIndices = int64_t{1} << 31;
constexpr uint32_t kMaxShortStep = 4;

// Every so many numbers from `first` on. The second half ends at the last, to read nothing beyond.
Reg load_spaced(const Gang& gang, Form number, const Reg& first, uint32_t step) {
  Assembler& code = gang.code;
  const uint32_t half = gang.lanes / 2;
  const Form halves = number.with_lanes(half * step);
  const Reg second = code.advance(first, uint64_t{half * step - step + 1} * number.bits / 8);
  return code.shuffle(code.load(halves, first), code.load(halves, second), gang.lanes,
                      [&](uint32_t lane) { return lane * step + (lane < half ? 0 : step - 1); });
}

}  // namespace

Reg load_lanes(const Gang& gang, Form element, const Reg& base, const Reg& index, uint32_t scale,
               bool may_be_long) {
  Assembler& code = gang.code;
  if (gang.machine.instructions.has_fast_gather && element.bits >= 32) {
    if (!may_be_long) return code.gather(element, code.element_at(base, index, scale));
    // The instruction takes its indices as signed, so they count from the middle of their range.
    const Reg middle = code.element_at(base, long_constant(kHalfOfIndices), scale);
    return code.gather(element, code.element_at(middle, code.op("xor", index, INT32_MIN), scale));
  }
  return code.vector_of(element.with_lanes(gang.lanes), [&](uint32_t lane) {
    const Reg own = code.resize(code.extract(index, lane), kLong, false);
    return code.load(element, code.element_at(base, own, scale));
  });
}

Reg nameable(const Gang& gang, const Reg& extent, ir::Type index) {
  if (!ir::is_signed(index)) return extent;
  return gang.code.intrinsic("umin", {extent, int_constant(INT32_MIN)});
}

TableView table_view(const TileReader& tile, const ir::Param& param) {
  TableView table{param.layout, tile.first(param)};
  for (uint32_t axis = 0; axis < param.rank; axis++) {
    table.extents.push_back(tile.extent(param, axis));
    table.pitches.push_back(tile.pitch(param, axis));
  }
  return table;
}

Selection::Selection(const Gang& gang, TableView table, const ir::Values& indices,
                     std::span<const Lanes> values)
    : gang_(gang), table_(std::move(table)), base_(table_.first) {
  Assembler& code = gang.code;
  // The slowest axis is the likeliest to stay the same through a loop, so it is added first.
  for (uint32_t axis = indices.size(); axis-- > 0;) {
    const Index index{axis, indices[axis].type, values[axis]};
    if (index.lanes.value.is_vector()) {
      varying_.push_back(index);
    } else {
      const Reg steps = code.resize(clamped(index), kLong, false);
      base_ = code.advance(base_, code.op("mul", steps, table_.pitches[axis]));
    }
  }
}

Reg Selection::clamped(const Index& index) const {
  Assembler& code = gang_.code;
  const std::optional<Ramp>& ramp = index.lanes.ramp;
  // Rebuilding a ramp here, frozen so that LLVM does not share it, keeps its vector off the paths
  // that need only its first lane.
  Reg value =
      ramp && !ramp->length ? gang_.ramp(code.op("freeze", ramp->first)) : index.lanes.value;
  const Reg last = code.op("sub", table_.extents[index.axis], 1);
  const auto clamp = [&] {
    Reg low = value;
    // Bounds do not hold in inactive lanes, which load too.
    if (ir::is_signed(index.type) && (index.lanes.may_be_negative || value.is_vector())) {
      low = code.intrinsic("smax", {value, constant(value.form, 0)});
    }
    return code.intrinsic("umin", {low, code.resize(last, value.form, false)});
  };
  // A branch that is always taken costs a loop less than a clamp at both ends, and gives a lone
  // instance more loads in flight.
  const bool is_costly = index.lanes.follows_loop && index.lanes.may_be_negative;
  if (value.form != kInt || (gang_.lanes > 1 && !is_costly))
    return code.resize(clamp(), kInt, false);
  const Variable inside = code.variable(value);
  code.branch(
      code.compare("ult", value, nameable(gang_, table_.extents[index.axis], index.type)), [] {},
      [&] { code.set(inside, clamp()); }, Odds::Likely);
  return code.get(inside);
}

Selection::Spread Selection::spread() const {
  Assembler& code = gang_.code;
  if (varying_.size() == 1 && varying_[0].axis == 0) {
    return {clamped(varying_[0]), table_.layout.size};
  }
  Reg bytes = constant(kLong.with_lanes(gang_.lanes), 0);
  for (const Index& index : varying_) {
    const Reg steps = code.resize(clamped(index), kLong, false);
    bytes = code.op("add", bytes, code.op("mul", steps, table_.pitches[index.axis]));
  }
  return {bytes, 1};
}

std::optional<Reg> Selection::sole_element() const {
  return varying_.empty() ? std::optional(base_) : std::nullopt;
}

std::function<Reg(const Reg&)> Selection::places() const {
  const Spread where = spread();
  return [this, indices = gang_.spill(where.index), scale = where.scale](const Reg& lane) {
    const Reg index = gang_.code.resize(gang_.lane_of(indices, lane), kLong, false);
    return gang_.code.element_at(base_, index, scale);
  };
}

bool Selection::may_be_consecutive() const {
  return varying_.size() == 1 && varying_[0].axis == 0 &&
         (varying_[0].lanes.ramp || varying_[0].lanes.stride.is_unit());
}

std::pair<Reg, Reg> Selection::consecutive() const {
  Assembler& code = gang_.code;
  const auto place_of = [&](const Reg& index) {
    return code.element_at(base_, code.resize(index, kLong, false), table_.layout.size);
  };
  if (const std::optional<Ramp>& ramp = varying_[0].lanes.ramp) {
    const Reg extent = nameable(gang_, table_.extents[0], varying_[0].type);
    const Reg starts = code.intrinsic("usub.sat", {extent, int_constant(gang_.lanes - 1)});
    Reg fits = code.compare("ult", ramp->first, starts);
    if (ramp->length)
      fits = code.op("and", fits, code.compare("ne", *ramp->length, int_constant(0)));
    return {fits, place_of(ramp->first)};
  }
  const Reg index = clamped(varying_[0]);
  const Reg first = code.extract(index, 0);
  const Reg counts_up = gang_.all(gang_.boolean(code.compare("eq", index, gang_.ramp(first))));
  return {counts_up, place_of(first)};
}

// Where the elements lie one after another: in the table itself, or else in a copy.
Reg Selection::lined_up() const {
  Assembler& code = gang_.code;
  const uint32_t size = table_.layout.size;
  Reg copy = code.stack_memory(uint64_t{gang_.lanes} * size);
  const auto fill_copy = [&] {
    const auto place_of = places();
    const Form element = size <= sizeof(uint64_t) ? integer_form(8 * size) : kByte.with_lanes(size);
    gang_.for_each_lane([&](const Reg& lane) {
      const Reg bytes = code.load(element, place_of(lane));
      code.store(bytes, code.element_at(copy, lane, size));
    });
  };
  if (!may_be_consecutive()) {
    fill_copy();
    return copy;
  }
  const auto [is_consecutive, first] = consecutive();
  const Variable place = code.variable(first);
  code.branch(
      is_consecutive, [] {},
      [&] {
        fill_copy();
        code.set(place, copy);
      },
      Odds::Likely);
  return code.get(place);
}

void Selection::find() {
  const ir::Layout& layout = table_.layout;
  if (varying_.empty() || layout.size > kMaxWholeElement) return;
  if (may_be_consecutive() || layout.fields.size() > 2) lined_up_ = lined_up();
}

void Selection::find_at(const Reg& first_index) {
  lined_up_ = gang_.code.element_at(base_, first_index, table_.layout.size);
}

Reg Selection::load(uint32_t field) const {
  Assembler& code = gang_.code;
  const auto [type, offset] = table_.layout.fields[field];
  if (varying_.empty()) return code.load(form_of(type), code.advance(base_, offset));
  if (lined_up_) return load_field(gang_, table_.layout, field, *lined_up_);
  const Spread where = spread();
  const bool may_be_long = where.index.form.bits == 32 && varying_[0].type != ir::Type::I32;
  const auto singly = [&] {
    return load_lanes(gang_, form_of(type), code.advance(base_, offset), where.index, where.scale,
                      may_be_long);
  };
  const uint32_t step = short_step();
  if (step == 0) return singly();
  const Reg first = code.extract(where.index, 0);
  const Reg evenly =
      code.op("add", gang_.widen(first), code.op("mul", gang_.ramp(int_constant(0)), step));
  const Variable loaded = code.variable(constant(form_of(type).with_lanes(gang_.lanes), 0));
  code.branch(
      gang_.all(gang_.boolean(code.compare("eq", where.index, evenly))),
      [&] {
        const Reg start = code.element_at(base_, code.resize(first, kLong, false), where.scale);
        code.set(loaded, load_spaced(gang_, form_of(type), start, step));
      },
      [&] { code.set(loaded, singly()); }, Odds::Likely);
  return code.get(loaded);
}

uint32_t Selection::short_step() const {
  const ir::Layout& layout = table_.layout;
  const ir::Stride stride = varying_[0].lanes.stride;
  const bool suits = varying_.size() == 1 && varying_[0].axis == 0 && gang_.lanes > 2 &&
                     layout.size == ir::size_of(layout.fields[0].type) &&
                     stride.kind == ir::Stride::Kind::Even && stride.step >= 2 &&
                     stride.step <= kMaxShortStep;
  return suits ? static_cast<uint32_t>(stride.step) : 0;
}

void Selection::store(const Fields& fields, const Reg& mask) const {
  Assembler& code = gang_.code;
  const auto varies = [](const std::optional<Reg>& field) { return field && field->is_vector(); };
  if (varying_.empty() && std::ranges::none_of(fields, varies)) {
    return code.when(gang_.any(mask), [&] {
      for (size_t i = 0; i < fields.size(); i++) {
        if (fields[i]) code.store(*fields[i], code.advance(base_, table_.layout.fields[i].offset));
      }
    });
  }
  const auto store_singly = [&] { store_lanes(gang_, table_.layout, fields, mask, places()); };
  // Other instances may be writing the fields that this one leaves alone.
  if (!may_be_consecutive() || !is_complete(fields)) return store_singly();
  const std::pair<Reg, Reg> run = consecutive();
  code.branch(
      code.op("and", run.first, gang_.all(mask)),
      [&] { store_fields(gang_, table_.layout, fields, run.second); }, store_singly);
}

}  // namespace freshet::backend::cpu
