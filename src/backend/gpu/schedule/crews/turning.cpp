#include "backend/gpu/schedule/crews/turning.h"

#include <algorithm>
#include <deque>

#include "backend/gpu/schedule/crews/proxy.h"
#include "support/numbers.h"

namespace freshet::backend::gpu::schedule::crews {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kWideSide = 64;
constexpr uint32_t kMaxTurnedWords = 8;
constexpr uint32_t kMaxWideCost = 80;
constexpr uint32_t kMaxTurnedCost = 600;

// The results of those turned gathers that any thread can make.
Values turned_values(const ir::Kernel& kernel, uint32_t axis) {
  const Survey survey(kernel, 0);
  Values turned;
  for (const Instr* gather : ir::turned_gathers(kernel, axis)) {
    if (survey.follows_from_position(gather->result())) turned.push_back(gather->result());
  }
  return turned;
}

// An instance that is given the results of its turned gathers.
class Recipient : public Instance {
 public:
  Recipient(ThreadFrame& frame, const Analysis& analysis, const InstanceSite& site,
            const Values& turned)
      : Instance(frame, analysis, site), turned_(turned) {}

  Values given;

 private:
  Values rewrite(const Instr& instr) override {
    Values results = Instance::rewrite(instr);
    if (instr.op != Op::Gather) return results;
    const auto found = std::ranges::find(turned_, instr.result());
    return found != turned_.end() ? Values{given[found - turned_.begin()]} : results;
  }

  const Values& turned_;
};

class Turner {
 public:
  explicit Turner(ThreadFrame& frame)
      : frame_(frame),
        analysis_(frame),
        axis_(frame.strategy().blocking),
        side_(frame.strategy().instances),
        turned_(turned_values(frame.source(), axis_)),
        words_(words_in(turned_)),
        array_(frame.shared_words(words_ * side_ * (side_ + 1))) {
    origin_ = frame.unravel(frame.group(Type::U32), [&](uint32_t axis) {
      if (axis != 0 && axis != axis_) return frame.space_size(axis);
      const auto number = [](uint32_t n) {
        return Quantity{Quantity::Kind::Constant, Type::U32, n};
      };
      const Quantity rounded =
          computed(Op::Add, Type::U32, {frame.space_size(axis), number(side_ - 1)});
      return computed(Op::Div, Type::U32, {rounded, number(side_)});
    });
    for (const uint32_t axis : {0U, axis_})
      origin_[axis] = frame.with(Op::Mul, origin_[axis], side_);
    const Value thread = frame.thread(Type::U32);
    for (uint32_t further = 0; further < side_; further += frame.group_size() / kWarpSize) {
      for (uint32_t later = 0; later < side_; later += kWarpSize) {
        spots_.push_back({frame.with(Op::Add, frame.with(Op::Rem, thread, kWarpSize), later),
                          frame.with(Op::Add, frame.with(Op::Div, thread, kWarpSize), further)});
      }
    }
  }

  void build() {
    std::vector<Values> fetched;
    for (const auto [lane, warp] : spots_) {
      fetched.push_back(
          to_words(frame_, Proxy(frame_, analysis_, site_at(warp, lane)).evaluate(turned_)));
    }
    for (size_t i = 0; i < spots_.size(); i++) {
      for (uint32_t word = 0; word < words_; word++) {
        frame_.array_store(array_, word_at(word, spots_[i].warp, spots_[i].lane), fetched[i][word]);
      }
    }
    frame_.emit({.op = Op::Barrier});

    // All of a thread's loads come before its stores.
    std::deque<Recipient> recipients;
    for (const auto [lane, warp] : spots_) {
      run(recipients.emplace_back(frame_, analysis_, site_at(lane, warp), turned_), lane, warp);
    }
    for (size_t i = 0; i < spots_.size(); i++)
      finish(recipients[i], spots_[i].lane, spots_[i].warp);
  }

 private:
  struct Spot {
    Value lane;
    Value warp;
  };

  Value last(uint32_t axis) {
    return frame_.with(Op::Sub, frame_.argument(frame_.space_size(axis)), 1);
  }

  // That of the nearest instance to this place in the tile.
  InstanceSite site_at(Value across, Value down) {
    Coordinates position = origin_;
    position[0] = frame_.apply(Op::Min, {frame_.add(origin_[0], across), last(0)});
    position[axis_] = frame_.apply(Op::Min, {frame_.add(origin_[axis_], down), last(axis_)});
    return frame_.site_at(position);
  }

  Value word_at(uint32_t word, Value across, Value down) {
    const Value index = frame_.add(frame_.with(Op::Mul, across, side_ + 1), down);
    return frame_.with(Op::Add, frame_.convert(Type::I32, index), word * side_ * (side_ + 1));
  }

  void run(Recipient& instance, Value across, Value down) {
    Values words;
    for (uint32_t word = 0; word < words_; word++) {
      words.push_back(frame_.array_load(array_, word_at(word, across, down)));
    }
    instance.given = from_words(frame_, words, ir::types_of(turned_));
    for (uint32_t param = 0; param < frame_.source().params.size(); param++) {
      if (!analysis_.updates.is_read(param)) continue;
      const Run element = frame_.run_at(param, site_at(across, down), 1);
      instance.reads[param] = load(frame_, element, analysis_.updates.fields_read(param)).front();
    }
    instance.copy_block(frame_.source().body);
  }

  void finish(const Recipient& instance, Value across, Value down) {
    const auto is_inside = [&](uint32_t axis, Value offset) {
      return frame_.apply(Op::Le, {frame_.add(origin_[axis], offset), last(axis)});
    };
    frame_.when(frame_.apply(Op::And, {is_inside(0, across), is_inside(axis_, down)}), [&] {
      for (uint32_t param = 0; param < frame_.source().params.size(); param++) {
        if (!analysis_.updates.is_written(param)) continue;
        store(frame_, frame_.run_at(param, site_at(across, down), 1), {&instance.writes[param], 1});
      }
    });
  }

  ThreadFrame& frame_;
  Analysis analysis_;
  uint32_t axis_;
  uint32_t side_;
  Values turned_;
  uint32_t words_;
  uint32_t array_;
  Coordinates origin_;
  std::vector<Spot> spots_;
};

}  // namespace

std::optional<Turn> turn_of(const ir::Kernel& kernel, const Limits& limits) {
  uint32_t cost = 0;
  bool has_loop = false;
  ir::Axes positions = 0;
  ir::walk(kernel, [&](const Instr& instr) {
    cost += info(instr.op).cost;
    has_loop |= instr.op == Op::Loop;
    if (instr.op == Op::Position) positions |= 1 << instr.field;
  });
  if (has_loop || cost > kMaxTurnedCost) return std::nullopt;
  for (uint32_t axis = 1; axis < ir::kMaxRank; axis++) {
    const uint32_t words = (positions >> axis & 1) != 0 ? words_in(turned_values(kernel, axis)) : 0;
    uint32_t side = words == 1 && cost <= kMaxWideCost ? kWideSide : kWarpSize;
    const bool fits = sizeof(uint32_t) * words * side * (side + 1) <= limits.shared_bytes;
    if (words > 0 && words <= kMaxTurnedWords && fits) return Turn{axis, side};
  }
  return std::nullopt;
}

ThreadKernel turned_threads(const ir::Kernel& kernel, const Variant& variant,
                            const Limits& limits) {
  ThreadFrame frame(kernel, variant, LaunchKind::Map, limits);
  Turner(frame).build();
  return frame.finish();
}

Geometry turned_geometry(const Step& step, const Variant& variant) {
  const Strategy strategy = Strategy::of(variant);
  Shape tiles = step.space;
  for (const uint32_t axis : {0U, uint32_t{strategy.blocking}}) {
    tiles.extents[axis] = divide_up(tiles.extents[axis], uint32_t{strategy.instances});
  }
  return {.groups = tiles.count()};
}

}  // namespace freshet::backend::gpu::schedule::crews
