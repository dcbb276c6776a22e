#include "backend/gpu/schedule/reuse/staging.h"

#include <algorithm>
#include <bit>

namespace freshet::backend::gpu::schedule::reuse {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kChunks = 2;
constexpr uint32_t kMinDepth = 4;
constexpr uint32_t kMaxFetchedWords = 20;  // that a thread holds in registers on their way
constexpr uint32_t kWideWords = kWidestAccess / sizeof(uint32_t);

// Neighbouring threads that fetch in the contiguous direction. Along the trips they fill a sector,
// and any more would meet in the banks. With runs, a second sector is worth that.
constexpr uint32_t kLanesAlongTrips = 8;
constexpr uint32_t kRunsAlongTrips = 4;
constexpr uint32_t kLanesAlongPlaces = 32;

uint32_t axis_of(const Panel& panel) { return panel.axes == 1 ? 0 : 1; }

// The padding puts successive trips in different banks.
uint32_t pitch_of(const Panel& panel, const Blocking& blocking) {
  const uint32_t breadth = breadth_of(panel, blocking);
  return breadth * panel.words + (breadth > 1 && panel.lies_along_trips ? kWideWords : 0);
}

void append_words(ir::Builder& builder, Values fields, Values& words) {
  std::erase(fields, Value{});
  for (const Value word : to_words(builder, fields)) words.push_back(word);
}

}  // namespace

uint32_t breadth_of(const Panel& panel, const Blocking& blocking) {
  return panel.axes != 0 ? blocking.tile(axis_of(panel)) : 1;
}

bool gains_from_staging(const Panel& panel, const Blocking& blocking) {
  if (panel.axes == 0) return true;
  return std::has_single_bit(breadth_of(panel, blocking)) &&
         (panel.lies_along_trips || blocking.lanes[1 - axis_of(panel)] > 1);
}

uint32_t staged_depth(std::span<const Panel> panels, const Blocking& blocking,
                      const Limits& limits) {
  for (uint32_t depth = blocking.depth; depth >= kMinDepth; depth /= 2) {
    uint32_t held = 0;
    uint32_t fetched = 0;
    for (const Panel& panel : panels) {
      if (!gains_from_staging(panel, blocking)) continue;
      held += depth * pitch_of(panel, blocking);
      fetched +=
          std::max(depth * breadth_of(panel, blocking) / blocking.group_size(), 1U) * panel.words;
    }
    if (fetched <= kMaxFetchedWords && sizeof(uint32_t) * kChunks * held <= limits.shared_bytes) {
      return held > 0 ? depth : 0;
    }
  }
  return 0;
}

Staging::Staging(Tile& tile, const UniformLoop& loop, const Cell& model, Value trips,
                 uint32_t depth)
    : tile_(tile),
      frame_(tile.frame),
      loop_(loop.counted),
      model_(model),
      last_trip_(frame_.with(Op::Sub, trips, 1)),
      depth_(depth) {
  uint32_t words = 0;
  for (const Panel& panel : loop.panels) {
    if (!gains_from_staging(panel, tile.blocking)) continue;
    shelves_.push_back({&panel, words, pitch_of(panel, tile.blocking), run_length(panel)});
    share_out(shelves_.back());
    words += kChunks * depth * shelves_.back().pitch;
  }
  array_ = frame_.shared_words(words);
}

uint32_t Staging::run_length(const Panel& panel) const {
  const uint32_t size = frame_.source().params[panel.gathers.front()->slot].layout.size;
  const bool may_be_whole = panel.is_dense && frame_.variant().rows_aligned;
  if (tile_.blocking.fetch != Fetch::InRuns || !may_be_whole || (size != 4 && size != 8)) return 1;
  const uint32_t length = kWidestAccess / size;
  const uint32_t breadth = breadth_of(panel, tile_.blocking);
  const bool fills_group = depth_ * breadth >= length * tile_.blocking.group_size();
  return fills_group && (panel.lies_along_trips ? depth_ : breadth) >= length ? length : 1;
}

// Where a chunk has fewer elements than the group has threads, several fetch the same.
void Staging::share_out(Shelf& shelf) {
  const Panel& panel = *shelf.panel;
  const bool by_trips = panel.lies_along_trips;
  const uint32_t breadth = breadth_of(panel, tile_.blocking);
  const uint32_t threads = tile_.blocking.group_size();
  const uint32_t near_size = (by_trips ? depth_ : breadth) / shelf.run;
  const uint32_t far_size = by_trips ? breadth : depth_;
  const uint32_t along_trips = shelf.run > 1 ? kRunsAlongTrips : kLanesAlongTrips;
  const uint32_t preferred = by_trips ? along_trips : kLanesAlongPlaces;
  const uint32_t near_lanes = std::min(near_size, std::max(preferred, threads / far_size));
  const uint32_t far_lanes = std::min(far_size, threads / near_lanes);

  const Value thread = frame_.thread(Type::U32);
  const auto lane = [&](uint32_t stride, uint32_t lanes, bool is_trip) {
    const Value value = frame_.with(Op::Rem, frame_.with(Op::Div, thread, stride), lanes);
    return frame_.convert(is_trip ? Type::U32 : Type::I32, value);
  };
  const Value near_lane = frame_.with(Op::Mul, lane(1, near_lanes, by_trips), shelf.run);
  const Value far_lane = lane(near_lanes, far_lanes, !by_trips);
  shelf.lane = {by_trips ? near_lane : far_lane, by_trips ? far_lane : near_lane};
  for (uint32_t far = 0; far < far_size; far += far_lanes) {
    for (uint32_t run = 0; run < near_size; run += near_lanes) {
      for (uint32_t near = run * shelf.run; near < (run + 1) * shelf.run; near++)
        shelf.steps.push_back({by_trips ? near : far, by_trips ? far : near});
    }
  }
}

Value Staging::row_of(Value trip) { return frame_.with(Op::Rem, trip, kChunks * depth_); }

Value Staging::word_at(const Shelf& shelf, Value row, Value place) {
  const Value before = frame_.convert(Type::I32, frame_.with(Op::Mul, row, shelf.pitch));
  const Value within = frame_.with(Op::Mul, place, shelf.panel->words);
  return frame_.with(Op::Add, frame_.add(before, within), shelf.start);
}

Probe Staging::probe_at(const Shelf& shelf, Value chunk, Spot<uint32_t> step) {
  Numbering& numbering = tile_.numbering;
  const Value first = numbering.make({.op = Op::Add, .args = {chunk, shelf.lane.trip}}, Type::U32);
  const Value trip = numbering.make(
      {.op = Op::Min, .args = {numbering.plus(first, step.trip), last_trip_}}, Type::U32);
  // The element depends on one coordinate at most.
  const Value place = numbering.plus(shelf.lane.place, step.place);
  return {tile_, loop_, model_, tile_.position_at(place, place), trip};
}

Values Staging::fetch_singly(const Shelf& shelf, Value chunk) {
  Values words;
  for (const Spot<uint32_t> step : shelf.steps)
    append_words(frame_, probe_at(shelf, chunk, step).element(*shelf.panel->gathers.front()),
                 words);
  return words;
}

// A run is loaded whole if it is aligned and needs no clamp. Those past the last trip go unused.
Values Staging::fetch_in_runs(const Shelf& shelf, Value chunk) {
  const Instr& gather = *shelf.panel->gathers.front();
  const uint32_t operand = frame_.source().params[gather.slot].binding;
  const Value width = frame_.argument({Quantity::Kind::Extent, Type::U32, operand, 0});
  const Value whole_width = frame_.with(Op::And, width, ~(shelf.run - 1));
  std::vector<Run> runs;
  Value all_starts = frame_.integer(Type::U32, 0);
  Value last_start = all_starts;
  for (size_t i = 0; i < shelf.steps.size(); i += shelf.run) {
    Probe probe = probe_at(shelf, chunk, shelf.steps[i]);
    runs.push_back(probe.place_of(gather));
    runs.back().length = shelf.run;
    runs.back().aligned = true;
    const Value x = frame_.convert(Type::U32, probe.evaluate(gather.args[0]));
    all_starts = frame_.apply(Op::Or, {all_starts, x});
    last_start = frame_.apply(Op::Max, {last_start, x});
  }
  const Value skew = frame_.with(Op::And, all_starts, shelf.run - 1);
  const Value are_whole =
      frame_.apply(Op::And, {frame_.with(Op::Eq, skew, 0), frame_.less(last_start, whole_width)});
  const auto load_runs = [&] {
    Values words;
    for (const Run& run : runs) {
      for (const Values& element : load(frame_, run, tile_.sharing.fields_gathered(gather.slot)))
        append_words(frame_, element, words);
    }
    return words;
  };
  return frame_.branch(are_whole, load_runs, [&] {
    return tile_.numbering.nested([&] { return fetch_singly(shelf, chunk); });
  });
}

Values Staging::fetch(Value chunk) {
  Values words;
  for (const Shelf& shelf : shelves_) {
    const Values share = shelf.run > 1 ? fetch_in_runs(shelf, chunk) : fetch_singly(shelf, chunk);
    words.insert(words.end(), share.begin(), share.end());
  }
  return words;
}

void Staging::publish(Value chunk, const Values& words) {
  auto word = words.begin();
  for (const Shelf& shelf : shelves_) {
    const Value base = word_at(shelf, frame_.add(row_of(chunk), shelf.lane.trip), shelf.lane.place);
    for (const auto [later, further] : shelf.steps) {
      const uint32_t lead = later * shelf.pitch + further * shelf.panel->words;
      for (uint32_t i = 0; i < shelf.panel->words; i++) {
        frame_.array_store(array_, frame_.with(Op::Add, base, lead + i), *word++);
      }
    }
  }
  frame_.emit({.op = Op::Barrier});
}

bool Staging::serve(const Instr& instr, std::span<Cell* const> cells, Value row, uint32_t later) {
  const auto shelf = std::ranges::find_if(shelves_, [&](const Shelf& each) {
    return std::ranges::count(each.panel->gathers, &instr) > 0;
  });
  if (shelf == shelves_.end()) return false;
  const Panel& panel = *shelf->panel;
  const uint32_t axis = axis_of(panel);
  const Value place = panel.axes != 0 ? tile_.start[axis] : frame_.integer(Type::I32, 0);
  const Value base = word_at(*shelf, row, place);

  uint32_t lead = later * shelf->pitch;
  const std::vector<ir::Field>& fields = frame_.source().params[instr.slot].layout.fields;
  for (uint32_t field = 0; field < instr.field; field++) {
    if (tile_.sharing.fields_gathered(instr.slot)[field]) lead += words_of(fields[field].type);
  }
  const Type type = instr.result().type;
  std::map<uint32_t, Value> by_offset;
  for (Cell* cell : cells) {
    const uint32_t offset = panel.axes != 0 ? cell->offset()[axis] : 0;
    Value& value = by_offset[offset];
    if (!value) {
      Values words;
      for (uint32_t i = 0; i < words_of(type); i++) {
        const Value index = frame_.with(Op::Add, base, lead + offset * panel.words + i);
        words.push_back(frame_.array_load(array_, index));
      }
      value = from_words(frame_, words, {&type, 1}).front();
    }
    cell->set(instr.result(), value);
  }
  return true;
}

}  // namespace freshet::backend::gpu::schedule::reuse
