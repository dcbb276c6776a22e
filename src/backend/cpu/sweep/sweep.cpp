#include "backend/cpu/sweep/sweep.h"

#include "backend/cpu/sweep/tile_runner.h"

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
  return Sweep(std::move(pipeline), std::move(executables));
}

Sweep::Sweep(Pipeline pipeline, std::vector<Executable> executables)
    : pipeline_(std::move(pipeline)), executables_(std::move(executables)) {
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

void Sweep::run(const plan::Step& step, const Team& team, const Resources& resources) const {
  const Tiling tiling = choose_tiling(load_, step.space, resources);
  const bool is_large = step.space.count() * load_.stream_bytes > resources.shared_cache_bytes;
  team.share(tiling.count(), step.space.count() * (load_.work + load_.stream_bytes),
             [&](Runner& runner, uint64_t first, uint64_t count) {
               TileRunner tiles(*this, step, tiling, runner, is_large);
               for (uint64_t tile = first; tile < first + count; tile++) tiles.run(tile);
             });
}

}  // namespace freshet::backend::cpu
