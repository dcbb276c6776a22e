#include "backend/cpu/panels.h"

#include <cstring>

namespace freshet::backend::cpu {
namespace {

// A loop need not visit all of a table's rows, so a very tall one might be copied in vain.
constexpr uint64_t kMaxTableRowsPerRow = 16;
constexpr uint64_t kMaxGangsInStrip = 4;
// A narrower table is walked where it lies, unless it is too large to stay in a core's cache.
constexpr uint64_t kMaxWalkedBytes = 384 << 10;
// Enough pieces of work for each thread to even out.
constexpr uint64_t kPiecesPerThread = 8;
constexpr uint64_t kTurnedStrip = 64;
constexpr uint64_t kTurnedBand = 2048;

uint64_t table_column_bytes(const Blueprint& blueprint, const plan::Step& step) {
  uint64_t bytes = 0;
  for (const Table& table : blueprint.column_tables) {
    bytes += uint64_t{step.operands[table.binding].shape.extents[1]} * table.element_size;
  }
  return bytes;
}

void copy_to_panels(Runner& runner, const Blueprint& blueprint, const plan::Step& step,
                    const Strip& strip) {
  const auto [x, width, room] = strip;
  std::byte* panel = runner.panels.reserve(room * table_column_bytes(blueprint, step));
  for (const auto [binding, size] : blueprint.column_tables) {
    View view = view_of(step.operands[binding], size);
    const uint64_t pitch = room * size;
    for (uint64_t row = 0; row < view.extents[1]; row++) {
      std::memcpy(panel + row * pitch, view.first + row * view.pitches[0] + x * size, width * size);
    }
    view.first = panel - x * size;
    view.pitches[0] = pitch;
    runner.replace_table(binding, view);
    panel += view.extents[1] * pitch;
  }
}

}  // namespace

bool gains_from_panels(const Blueprint& blueprint, const plan::Step& step) {
  const plan::Extents& space = step.space.extents;
  const auto suits = [&](const Table& table) {
    const plan::Extents& extents = step.operands[table.binding].shape.extents;
    return extents[0] >= space[0] && extents[1] <= kMaxTableRowsPerRow * space[1];
  };
  const bool is_large = space[0] * table_column_bytes(blueprint, step) > kMaxWalkedBytes;
  return !blueprint.column_tables.empty() && space[1] >= kLeastPanelRows &&
         space[0] > (is_large ? 1 : kMaxGangsInStrip) * blueprint.lanes &&
         std::ranges::all_of(blueprint.column_tables, suits) &&
         blueprint.lanes * table_column_bytes(blueprint, step) <= kMaxPanelBytes;
}

void run_with_panels(const Executable& executable, const plan::Step& step, const Team& team,
                     const Resources& resources) {
  const Blueprint& blueprint = executable.blueprint;
  run_in_strips(
      executable, step, team, resources, table_column_bytes(blueprint, step),
      [&](Runner& runner, const Strip& strip) { copy_to_panels(runner, blueprint, step, strip); });
}

void run_in_strips(const Executable& executable, const plan::Step& step, const Team& team,
                   const Resources& resources, uint64_t column_bytes,
                   const std::function<void(Runner&, const Strip&)>& fill) {
  const Blueprint& blueprint = executable.blueprint;
  const uint64_t width = step.space.extents[0];
  const uint64_t height = step.space.extents[1];
  const uint64_t gangs = resources.own_cache_bytes / 2 / (blueprint.lanes * column_bytes);
  const uint64_t strip = blueprint.lanes * std::clamp<uint64_t>(gangs, 1, kMaxGangsInStrip);
  const uint64_t strips = divide_up(width, strip);
  const uint64_t layers = step.space.count() / (width * height);
  const uint64_t wanted_bands = divide_up(kPiecesPerThread * resources.threads, strips * layers);
  const uint64_t band =
      round_up(std::max(height / wanted_bands, kLeastPanelRows), blueprint.height);
  const uint64_t bands = divide_up(height, band);
  const uint64_t pieces_per_strip = layers * bands;

  const auto run_pieces = [&](Runner& runner, uint64_t first, uint64_t count) {
    runner.bind(executable, step);
    for (uint64_t piece = first; piece < first + count; piece++) {
      const uint64_t x = piece / pieces_per_strip * strip;
      const uint64_t columns = std::min(strip, width - x);
      if (piece == first || piece % pieces_per_strip == 0) fill(runner, {x, columns, strip});
      const uint64_t y = piece % bands * band;
      const uint64_t layer = piece / bands % layers;
      runner.run_box((layer * height + y) * width + x, columns, std::min(band, height - y));
    }
  };
  team.share(strips * pieces_per_strip, step.space.count() * blueprint.cost, run_pieces);
}

bool is_turned(const Blueprint& blueprint, const plan::Step& step) {
  return blueprint.height > 1 && !blueprint.has_loops &&
         step.space.extents[1] >= blueprint.height && step.space.extents[0] >= 2 * kTurnedStrip;
}

void run_turned(const Executable& executable, const plan::Step& step, const Team& team,
                Traffic traffic) {
  const uint64_t width = step.space.extents[0];
  const uint64_t height = step.space.extents[1];
  const uint64_t strips = width / kTurnedStrip;  // the last takes the columns that are left over
  const uint64_t bands = divide_up(height, kTurnedBand);
  const uint64_t layers = step.space.count() / (width * height);
  const auto run_pieces = [&](Runner& runner, uint64_t first, uint64_t count) {
    runner.bind(executable, step, traffic);
    for (uint64_t piece = first; piece < first + count; piece++) {
      const uint64_t x = piece % strips * kTurnedStrip;
      const uint64_t y = piece / strips % bands * kTurnedBand;
      const uint64_t layer = piece / strips / bands;
      runner.run_box((layer * height + y) * width + x,
                     x + 2 * kTurnedStrip > width ? width - x : kTurnedStrip,
                     std::min(kTurnedBand, height - y));
    }
  };
  team.share(strips * bands * layers, step.space.count() * executable.blueprint.cost, run_pieces);
}

}  // namespace freshet::backend::cpu
