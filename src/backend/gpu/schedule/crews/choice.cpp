#include "backend/gpu/schedule/crews/choice.h"

#include <algorithm>

#include "backend/gpu/schedule/crews/relay.h"
#include "backend/gpu/schedule/crews/threads.h"
#include "backend/gpu/schedule/reuse/choice.h"
#include "ir/analysis/shared_gathers.h"
#include "ir/evaluate.h"

namespace freshet::backend::gpu::schedule::crews {
namespace {

constexpr uint32_t kSharedBytesOfCrew = 48 << 10;  // the most that its tile and board can take
constexpr uint32_t kLeastDepth = 8;
constexpr size_t kMaxSplitLoops = 4;

// Trips from which a row that is walked apart, or any loop of few instances, gains.
constexpr double kLeastRowTrips = 20;
constexpr double kLeastRaggedTrips = 7.5;  // the matrices of small stencils run faster as written
constexpr double kLeastLongTrips = 128;

// For each compute unit.
constexpr double kLeastTerms = 512;
constexpr uint64_t kFewStreamingInstances = 640;  // too few to keep memory busy
constexpr uint64_t kFewInstances = 64;            // too few to keep the unit busy
constexpr uint64_t kWantedGroups = 3;
constexpr uint64_t kLeastTurnedInstances = 4096;

constexpr uint32_t kMaxLightCost = 120;
constexpr uint32_t kLightResidentGroups = 4;
constexpr uint32_t kShortResidentGroups = 6;
constexpr uint32_t kMostOwnersOfLongRows = 64;
constexpr uint32_t kLeastOwnersAbreast = 8;  // they fill a sector

}  // namespace

Options::Options(const ir::Kernel& kernel, const Limits& limits) {
  bool has_loop = false;
  bool gathers = false;
  ir::walk(kernel, [&](const ir::Instr& instr) {
    has_loop |= instr.op == ir::Op::Loop;
    gathers |= instr.op == ir::Op::Gather;
  });
  if (!(has_loop || gathers) || limits.max_group_size < kHelpers || !ir::can_jam(kernel)) return;
  if (!has_loop) {
    turn_ = turn_of(kernel, limits);
  } else if (limits.max_group_size >= Crew{}.group_size() &&
             limits.shared_bytes >= kSharedBytesOfCrew) {
    for (uint32_t axis = 0; axis < outlooks_.size(); axis++)
      outlooks_[axis] = outlook_of(kernel, axis);
  }
}

Options::Outlook Options::outlook_of(const ir::Kernel& kernel, uint32_t axis) {
  const Survey survey(kernel, axis);
  if (survey.loops().size() > kMaxSplitLoops) return {};
  Outlook outlook{.has_compressed_rows = survey.compressed_rows() != nullptr};
  for (const SplitLoop& loop : survey.loops()) {
    Candidate candidate{.terms = ragged_length(loop),
                        .max_owners = kHelpers,
                        .is_relieved = loop.terms.cost >= 2 * loop.terms.fold_cost,
                        .is_light = loop.terms.cost + loop.terms.fold_cost <= kMaxLightCost};
    if (!loop.is_ragged) {
      candidate.trips = reuse::rough_trips(loop.counted, kernel);
      uint32_t& owners = candidate.max_owners;
      while (owners > 0 && dense_depth(survey, loop, owners) < kLeastDepth) owners /= 2;
      if (!candidate.trips || owners == 0) return {};
      candidate.terms = owners * dense_depth(survey, loop, owners);
    }
    for (size_t i = 0; i < loop.walks.size(); i++) {
      const ir::Instr& gather = *loop.terms.gathers[i];
      const bool looks_up_row = gather.args.size() > 1 && survey.strides()[gather.args[1]].kind ==
                                                              ir::Stride::Kind::Irregular;
      candidate.sources.push_back(
          {kernel.params[gather.slot].binding, loop.walks[i], looks_up_row});
    }
    outlook.loops.push_back(std::move(candidate));
  }
  return outlook;
}

std::optional<Crew> Options::crew_for(const Step& step, const Limits& limits) const {
  const uint64_t instances = step.space.count();
  const uint64_t units = limits.compute_units;
  Crew crew{
      .owners = kHelpers, .axis = step.space.extents[0] == 1 ? 1U : 0U, .has_short_rows = true};
  const Outlook& outlook = outlooks_[crew.axis];
  bool gains = false;
  uint32_t least_owners = 1;
  for (const Candidate& loop : outlook.loops) {
    // Of the largest operand that is walked in this way.
    const auto elements_each = [&](ir::Walk walk) {
      uint64_t most = 0;
      for (const Source& source : loop.sources) {
        if (source.walk == walk) most = std::max(most, step.operands[source.operand].shape.count());
      }
      return static_cast<double>(most) / static_cast<double>(instances);
    };
    const double trips = loop.trips ? ir::as_real(ir::Type::F64, value_of(*loop.trips, step, {}))
                                    : elements_each(ir::Walk::Apart);
    // Where instances share what they gather, the caches or a blocking serve them better.
    const auto streams = [&](ir::Walk walk) { return 2 * elements_each(walk) >= trips; };
    const bool looks_up_rows = std::ranges::any_of(loop.sources, [](const Source& source) {
      return source.walk == ir::Walk::Apart && source.looks_up_row;
    });
    const bool has_rows = (streams(ir::Walk::Apart) || looks_up_rows) &&
                          trips >= (loop.trips ? kLeastRowTrips : kLeastRaggedTrips);
    const uint64_t few = streams(ir::Walk::Abreast) ? kFewStreamingInstances : kFewInstances;
    const bool lacks_threads =
        loop.trips && loop.is_relieved && trips >= kLeastLongTrips && instances <= few * units;
    crew.owners = std::min(crew.owners, loop.max_owners);
    const double terms = trips * static_cast<double>(instances);
    if ((!has_rows && !lacks_threads) || terms < kLeastTerms * static_cast<double>(units)) continue;

    gains = true;
    crew.has_short_rows &= !loop.trips && loop.is_light && trips <= kMostShortTrips;
    // Left to itself, a compiler spares registers, and so has too few loads in flight.
    if (loop.is_light && trips > kMostShortTrips) crew.resident_groups = kLightResidentGroups;
    crew.takes_all |= lacks_threads;
    const uint32_t filling = std::bit_floor(static_cast<uint32_t>(loop.terms / trips) | 1);
    least_owners = std::max(least_owners, filling);
    if (streams(ir::Walk::Abreast)) least_owners = std::max(least_owners, kLeastOwnersAbreast);
    if (loop.trips && loop.is_relieved) {
      crew.owners = std::min(crew.owners, std::max(filling, kMostOwnersOfLongRows));
    }
  }
  if (!gains) return std::nullopt;
  while (crew.owners > least_owners && instances / crew.owners < kWantedGroups * units)
    crew.owners /= 2;
  // Few groups all start at once.
  crew.has_scouts =
      outlook.has_compressed_rows && instances / crew.owners > 2 * kWantedGroups * units;
  if (crew.has_short_rows) crew.resident_groups = kShortResidentGroups;
  return crew;
}

std::optional<Variant> Options::improve(const Variant& plain, const Step& step,
                                        const Limits& limits) const {
  if (!plain.narrow) return std::nullopt;
  Strategy strategy{.covered = Strategy::of(plain).covered};
  if (turn_) {
    const Extents& space = step.space.extents;
    if (std::min(space[0], space[turn_->axis]) < turn_->side / 2 ||
        step.space.count() < kLeastTurnedInstances * limits.compute_units) {
      return std::nullopt;
    }
    strategy.tiling = Tiling::Turned;
    strategy.instances = turn_->side;
    strategy.blocking = turn_->axis;
  } else if (const std::optional<Crew> crew = crew_for(step, limits)) {
    crew->put_in(strategy);
  } else {
    return std::nullopt;
  }
  Variant variant = plain;
  variant.strategy = strategy.bits();
  return variant;
}

bool is_chosen(const Variant& variant) {
  const Tiling tiling = Strategy::of(variant).tiling;
  return tiling == Tiling::Crews || tiling == Tiling::Turned;
}

ThreadKernel threads_of(const ir::Kernel& kernel, const Variant& variant, const Limits& limits) {
  const bool is_turned = Strategy::of(variant).tiling == Tiling::Turned;
  return is_turned ? turned_threads(kernel, variant, limits)
                   : crew_threads(kernel, variant, limits);
}

Geometry geometry_of(const Step& step, const Variant& variant, const Limits& limits) {
  const bool is_turned = Strategy::of(variant).tiling == Tiling::Turned;
  return is_turned ? turned_geometry(step, variant) : crew_geometry(step, variant, limits);
}

}  // namespace freshet::backend::gpu::schedule::crews
