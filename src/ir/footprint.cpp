#include "ir/footprint.h"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ir/evaluate.h"
#include "ir/rewriter.h"
#include "ir/simplify.h"

namespace freshet::ir {
namespace {

constexpr size_t kMaxSites = 512;
// Tiles reach past the edge, and their positions must fit an I32 there too.
constexpr uint32_t kMaxExtent = (1U << 31) - (1U << 20);
constexpr size_t kMaxIndexSize = 256;  // values
constexpr int kMaxProbes = 400;        // ranges tried for one index

// The positions from `first` to `last` read from `index` on, at this slope, before clamping.
struct Stretch {
  int64_t first;
  int64_t last;
  int64_t index;
  int64_t slope;
};

bool turns_back(Border border) { return border == Border::Mirror || border == Border::Reflect; }

// The index that stands for one before the first, at a border that turns back.
int64_t turned(int64_t index, Border border) {
  return border == Border::Mirror ? -index : -index - 1;
}

int64_t brought_inside(int64_t index, int64_t extent, Border border) {
  const int64_t last = extent - 1;
  if (border == Border::Clamp) return std::clamp<int64_t>(index, 0, last);
  if (border == Border::Wrap) return (index % extent + extent) % extent;
  if (index < 0) return turned(index, border);
  return index > last ? last - turned(last - index, border) : index;
}

bool matches(const Stretch& stretch, int64_t extent, int step, Border border) {
  if (turns_back(border) && std::abs(step) >= extent) return false;  // it would turn twice
  const auto agrees_at = [&](int64_t position) {
    if (position < stretch.first || position > stretch.last) return true;
    const int64_t index = stretch.index + stretch.slope * (position - stretch.first);
    return brought_inside(index, extent, Border::Clamp) ==
           brought_inside(position + step, extent, border);
  };
  // The wanted index is straight but near the edges, and rises through the middle. A clamped line
  // that agrees on two neighbours there is that same line.
  for (int64_t near = 0; near <= Footprints::kMaxStep + 2; near++) {
    if (!agrees_at(near) || !agrees_at(extent - 1 - near) || !agrees_at(stretch.first + near) ||
        !agrees_at(stretch.last - near)) {
      return false;
    }
  }
  return true;
}

// Finds the shortest step that, with one of these borders, explains every stretch.
bool fit_step(const std::vector<Stretch>& stretches, int64_t extent,
              std::initializer_list<Border> borders, uint32_t axis, Look& look) {
  for (int distance = 0; distance <= Footprints::kMaxStep; distance++) {
    for (const int step : {-distance, distance}) {
      for (const Border border : borders) {
        const auto fits = [&](const Stretch& part) { return matches(part, extent, step, border); };
        if (!std::ranges::all_of(stretches, fits)) continue;
        look.steps[axis] = static_cast<int8_t>(step);
        look.borders[axis] = border;
        return true;
      }
    }
  }
  return false;
}

class StencilMaker : public Rewriter {
 public:
  using Rewriter::Rewriter;

  // Ahead of all other code, since Neighbours cannot be conditional.
  void hoist(const Instr& gather, Look look) {
    seen_[&gather] = seen_by(builder().read(gather.slot, gather.field), look);
  }

 protected:
  Values rewrite(const Instr& instr) override {
    if (const auto found = seen_.find(&instr); found != seen_.end()) return {found->second};
    if (instr.op == Op::Extent && builder().kernel().params[instr.slot].role == Role::Input) {
      return {builder().space_extent(instr.field)};
    }
    return copy(instr, instr.slot);
  }

 private:
  Value seen_by(Value value, Look look) {
    Offset offset{.steps = look.steps};
    for (uint32_t axis = kMaxRank; axis-- > 0;) {
      if (turns_back(look.borders[axis])) return turning_back(value, look, axis);
      offset.wraps[axis] = look.steps[axis] != 0 && look.borders[axis] == Border::Wrap;
    }
    if (offset.bits() == 0) return value;
    return builder().emit({.op = Op::Neighbour, .bits = offset.bits(), .args = {value}},
                          value.type);
  }

  // Each position too near the edge takes a step of its own. None of the chosen steps then leaves
  // the space, so they may as well wrap, which needs no further Selects.
  Value turning_back(Value value, Look look, uint32_t axis) {
    Builder& b = builder();
    const int8_t step = look.steps[axis];
    const Border border = std::exchange(look.borders[axis], Border::Wrap);
    Value result = seen_by(value, look);
    for (int distance = 0; distance < std::abs(step); distance++) {
      const int64_t inwards = turned(distance - std::abs(step), border) - distance;
      look.steps[axis] = static_cast<int8_t>(step < 0 ? inwards : -inwards);
      const Value place = step < 0
                              ? b.integer(Type::I32, distance)
                              : b.sub(b.space_extent(axis), b.integer(Type::I32, distance + 1));
      const Value is_there = b.apply(Op::Eq, {b.position(axis), place});
      result = b.select(is_there, seen_by(value, look), result);
    }
    return result;
  }

  std::unordered_map<const Instr*, Value> seen_;
};

}  // namespace

Footprints::Footprints(const Kernel& kernel) : kernel_(kernel), definitions_(definitions(kernel)) {
  if (kernel.reduction) return;
  std::vector<Guard> guards;
  find_sites(kernel.body, guards);
  if (sites_.size() > kMaxSites) return;
  uint64_t refused = 0;
  for (const Site& site : sites_) {
    const Values& indices = site.gather->args;
    candidates_ |= operand_bit(site);
    for (uint32_t axis = 0; axis < indices.size(); axis++) {
      const std::optional<Sources> sources = sources_of(indices[axis]);
      if (!sources || (sources->axes & ~(1U << axis)) != 0) refused |= operand_bit(site);
    }
  }
  candidates_ &= ~refused;
  for (const Site& site : sites_) {
    if ((candidates_ & operand_bit(site)) == 0) continue;
    for (Value index : site.gather->args) deciding_scalars_.merge(sources_of(index)->scalars);
    for (const Guard& guard : site.guards) {
      deciding_scalars_.merge(sources_of(guard.condition)->scalars);
    }
  }
}

uint64_t Footprints::operand_bit(const Site& site) const {
  const uint32_t operand = kernel_.params[site.gather->slot].binding;
  return operand < 64 ? uint64_t{1} << operand : 0;
}

// A guard matters if it confines a gather along one axis, as in `x == 0 ? a[n - 1] : a[x - 1]`.
void Footprints::find_sites(const Block& block, std::vector<Guard>& guards) {
  for (const Instr& instr : block.instrs) {
    if (instr.op == Op::Gather) sites_.push_back({&instr, guards});
    if (instr.op == Op::Loop) find_sites(instr.blocks[0], guards);
    if (instr.op != Op::If) continue;
    const std::optional<Sources> sources = sources_of(instr.args[0]);
    const bool matters = sources && std::has_single_bit(sources->axes);
    for (const bool holds : {true, false}) {
      if (matters) guards.push_back({instr.args[0], holds, sources->axes});
      find_sites(instr.blocks[holds ? 0 : 1], guards);
      if (matters) guards.pop_back();
    }
  }
}

std::optional<Footprints::Sources> Footprints::sources_of(Value value) const {
  Sources sources;
  std::unordered_set<uint32_t> seen;
  for (Values pending = {value}; !pending.empty();) {
    const Value next = pending.back();
    pending.pop_back();
    if (!seen.insert(next.id).second) continue;
    const Instr* instr = definitions_[next.id];
    if (instr == nullptr || seen.size() > kMaxIndexSize) return std::nullopt;
    if (instr->op == Op::Position) {
      sources.axes |= 1U << instr->field;
    } else if (instr->op == Op::Scalar) {
      sources.scalars.insert(instr->slot);
    } else if (instr->op == Op::If) {
      const size_t index = std::ranges::find(instr->results, next) - instr->results.begin();
      for (const Block& arm : instr->blocks) pending.push_back(arm.yields[index]);
    } else if (info(instr->op).effect != Effect::None && instr->op != Op::SpaceExtent &&
               instr->op != Op::Extent) {
      return std::nullopt;
    }
    pending.insert(pending.end(), instr->args.begin(), instr->args.end());
  }
  return sources;
}

Footprints::Offsets Footprints::offsets(const CallFacts& call) const {
  const bool is_too_long = std::ranges::max(call.extents) > kMaxExtent;
  uint64_t near =
      is_too_long || call.extents[kMaxStencilRank] > 1 ? 0 : candidates_ & call.congruent;
  Offsets offsets;
  for (const Site& site : sites_) {
    Look look;
    for (uint32_t axis = 0; axis < kMaxStencilRank && (near & operand_bit(site)) != 0; axis++) {
      if (call.extents[axis] > 1 && !fit_axis(site, call, axis, look)) near &= ~operand_bit(site);
    }
    offsets.push_back(look.bits());
  }
  for (size_t i = 0; i < sites_.size(); i++) {
    if ((near & operand_bit(sites_[i])) == 0) offsets[i] = kFar;
  }
  return offsets;
}

bool Footprints::fit_axis(const Site& site, const CallFacts& call, uint32_t axis,
                          Look& look) const {
  if (axis >= site.gather->args.size()) return false;
  const Value index = site.gather->args[axis];
  std::vector<Stretch> stretches;
  std::vector<std::pair<uint32_t, uint32_t>> ranges = {{0, call.extents[axis] - 1}};
  for (int probes = 0; !ranges.empty(); probes++) {
    const auto [first, last] = ranges.back();
    ranges.pop_back();
    LineEvaluator evaluator(kernel_, definitions_, call, axis, first, last);
    bool is_skipped = false;
    bool is_settled = true;
    for (const Guard& guard : site.guards) {
      if (guard.axes != 1U << axis) continue;
      const std::optional<Line> condition = evaluator.line_of(guard.condition);
      is_skipped |= condition && (condition->first != 0) != guard.holds;
      // A guard that keeps changing, like a checkerboard's, is taken to hold.
      is_settled &= condition || probes > kMaxProbes / 2 || first == last;
    }
    if (is_skipped) continue;
    if (const std::optional<Line> line = evaluator.line_of(index); line && is_settled) {
      stretches.push_back({first, last, as_integer(index.type, line->first), line->slope});
      continue;
    }
    if (first == last || probes > kMaxProbes) return false;
    const uint32_t middle = first + (last - first) / 2;
    ranges.emplace_back(middle + 1, last);
    ranges.emplace_back(first, middle);
  }
  // Borders that turn back cost Selects, so they come last.
  return fit_step(stretches, call.extents[axis], {Border::Clamp, Border::Wrap}, axis, look) ||
         fit_step(stretches, call.extents[axis], {Border::Mirror, Border::Reflect}, axis, look);
}

Kernel Footprints::as_stencil(const Offsets& offsets) const {
  Kernel stencil = without_code(kernel_);
  Builder builder(stencil);
  StencilMaker maker(kernel_, builder);
  for (size_t i = 0; i < sites_.size(); i++) {
    if (offsets[i] == kFar) continue;
    Param& param = stencil.params[sites_[i].gather->slot];
    param.role = Role::Input;
    param.rank = 0;
    maker.hoist(*sites_[i].gather, Look::of(offsets[i]));
  }
  maker.copy_block(kernel_.body);
  return simplify(stencil);
}

}  // namespace freshet::ir
