#include "backend/gpu/schedule/crews/threads.h"

#include <algorithm>
#include <utility>

#include "backend/gpu/schedule/crews/relay.h"
#include "support/numbers.h"

namespace freshet::backend::gpu::schedule::crews {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kScoutsPerUnit = 2;
// A tile is long if its rows hold this many terms, and this many times the mean.
constexpr uint32_t kLeastLongTile = 16384;
constexpr uint32_t kLongTileFactor = 4;

// A thread's instance. Every thread has one, and goes through its code to meet the others at the
// barriers. Only an owner's goes round loops, and so has the right results.
class Member : public Instance {
 public:
  Member(ThreadFrame& frame, const Analysis& analysis, const Survey& survey, const Crew& crew,
         const InstanceSite& site, Value owns, Value is_wanted)
      : Instance(frame, analysis, site),
        frame_(frame),
        analysis_(analysis),
        survey_(survey),
        crew_(crew),
        site_(site),
        runs_(owns),
        is_wanted_(is_wanted) {}

 private:
  Values rewrite(const Instr& instr) override {
    if (handed_ != nullptr) return rewrite_in_fold(instr);
    if (const SplitLoop* loop = split(instr)) return run_split(*loop);
    if (instr.op == Op::If &&
        any_within(instr, [&](const Instr& i) { return split(i) != nullptr; })) {
      return run_both_arms(instr);
    }
    if (instr.op != Op::Exit) return Instance::rewrite(instr);
    const Value leaves =
        frame_.apply(Op::Or, {mapped(instr.args[0]), frame_.apply(Op::Not, {runs_})});
    frame_.exit(leaves, mapped({instr.args.begin() + 1, instr.args.end()}));
    return {};
  }

  const SplitLoop* split(const Instr& instr) const {
    const auto found = std::ranges::find(survey_.loops(), &instr, &SplitLoop::instr);
    return found != survey_.loops().end() && found->is_taken_by(crew_) ? &*found : nullptr;
  }

  Values run_both_arms(const Instr& branch) {
    const Value condition = mapped(branch.args[0]);
    const auto run_arm = [&](const ir::Block& arm, Value holds) {
      const std::pair outside(runs_, is_wanted_);
      runs_ = frame_.apply(Op::And, {runs_, holds});
      if (survey_.is_common(branch.args[0]))
        is_wanted_ = frame_.apply(Op::And, {is_wanted_, holds});
      Values yields = copy_block(arm);
      std::tie(runs_, is_wanted_) = outside;
      return yields;
    };
    Values results = run_arm(branch.blocks[0], condition);
    const Values others = run_arm(branch.blocks[1], frame_.apply(Op::Not, {condition}));
    for (size_t i = 0; i < results.size(); i++) {
      results[i] = frame_.select(condition, results[i], others[i]);
    }
    return results;
  }

  // The loop as written takes whatever trips the crew leaves.
  Values run_split(const SplitLoop& loop) {
    const ir::Block& body = loop.counted.body();
    Proxy own(frame_, analysis_, site_,
              [&](Value value) { return loop.counted.defines(value) ? Value{} : mapped(value); });
    const auto fold = [&](const Values& carried, const Values& terms) {
      const Handed handed{loop.terms.handed, terms};
      handed_ = &handed;
      Values next = copy_block(body, carried);
      handed_ = nullptr;
      return next;
    };
    const Arrival arrival{own, mapped(loop.instr->args), runs_, is_wanted_, fold};
    Relay relay(frame_, analysis_, survey_, crew_, loop, arrival);
    const Values carried = loop.is_ragged ? relay_ragged(relay) : relay_dense(relay);
    return frame_.loop(carried, detached_copy(body));
  }

  // What only the terms need is built too, and is dead.
  Values rewrite_in_fold(const Instr& instr) {
    if (instr.op == Op::Exit) return {};
    Values results = Instance::rewrite(instr);
    for (size_t i = 0; i < results.size(); i++) {
      const auto term = std::ranges::find(handed_->names, instr.results[i]);
      if (term != handed_->names.end()) results[i] = handed_->values[term - handed_->names.begin()];
    }
    return results;
  }

  struct Handed {
    const Values& names;
    const Values& values;
  };

  ThreadFrame& frame_;
  const Analysis& analysis_;
  const Survey& survey_;
  const Crew& crew_;
  InstanceSite site_;
  Value runs_;  // these two are as in Arrival
  Value is_wanted_;
  const Handed* handed_ = nullptr;  // while a trip of a fold is being built
};

class CrewBuilder {
 public:
  explicit CrewBuilder(ThreadFrame& frame)
      : frame_(frame),
        crew_(Crew::of(frame.variant())),
        analysis_(frame),
        survey_(frame.source(), crew_.axis),
        last_(frame.with(Op::Sub, frame.argument(frame.instance_count()), 1)) {}

  // A tile with a huge row would finish long after the rest, unless it started first. So the first
  // groups are scouts, which look for such tiles and run them. Each other group has one tile, and
  // runs it unless a scout does.
  void build() {
    const Value group = frame_.group(Type::U32);
    if (!crew_.has_scouts) return run_tile(group, frame_.boolean(true), frame_.boolean(true));
    const Value tiles = frame_.figure_value(&Geometry::tiles);
    const Value scouts = frame_.sub(frame_.figure_value(&Geometry::groups), tiles);
    const Value is_scout = frame_.less(group, scouts);
    const Value first = frame_.select(is_scout, group, frame_.sub(group, scouts));
    const auto tile_at = [&](Value turn) { return frame_.add(first, frame_.mul(turn, scouts)); };

    // Each thread of a scout looks at one tile.
    const Value thread = frame_.thread(Type::U32);
    const Value seen = frame_.select(is_scout, tile_at(thread), first);
    const Value terms = terms_in(frame_.apply(Op::Min, {seen, frame_.with(Op::Sub, tiles, 1)}));
    const Value mean = frame_.apply(Op::Div, {terms_between(frame_.index(0), last_), tiles});
    const Value is_long = frame_.less(
        frame_.with(Op::Max, frame_.with(Op::Mul, mean, kLongTileFactor), kLeastLongTile), terms);
    const Value needs_crew = crew_.has_short_rows
                                 ? frame_.less(frame_.with(Op::Add, mean, crew_.owners), terms)
                                 : frame_.boolean(true);
    const uint32_t findings =
        frame_.kernel().add_array({Type::Bool, crew_.group_size(), ir::Space::Shared});
    frame_.when(is_scout, [&] {
      frame_.array_store(findings, frame_.convert(Type::I32, thread), is_long);
      frame_.emit({.op = Op::Barrier});
    });
    const Value end = frame_.select(is_scout, tiles, frame_.with(Op::Add, first, 1));
    const auto is_past = [&](Value turn) { return frame_.apply(Op::Le, {end, tile_at(turn)}); };
    frame_.loop({frame_.index(0)}, [&](const Values& from) {
      const Value turn = frame_.loop(from, [&](const Values& next) {
        frame_.exit(frame_.apply(Op::Or, {is_past(next[0]), frame_.apply(Op::Not, {is_scout})}),
                    next);
        frame_.exit(frame_.array_load(findings, frame_.convert(Type::I32, next[0])), next);
        return Values{frame_.with(Op::Add, next[0], 1)};
      })[0];
      frame_.exit(is_past(turn), {});
      run_tile(tile_at(turn), frame_.apply(Op::Or, {is_scout, frame_.apply(Op::Not, {is_long})}),
               frame_.apply(Op::Or, {is_scout, needs_crew}));
      return Values{frame_.with(Op::Add, turn, 1)};
    });
  }

 private:
  // Those beyond the space repeat the last.
  Value instance_at(Value tile, Value owner) {
    return frame_.apply(Op::Min,
                        {frame_.add(frame_.with(Op::Mul, tile, crew_.owners), owner), last_});
  }

  // If the rows of these two instances, and of those between, lie end to end.
  Value terms_between(Value first, Value last) {
    const SplitLoop& loop = *survey_.compressed_rows();
    const auto bound = [&](Value instance, Value value) {
      Proxy proxy(frame_, analysis_, frame_.site_at(instance));
      return frame_.convert(Type::U32, proxy.evaluate(value));
    };
    const Value start = bound(first, loop.counted.first());
    return frame_.sub(frame_.apply(Op::Max, {bound(last, loop.counted.limit()), start}), start);
  }

  Value terms_in(Value tile) {
    return terms_between(instance_at(tile, frame_.index(0)),
                         instance_at(tile, frame_.index(crew_.owners - 1)));
  }

  // Unless it is the group's own, that does nothing.
  void run_tile(Value tile, Value is_own, Value needs_crew) {
    const Value thread = frame_.thread(Type::U32);
    const Value wanted = frame_.add(frame_.with(Op::Mul, tile, crew_.owners), thread);
    const Value exists = frame_.apply(Op::And, {frame_.with(Op::Lt, thread, crew_.owners),
                                                frame_.apply(Op::Le, {wanted, last_})});
    const Value owns = frame_.apply(Op::And, {exists, is_own});
    const InstanceSite site =
        frame_.site_at(instance_at(tile, frame_.with(Op::Rem, thread, crew_.owners)));
    const ir::Kernel& kernel = frame_.source();
    const ir::Updates& updates = analysis_.updates;

    Member member(frame_, analysis_, survey_, crew_, site, owns, needs_crew);
    for (uint32_t param = 0; param < kernel.params.size(); param++) {
      if (!updates.is_read(param)) continue;
      member.reads[param] =
          load(frame_, frame_.run_at(param, site, 1), updates.fields_read(param))[0];
    }
    member.copy_block(kernel.body);
    frame_.when(owns, [&] {
      for (uint32_t param = 0; param < kernel.params.size(); param++) {
        if (!updates.is_written(param)) continue;
        store(frame_, frame_.run_at(param, site, 1), {&member.writes[param], 1});
      }
    });
  }

  ThreadFrame& frame_;
  Crew crew_;
  Analysis analysis_;
  Survey survey_;
  Value last_;  // instance
};

}  // namespace

ThreadKernel crew_threads(const ir::Kernel& kernel, const Variant& variant, const Limits& limits) {
  ThreadFrame frame(kernel, variant, LaunchKind::Map, limits);
  CrewBuilder(frame).build();
  ThreadKernel threads = frame.finish();
  threads.group_size = Crew::of(variant).group_size();
  threads.traits.resident_groups = Crew::of(variant).resident_groups;
  threads.traits.is_unrolled = true;
  return threads;
}

Geometry crew_geometry(const Step& step, const Variant& variant, const Limits& limits) {
  const Crew crew = Crew::of(variant);
  const uint64_t tiles = divide_up(step.space.count(), crew.owners);
  const uint64_t scouts =
      std::max(uint64_t{kScoutsPerUnit} * limits.compute_units, divide_up(tiles, kHelpers));
  return {.groups = (crew.has_scouts ? scouts : 0) + tiles, .tiles = tiles};
}

}  // namespace freshet::backend::gpu::schedule::crews
