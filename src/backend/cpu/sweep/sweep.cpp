#include "backend/cpu/sweep/sweep.h"

#include "backend/cpu/sweep/tile_runner.h"
#include "ir/analysis/monoid.h"

namespace freshet::backend::cpu {
namespace {

// A blueprint prices loads and stores for streams in memory. Those of planes cost about 1.
uint64_t work_of(const Phase& phase, const Blueprint& blueprint) {
  uint64_t saved = 0;
  for (const ir::Instr& instr : phase.kernel.body.instrs) {
    if (instr.op == ir::Op::Read || instr.op == ir::Op::Write || instr.op == ir::Op::Neighbour) {
      saved += ir::info(instr.op).cost - 1;
    }
  }
  return blueprint.cost - saved;
}

}  // namespace

std::optional<Sweep> Sweep::obtain(const ir::Kernel& kernel, Library& library, Effort effort) {
  Pipeline pipeline = split_into_phases(kernel);
  std::vector<Executable> executables;
  for (const Phase& phase : pipeline.phases) {
    std::optional<Executable> executable = library.obtain(
        phase.kernel, effort, phase.moves_streams ? Residence::Memory : Residence::Cache);
    if (!executable) return std::nullopt;
    executables.push_back(std::move(*executable));
  }
  return Sweep(std::move(pipeline), std::move(executables), ir::needs_tree(kernel));
}

Sweep::Sweep(Pipeline pipeline, std::vector<Executable> executables, bool needs_tree)
    : pipeline_(std::move(pipeline)), executables_(std::move(executables)) {
  load_.needs_bands = needs_tree;
  load_.bytes_per_instance = pipeline_.bytes_per_instance;
  for (size_t i = 0; i < executables_.size(); i++) {
    const Phase& phase = pipeline_.phases[i];
    const Blueprint& blueprint = executables_[i].blueprint;
    load_.halo.include(phase.halo);
    if (!phase.moves_streams) {
      load_.work += work_of(phase, blueprint);
      load_.steps++;
      continue;
    }
    for (const Stream& stream : blueprint.streams) {
      if (!phase.operands[stream.binding].is_plane) load_.stream_bytes += stream.element_size;
    }
  }
}

bool Sweep::has_loops() const {
  return std::ranges::any_of(executables_, &Blueprint::has_loops, &Executable::blueprint);
}

uint32_t Sweep::widest_gang() const {
  uint32_t lanes = 1;
  for (const Executable& each : executables_) lanes = std::max(lanes, each.blueprint.lanes);
  return lanes;
}

uint64_t Sweep::partials_offset(size_t phase, uint64_t count) const {
  uint64_t bytes = 0;
  for (const Executable& earlier : std::span(executables_).first(phase)) {
    if (earlier.blueprint.target)
      bytes += partial_bytes(count, earlier.blueprint.target->element_size);
  }
  return bytes;
}

// Totals that share a sweep share their parts too.
TileSet Sweep::tiles_of(const plan::Step& step, const Resources& resources) const {
  const ir::Box counted = counted_box(pipeline_.box, step);
  const auto fold = std::ranges::find_if(pipeline_.phases, &Phase::folds);
  const TotalParts parts =
      fold == pipeline_.phases.end()
          ? TotalParts{}
          : parts_of_total(executables_[fold - pipeline_.phases.begin()].blueprint,
                           counted.shape.count());
  return {choose_tiling(load_, step.space, resources), load_, step.space, counted, parts};
}

void Sweep::run(const plan::Step& step, const Team& team, const Resources& resources) const {
  const TileSet tiles = tiles_of(step, resources);
  const uint64_t bytes = partials_offset(executables_.size(), tiles.partial_count());
  std::byte* const partials = team.leader().partials.reserve(bytes);
  const bool is_large = step.space.count() * load_.stream_bytes > resources.shared_cache_bytes;
  team.share(tiles.tiling().count(), step.space.count() * (load_.work + load_.stream_bytes),
             [&](Runner& runner, uint64_t first, uint64_t count) {
               TileRunner each(*this, step, tiles, runner, partials, is_large);
               for (uint64_t tile = first; tile < first + count; tile++) each.run(tile);
             });
  if (bytes > 0) TileRunner(*this, step, tiles, team.leader(), partials, is_large).finish_totals();
}

}  // namespace freshet::backend::cpu
