#include "backend/gpu/schedule/reuse/threads.h"

#include <algorithm>
#include <deque>
#include <map>

#include "backend/gpu/schedule/reuse/expose.h"
#include "backend/gpu/schedule/reuse/tile_jam.h"

namespace freshet::backend::gpu::schedule::reuse {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

// The cells go through the first part together. The second has nothing to share and would only
// hold registers, so it waits until each run is about to be stored.
struct Parts {
  std::vector<const Instr*> together;
  std::vector<const Instr*> apart;
};

Parts parts_of(const ir::Kernel& kernel) {
  const std::vector<Instr>& instrs = kernel.body.instrs;
  std::vector<bool> feeds_sharing(instrs.size());
  std::vector<bool> is_needed(kernel.value_count);
  size_t end = 0;
  for (size_t i = instrs.size(); i-- > 0;) {
    feeds_sharing[i] = contains(instrs[i], Op::Gather) || contains(instrs[i], Op::Loop) ||
                       std::ranges::any_of(instrs[i].results, [&](Value result) -> bool {
                         return is_needed[result.id];
                       });
    if (!feeds_sharing[i]) continue;
    end = std::max(end, i + 1);
    for (Value operand : operands_within(instrs[i])) is_needed[operand.id] = true;
  }

  Parts parts;
  std::vector<bool> is_late(kernel.value_count);
  for (size_t i = 0; i < instrs.size(); i++) {
    const Instr& instr = instrs[i];
    const bool waits =
        !feeds_sharing[i] && (i >= end || instr.op == Op::Write || contains(instr, Op::Read) ||
                              std::ranges::any_of(operands_within(instr),
                                                  [&](Value v) -> bool { return is_late[v.id]; }));
    (waits ? parts.apart : parts.together).push_back(&instr);
    for (Value result : instr.results) is_late[result.id] = waits;
  }
  return parts;
}

class Blocker {
 public:
  Blocker(ThreadFrame& frame, const Blocking& blocking)
      : frame_(frame),
        tile_(frame, blocking),
        jam_(tile_),
        run_length_(frame.strategy().packed ? blocking.run[0] : 1) {
    for (uint32_t row = 0; row < blocking.cells[1]; row++) {
      for (uint32_t column = 0; column < blocking.cells[0]; column++) {
        const Pair offset = {blocking.offset(0, column), blocking.offset(1, row)};
        const Coordinates position =
            tile_.position_at(tile_.numbering.plus(tile_.start[0], offset[0]),
                              tile_.numbering.plus(tile_.start[1], offset[1]));
        if (column % run_length_ == 0) runs_.emplace_back();
        runs_.back().push_back(&cells_.emplace_back(tile_, position, offset));
      }
    }
  }

  void build() {
    const Parts parts = parts_of(frame_.source());
    Cells all;
    for (const Cells& run : runs_) {
      read(run, parts.together, site_near(*run.front()));
      all.insert(all.end(), run.begin(), run.end());
    }
    for (const Instr* instr : parts.together) jam_.run(*instr, all);
    for (const Cells& run : runs_) {
      frame_.when(run.front()->is_inside(kTileAxes),
                  [&] { tile_.numbering.nested([&] { return finish(run, parts.apart); }); });
    }
  }

 private:
  Values finish(const Cells& run, std::span<const Instr* const> instrs) {
    const InstanceSite site = site_at(run.front()->position());
    read(run, instrs, site);
    for (const Instr* instr : instrs) jam_.run(*instr, run);
    for (uint32_t param = 0; param < frame_.source().params.size(); param++) {
      if (!tile_.analysis.updates.is_written(param)) continue;
      std::vector<Values> elements;
      for (const Cell* cell : run) elements.push_back(cell->writes[param]);
      store(frame_, frame_.run_at(param, site, run_length_), elements);
    }
    return {};
  }

  // Loads the streams that these instructions read.
  void read(const Cells& run, std::span<const Instr* const> instrs, const InstanceSite& site) {
    std::map<uint32_t, std::vector<bool>> wanted;
    for (const Instr* outer : instrs) {
      walk_from(*outer, [&](const Instr& instr) {
        if (instr.op != Op::Read) return;
        wanted[instr.slot].resize(frame_.source().params[instr.slot].layout.fields.size());
        wanted[instr.slot][instr.field] = true;
      });
    }
    for (const auto& [param, fields] : wanted) {
      const auto elements = load(frame_, frame_.run_at(param, site, run_length_), fields);
      for (size_t i = 0; i < run.size(); i++) run[i]->reads[param] = elements[i];
    }
  }

  InstanceSite site_at(Coordinates position) {
    for (Value& coordinate : position) coordinate = frame_.convert(Type::U32, coordinate);
    return frame_.site_at(position);
  }

  // The start of the nearest run that is inside the space.
  InstanceSite site_near(const Cell& first) {
    Coordinates position = first.position();
    for (uint32_t axis = 0; axis < kTileRank; axis++) {
      const Value last =
          frame_.with(Op::Sub, tile_.space_extent(axis), axis == 0 ? run_length_ : 1);
      position[axis] = frame_.apply(Op::Min, {position[axis], last});
    }
    return site_at(position);
  }

  ThreadFrame& frame_;
  Tile tile_;
  TileJam jam_;
  uint32_t run_length_;
  std::deque<Cell> cells_;
  std::vector<Cells> runs_;
};

}  // namespace

ThreadKernel blocked_threads(const ir::Kernel& kernel, const Variant& variant,
                             const Blocking& blocking, const Limits& limits) {
  const Exposed exposed = expose(kernel);
  ThreadFrame frame(exposed.kernel, variant, LaunchKind::Map, limits);
  Blocker(frame, blocking).build();
  ThreadKernel threads = frame.finish();
  threads.group_size = blocking.group_size();
  threads.traits.resident_groups = blocking.resident_groups;
  return threads;
}

}  // namespace freshet::backend::gpu::schedule::reuse
