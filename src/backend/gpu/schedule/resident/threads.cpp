#include "backend/gpu/schedule/resident/threads.h"

#include <algorithm>
#include <deque>

#include "backend/gpu/schedule/exchange.h"
#include "backend/gpu/schedule/expander.h"
#include "backend/gpu/schedule/resident/private_copies.h"
#include "ir/passes/jam.h"

namespace freshet::backend::gpu::schedule::resident {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

// Such instances are far apart in the line, and so may differ along both axes of a plane.
class JammedInstance : public Instance {
 public:
  JammedInstance(ThreadFrame& frame, const Analysis& analysis, const InstanceSite& site,
                 uint32_t number)
      : Instance(frame, analysis, site), number_(number) {}

  std::array<uint32_t, 2> offset() const { return {number_, number_}; }
  void run(const ir::Instr& instr) { bind(instr.results, rewrite(instr)); }
  void set(Value value, Value twin) { bind({value}, {twin}); }

 private:
  uint32_t number_;
};

void run_jammed(ThreadFrame& frame, std::span<const InstanceSite> sites) {
  const Analysis analysis(frame);
  const size_t params = frame.source().params.size();
  std::deque<JammedInstance> storage;
  std::vector<JammedInstance*> instances;
  for (const InstanceSite& site : sites) {
    JammedInstance& instance = storage.emplace_back(frame, analysis, site, instances.size());
    instances.push_back(&instance);
    for (uint32_t param = 0; param < params; param++) {
      if (analysis.updates.is_read(param))
        instance.reads[param] = load_element(frame, frame.run_at(param, site, 1));
    }
  }
  ir::Jam<JammedInstance> jam(analysis.uniformity, frame);
  for (const ir::Instr& instr : frame.source().body.instrs) jam.run(instr, instances);
  for (size_t i = 0; i < sites.size(); i++) {
    for (uint32_t param = 0; param < params; param++) {
      if (analysis.updates.is_written(param))
        store(frame, frame.run_at(param, sites[i], 1), {&instances[i]->writes[param], 1});
    }
  }
}

// A warp takes a stretch of the line, in which its lanes take runs in turn. Then it strides past
// those of all the other warps.
void stride(ThreadFrame& frame, uint32_t instances, uint32_t run, bool jams) {
  Expander expander(frame);
  const ir::Type type = frame.index_type();
  const uint32_t warps = frame.group_size() / kWarpSize;
  const Value groups = frame.figure_value(&Geometry::tiles);
  const Value warp = frame.with(Op::Div, frame.thread(type), kWarpSize);
  // Long stretches are dealt out group by group, so that the last ones leave none idle.
  const Value turn = jams ? frame.add(frame.mul(warp, groups), frame.group(type))
                          : frame.add(frame.with(Op::Mul, frame.group(type), warps), warp);
  const Value lane = frame.with(Op::Rem, frame.thread(type), kWarpSize);
  const uint32_t stretch = kWarpSize * instances;
  const Value start = frame.add(frame.with(Op::Mul, turn, stretch), frame.with(Op::Mul, lane, run));
  const Value count = frame.argument(frame.instance_count());

  frame.count(
      start, count, frame.with(Op::Mul, groups, int64_t{warps} * stretch), [&](Value first) {
        const auto place = [&](Value i) {
          const Value runs =
              frame.with(Op::Mul, frame.with(Op::Div, i, run), int64_t{kWarpSize} * run);
          return frame.add(first, frame.add(runs, frame.with(Op::Rem, i, run)));
        };
        const auto all_at_once = [&] {
          std::vector<InstanceSite> sites;
          for (uint32_t i = 0; i < instances; i++)
            sites.push_back(frame.site_at(place(frame.index(i))));
          jams ? run_jammed(frame, sites) : void(expander.run(sites, run));
          return Values{};
        };
        const auto one_by_one = [&] {
          return frame.loop({frame.index(0)}, [&](const Values& carried) {
            frame.exit(frame.apply(Op::Le, {count, place(carried[0])}), {});
            expander.run(frame.site_at(place(carried[0])));
            return Values{frame.with(Op::Add, carried[0], 1)};
          });
        };
        if (instances == 1) return void(all_at_once());
        frame.branch(frame.less(place(frame.index(instances - 1)), count), all_at_once, one_by_one);
      });
}

}  // namespace

ThreadKernel resident_threads(const Study& study, const Variant& variant, const Limits& limits) {
  const Residence residence = Residence::of(variant);
  const TableCopies tables(
      study.kernel(),
      std::span(study.tables()).first(residence.has_tables ? study.tables().size() : 0),
      1U << residence.row_bits);
  const PrivateCopies copies(tables.kernel(), study.tallies(), residence);
  Variant facts = variant;
  facts.strategy = Strategy{.covered = residence.covered}.bits();
  ThreadFrame frame(copies.kernel(), facts, LaunchKind::Group, limits);
  tables.fill(frame);
  copies.clear(frame);
  if (frame.kernel().arrays.size() > study.kernel().arrays.size()) frame.emit({.op = Op::Barrier});
  stride(frame, residence.instances,
         std::min<uint32_t>(study.run_length(variant), residence.instances), study.jams(variant));
  copies.fold_into_tallies(frame);
  return frame.finish();
}

}  // namespace freshet::backend::gpu::schedule::resident
