#include "backend/cpu/emit/stretches.h"

#include <algorithm>

#include "ir/analysis/affine.h"

namespace freshet::backend::cpu {
namespace {

// The copy holds the first piece of every lane's stretch, then the second, and so on.
constexpr uint32_t kPieceBytes = 16;
constexpr uint32_t kMaxStretch = 16;
constexpr uint32_t kLeastStretch = 4;
constexpr uint32_t kBytesAhead =
    2 * kCacheLine;  // along the row, where loops and transposes go next

bool lanes_lie_apart(const ir::Instr& gather, const ir::Strides& strides) {
  const ir::Stride across = strides[gather.args[0]];
  return across.kind > ir::Stride::Kind::Rough || std::abs(across.step) >= kLeastStretch ||
         std::ranges::any_of(std::span(gather.args).subspan(1),
                             [&](ir::Value index) { return !strides[index].is_zero(); });
}

}  // namespace

uint32_t longest_stretch(uint32_t element_size) {
  return kPieceBytes % element_size == 0 ? std::min(kMaxStretch, kCacheLine / element_size) : 1;
}

Stretches::Stretches(const Gang& gang, const TileReader& tile, const ir::Kernel& kernel,
                     const ir::Strides& strides)
    : gang_(gang), tile_(tile), kernel_(kernel) {
  if (gang.lanes == 1) return;
  std::optional<ir::AffineForms> forms;
  const std::function<void(const ir::Block&)> search = [&](const ir::Block& block) {
    std::map<std::vector<uint64_t>, Row> rows;
    for (const ir::Instr& instr : block.instrs) {
      for (const ir::Block& inner : instr.blocks) search(inner);
      if (instr.op != ir::Op::Gather || size_of(instr.args[0].type) != 4 ||
          !lanes_lie_apart(instr, strides)) {
        continue;
      }
      if (!forms) forms.emplace(kernel);
      std::vector<uint64_t> key = {instr.slot, static_cast<uint64_t>(instr.args[0].type)};
      for (size_t axis = 0; axis < instr.args.size(); axis++) {
        const ir::Affine form = (*forms)[instr.args[axis]];
        const std::vector<uint64_t> terms = form.key();
        key.insert(key.end(), terms.begin(), terms.end());
        key.insert(key.end(), {terms.size(), axis == 0 ? 0 : form.constant});
      }
      rows[key].emplace(static_cast<int32_t>((*forms)[instr.args[0]].constant), &instr);
    }
    for (const auto& [key, row] : rows) cut(row);
  };
  search(kernel.body);
}

// Into unbroken runs of whole pieces.
void Stretches::cut(const Row& row) {
  const uint32_t size = kernel_.params[row.begin()->second->slot].layout.size;
  const uint32_t longest = longest_stretch(size);
  for (auto next = row.begin(); longest > 1 && next != row.end();) {
    const int32_t lowest = next->first;
    if (lowest > INT32_MAX - int32_t{kMaxStretch}) return;
    uint32_t length = 1;
    while (length < longest && row.contains(lowest + static_cast<int32_t>(length))) length++;
    length -= length % (kPieceBytes / size);
    if (length < kLeastStretch) {
      next = row.upper_bound(lowest);
      continue;
    }
    Stretch stretch{.first = next->second, .length = length, .copy = {}};
    for (; next != row.end() && next->first < lowest + static_cast<int32_t>(length); ++next) {
      stretch.first = std::min(stretch.first, next->second);
      members_[next->second] = {stretches_.size(), static_cast<uint32_t>(next->first - lowest)};
    }
    stretches_.push_back(stretch);
  }
}

void Stretches::fetch(Stretch& stretch, std::vector<Lanes> indices) {
  Assembler& code = gang_.code;
  const ir::Instr& gather = *stretch.first;
  const TableView table = table_view(tile_, kernel_.params[gather.slot]);
  const uint32_t size = table.layout.size;
  const ir::Type type = gather.args[0].type;
  const Gang::Spilled starts =
      gang_.spill(code.op("sub", indices[0].value, members_.at(&gather).offset));
  indices[0] = {{int_constant(0)}};
  const Selection rows(gang_, table, gather.args, indices);
  const std::optional<Reg> sole_row = rows.sole_element();
  const auto row_of = sole_row ? [&](const Reg&) { return *sole_row; } : rows.places();
  const auto element = [&](const Reg& lane, const Reg& index) {
    return code.element_at(row_of(lane), code.resize(index, kLong, false), size);
  };

  stretch.copy = code.stack_memory(uint64_t{gang_.lanes} * stretch.length * size);
  const Reg whole_starts = code.intrinsic(
      "usub.sat", {nameable(gang_, table.extents[0], type), int_constant(stretch.length - 1)});
  gang_.for_each_lane([&](const Reg& lane) {
    const Reg start = gang_.lane_of(starts, lane);
    const Reg own = code.element_at(stretch.copy, lane, kPieceBytes);
    const auto copy_whole = [&] {
      const Reg from = element(lane, start);
      code.prefetch(code.advance(from, kBytesAhead));
      for (uint64_t byte = 0; byte < uint64_t{stretch.length} * size; byte += kPieceBytes) {
        code.store(code.load(kInt.with_lanes(kPieceBytes / 4), code.advance(from, byte)),
                   code.advance(own, byte * gang_.lanes));
      }
    };
    const auto copy_clamped = [&] {
      code.repeat(long_constant(0), long_constant(stretch.length), 1, [&](const Reg& offset) {
        Reg index = code.op("add", start, code.resize(offset, kInt, false));
        if (is_signed(type)) index = code.intrinsic("smax", {index, int_constant(0)});
        index = code.intrinsic("umin", {index, code.op("sub", table.extents[0], 1)});
        const Reg byte = code.op("mul", offset, size);
        const Reg within = code.op("urem", byte, kPieceBytes);
        const Reg piece = code.op("mul", code.op("sub", byte, within), gang_.lanes);
        code.store(code.load(kByte.with_lanes(size), element(lane, index)),
                   code.advance(own, code.op("add", piece, within)));
      });
    };
    code.branch(code.compare("ult", start, whole_starts), copy_whole, copy_clamped, Odds::Likely);
  });
}

Reg Stretches::load(const ir::Instr& gather, std::vector<Lanes> indices) {
  const auto [number, offset] = members_.at(&gather);
  Stretch& stretch = stretches_[number];
  if (stretch.first == &gather) fetch(stretch, std::move(indices));
  const ir::Layout& layout = kernel_.params[gather.slot].layout;
  const uint32_t byte = offset * layout.size;
  ir::Field field = layout.fields[gather.field];
  field.offset += byte % kPieceBytes;
  ir::Layout piece;
  piece.size = kPieceBytes;
  piece.fields = {field};
  const uint64_t pieces_before = byte / kPieceBytes;
  return load_field(gang_, piece, 0,
                    gang_.code.advance(stretch.copy, pieces_before * kPieceBytes * gang_.lanes));
}

}  // namespace freshet::backend::cpu
