// The exchanges around a superstep.
#include "split/emitter.h"

namespace freshet::split {
namespace {

using graph::kNone;
using graph::Use;

constexpr int64_t kStripShare = 8;  // of a part, at most

bool is_far(const Operand& operand) {
  return operand.route == Route::Fetched || operand.route == Route::Gathered;
}

}  // namespace

// `packed` is an exchange that has the superstep's sends already.
void Emitter::open_superstep(const Superstep& superstep, std::optional<uint32_t> packed) {
  const bool goes_far =
      std::ranges::any_of(schedule_.operands_of(graph_.nodes[superstep.first]), is_far);
  if (!goes_far && superstep.halos.empty()) return;
  for (const Need& need : superstep.halos) part_of(need.value);
  const uint32_t exchange = packed ? *packed : add_exchange(true);
  if (goes_far) add_far_operands(superstep.first, exchange);
  for (const Need& need : superstep.halos) {
    const Place place = place_of(need.value, result_.parts[need.value]);
    for (const Delivery& delivery : deliveries_of(need)) {
      if (!packed) add_sends(exchange, delivery, place);
      add_receives(exchange, delivery, place, place);
    }
  }
  if (!packed) result_.steps.push_back({Step::Kind::Pack, exchange});
  result_.steps.push_back({Step::Kind::Deliver, exchange});
}

// The rows that are missing above, and those below.
std::array<Delivery, 2> Emitter::deliveries_of(const Need& need) const {
  const int64_t rows = arrays_[need.value].grid().rows;
  const uint32_t count = ranks();
  const auto own = [=](uint32_t each) { return own_rows(rows, each, count); };
  const auto above = [=](uint32_t each) {
    return Range{rows_with(need.halo, rows, each, count).begin,
                 rows_with(need.had, rows, each, count).begin};
  };
  const auto below = [=](uint32_t each) {
    return Range{rows_with(need.had, rows, each, count).end,
                 rows_with(need.halo, rows, each, count).end};
  };
  return {{{count, own, above, rows}, {count, own, below, rows}}};
}

void Emitter::add_far_operands(uint32_t number, uint32_t exchange) {
  const graph::Node& node = graph_.nodes[number];
  const std::span<const Use> uses = graph_.uses_of(node);
  fetched_.assign(uses.size(), {});
  for (size_t port = 0; port < uses.size(); port++) {
    const Operand& operand = schedule_.operands_of(node)[port];
    const uint32_t value = uses[port].reads;
    const bool is_gathered = operand.route == Route::Gathered;
    if (!is_far(operand) || (is_gathered && is_whole_[value])) continue;
    const Grid grid = arrays_[value].grid();
    const auto wanted = [&](uint32_t each) {
      return is_gathered ? grid.all()
                         : fetched_rows(schedule_.calls[number], operand, grid.rows, each);
    };
    const Delivery delivery{ranks(),
                            [&](uint32_t each) { return own_rows(grid.rows, each, ranks()); },
                            wanted, grid.rows};
    fetched_[port] = is_gathered ? Part{value, grid.all()} : new_part(value, wanted(rank()));
    const Place own = place_of(value, result_.parts[value]);
    add_sends(exchange, delivery, own);
    add_receives(exchange, delivery, own, place_of(value, fetched_[port]));
    if (is_gathered) is_whole_[value] = true;
  }
  note_detour(number, exchange);
}

Range Emitter::fetched_rows(const Call& call, const Operand& operand, int64_t rows,
                            uint32_t rank) const {
  const Range positions = call.way == Way::Whole
                              ? Range{0, 1}
                              : call.leader.positions(own_rows(call.leader.rows, rank, ranks()));
  const Range touched = operand.reach.rows(positions, rows);
  return touched - ir::floor_quotient(touched.begin, rows) * rows;
}

// The superstep first runs on two thin strips, which yields the rows that the neighbours need for
// the next one. Those then travel while it runs on the whole part. No other rank can tell.
std::optional<uint32_t> Emitter::send_early(const Superstep& superstep, const Superstep& next) {
  if (next.halos.empty() || !can_run_on_strips(superstep) ||
      std::ranges::any_of(schedule_.operands_of(graph_.nodes[next.first]), is_far)) {
    return std::nullopt;
  }
  const int64_t rows = schedule_.calls[superstep.first].leader.rows;
  const Range own = own_rows(rows, rank(), ranks());
  const Range frame = frame_of(rows);
  Halo sent;
  for (const Need& need : next.halos) sent = sent.hull(need.halo);
  std::vector<Strip> strips;
  if (sent.below > 0 && (sent.wraps || rank() > 0)) {
    strips.push_back({{frame.begin, own.begin + sent.below + superstep.depth.below},
                      {own.begin, own.begin + sent.below}});
  }
  if (sent.above > 0 && (sent.wraps || rank() + 1 < ranks())) {
    strips.push_back({{own.end - sent.above - superstep.depth.above, frame.end},
                      {own.end - sent.above, own.end}});
  }
  int64_t repeated = 0;
  for (const Strip& strip : strips) repeated += strip.frame.count();
  if (ranks() == 1 || strips.empty() || repeated * kStripShare > own.count()) return std::nullopt;

  for (Strip& strip : strips) run_on_strip(superstep, strip);
  const uint32_t exchange = add_exchange(true);
  for (const Need& need : next.halos) {
    for (const Delivery& delivery : deliveries_of(need)) {
      delivery.for_each_sent(rank(), [&](uint32_t peer, Range range) {
        Part part = result_.parts[need.value];
        for (const Strip& strip : strips) {
          if (strip.parts[need.value].local != kNone && strip.valid.covers(range))
            part = strip.parts[need.value];
        }
        result_.exchanges[exchange].sends.push_back(
            {peer, place_of(need.value, part).span_of(range)});
      });
    }
  }
  result_.steps.push_back({Step::Kind::Pack, exchange});
  return exchange;
}

bool Emitter::can_run_on_strips(const Superstep& superstep) const {
  const auto is_at_hand = [](const Operand& operand) { return operand.route <= Route::InStep; };
  for (uint32_t number = superstep.first; number < superstep.end; number++) {
    const Call& call = schedule_.calls[number];
    if (call.way != Way::Split || call.is_exact || call.leader.block != 1 ||
        call.leader.rows != schedule_.calls[superstep.first].leader.rows ||
        !std::ranges::all_of(schedule_.operands_of(graph_.nodes[number]), is_at_hand)) {
      return false;
    }
  }
  return true;
}

void Emitter::run_on_strip(const Superstep& superstep, Strip& strip) {
  strip.parts.resize(result_.parts.size());
  std::vector<bool> is_met(result_.parts.size());
  std::vector<Exchange::Move> moves;
  for (uint32_t number = superstep.first; number < superstep.end; number++) {
    const Operand* operand = schedule_.operands_of(graph_.nodes[number]).data();
    for (const Use& use : graph_.uses_of(graph_.nodes[number])) {
      if (use.writes != kNone) is_met[use.writes] = true;
      if (operand++->route != Route::InStep || is_met[use.reads]) continue;
      is_met[use.reads] = true;
      const Part part = strip.parts[use.reads] = new_part(use.reads, strip.frame);
      if (is_blank_[use.reads]) continue;
      moves.push_back({place_of(use.reads, part_of(use.reads)).span_of(strip.frame),
                       place_of(use.reads, part).span_of(strip.frame)});
    }
  }
  const uint32_t exchange = add_exchange(false);
  result_.exchanges[exchange].moves = std::move(moves);
  pack_and_deliver(exchange);

  std::swap(result_.parts, strip.parts);
  strip_ = strip.frame;
  for (uint32_t number = superstep.first; number < superstep.end; number++) add_call(number);
  strip_.reset();
  std::swap(result_.parts, strip.parts);
}

// Races may have ended differently on each rank, and all must go on from one result.
void Emitter::broadcast_outputs(uint32_t number) {
  const std::span<const Use> uses = graph_.uses_of(graph_.nodes[number]);
  const uint32_t exchange = add_exchange(true);
  for (const Use& use : uses) {
    if (use.writes == kNone || &*std::ranges::find(uses, use.writes, &Use::writes) != &use)
      continue;
    const Range all = arrays_[use.writes].grid().all();
    const Delivery delivery{ranks(), [&](uint32_t each) { return each == 0 ? all : Range(); },
                            [&](uint32_t each) { return each != 0 ? all : Range(); }};
    const Place place = place_of(use.writes, {use.writes, all});
    add_sends(exchange, delivery, place);
    add_receives(exchange, delivery, place, place);
  }
  note_detour(number, exchange);
  pack_and_deliver(exchange);
}

}  // namespace freshet::split
