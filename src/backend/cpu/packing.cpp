#include "backend/cpu/packing.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/analysis/counted_loop.h"
#include "ir/simplify.h"
#include "ir/uniformity.h"

namespace freshet::backend::cpu {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;

constexpr uint64_t kLeastPackedColumns = 64;
constexpr uint64_t kLeastPackedTrips = 16;

// With no more than these, a float counts exactly through as many trips as panels can hold.
constexpr double kLargestCountedFirst = 1 << 20;
constexpr double kLargestCountedStep = 2;

// A conversion in the loop that gives `first + trip * step`.
struct FloatSubscript {
  size_t place;
  int32_t first;
  int32_t step;
};

// Gathers of one loop of the body, by their places in it.
struct PackedGathers {
  size_t loop = 0;
  std::vector<size_t> gathers;
  std::vector<FloatSubscript> subscripts;
};

// Recognises `(int)k` and `(int)floor(k + 0.25f)`, where the float k counts in whole numbers.
std::optional<FloatSubscript> float_subscript(const ir::CountedLoop& loop, size_t place) {
  const Instr& conversion = loop.body().instrs[place];
  if (conversion.op != Op::Convert || conversion.result().type != Type::I32) return std::nullopt;
  const auto constant = [&](Value value) {
    return ir::constant_of(value, loop.definitions()).value_or(NAN);
  };
  Value counter = conversion.args[0];
  if (const Instr* rounding = loop.definitions()[counter.id];
      rounding != nullptr && rounding->op == Op::Floor) {
    counter = rounding->args[0];
    const Instr* sum = loop.definitions()[counter.id];
    if (sum != nullptr && sum->op == Op::Add && constant(sum->args[1]) == 0.25)
      counter = sum->args[0];
  }
  const ir::Induction* induction = ir::is_float(counter.type) ? loop.induction(counter) : nullptr;
  if (induction == nullptr) return std::nullopt;
  const double first = constant(induction->first);
  const double step = constant(induction->step);
  const auto is_whole = [](double number, double most) {
    return std::abs(number) <= most && number == std::floor(number);
  };
  if (!is_whole(first, kLargestCountedFirst) || !is_whole(step, kLargestCountedStep))
    return std::nullopt;
  return FloatSubscript{place, static_cast<int32_t>(first), static_cast<int32_t>(step)};
}

PackedGathers find_packed_gathers(const ir::Kernel& kernel) {
  const ir::Uniformity uniformity(kernel);
  const std::vector<const Instr*> definitions = ir::definitions(kernel);
  PackedGathers found;
  for (; found.loop < kernel.body.instrs.size(); found.loop++) {
    const Instr& instr = kernel.body.instrs[found.loop];
    if (instr.op != Op::Loop || uniformity.exit_axes(instr) != 0) continue;
    const std::optional<ir::CountedLoop> loop = ir::CountedLoop::of(instr, definitions);
    for (size_t i = 0; loop && i < loop->body().instrs.size(); i++) {
      const Instr& inner = loop->body().instrs[i];
      if (inner.op == Op::Gather && uniformity.axes(inner.result()) == 1 &&
          !loop->is_invariant(inner.result())) {
        found.gathers.push_back(i);
      }
      if (const auto subscript = float_subscript(*loop, i)) found.subscripts.push_back(*subscript);
    }
    if (!found.gathers.empty()) break;
    found.subscripts.clear();
  }
  return found;
}

// Returns the counter, which also becomes the loop's last result.
Value count_trips(ir::Builder& builder, Instr& loop, int32_t first = 0, int32_t step = 1) {
  ir::Block& body = loop.blocks[0];
  const Value trip = body.params.emplace_back(builder.kernel().new_value(Type::I32));
  loop.args.push_back(builder.integer(Type::I32, first));
  builder.inside(
      body, [&] { body.yields.push_back(builder.add(trip, builder.integer(Type::I32, step))); });
  std::ranges::find(body.instrs, Op::Exit, &Instr::op)->args.push_back(trip);
  loop.results.push_back(builder.kernel().new_value(Type::I32));
  return trip;
}

// With the panels as Scatters, or as Gathers.
ir::Kernel with_panels(ir::Kernel kernel, const PackedGathers& packed, ir::Role role) {
  std::vector<Instr> instrs = std::exchange(kernel.body.instrs, {});
  ir::Builder builder(kernel);
  const Value x = builder.position(0);
  const Value zero = builder.integer(Type::I32, 0);
  Instr& loop = instrs[packed.loop];
  const Value trip = count_trips(builder, loop);
  const Value last_trip = loop.results.back();
  std::vector<Instr>& inner = loop.blocks[0].instrs;
  for (const auto [place, first, step] : packed.subscripts) {
    const Value counter = first == 0 && step == 1 ? trip : count_trips(builder, loop, first, step);
    inner[place].op = Op::Or;  // which keeps its result, and simplifies to the counter
    inner[place].args = {counter, counter};
  }
  size_t inserted = 0;
  for (const size_t place : packed.gathers) {
    const auto gather = inner.begin() + static_cast<ptrdiff_t>(place + inserted);
    const Value element = gather->result();
    const uint32_t panel = kernel.add_param({"panel", role, ir::Layout::of(element.type, 1), 2});
    if (role == ir::Role::Gather) {
      *gather = {.op = Op::Gather, .slot = panel, .args = {x, trip}, .results = {element}};
      continue;
    }
    ir::Block store;
    builder.inside(store, [&] { builder.scatter(panel, 0, element, {x, trip}); });
    inner.insert(gather + 1, store.instrs.front());
    inserted++;
  }
  std::ranges::move(instrs, std::back_inserter(kernel.body.instrs));
  if (role == ir::Role::Scatter) {
    std::erase_if(kernel.body.instrs, [](const Instr& instr) { return instr.op == Op::Write; });
    const uint32_t report = kernel.add_param({"trip", role, ir::Layout::of(Type::I32, 1), 1});
    builder.scatter(report, 0, last_trip, {zero});
  }
  return ir::simplify(kernel);
}

}  // namespace

bool may_gain_from_packing(const ir::Kernel& kernel, const plan::Shape& space) {
  return space.extents[0] >= kLeastPackedColumns && space.extents[1] >= kLeastPanelRows &&
         std::ranges::count(kernel.body.instrs, Op::Loop, &Instr::op) > 0;
}

std::optional<Packing> packing_of(const ir::Kernel& kernel, const InstructionSet& instructions) {
  const Blueprint blueprint(kernel, instructions);
  if (blueprint.height == 1 || !blueprint.column_tables.empty()) return std::nullopt;
  const PackedGathers packed = find_packed_gathers(kernel);
  if (packed.gathers.empty()) return std::nullopt;
  Packing packing{with_panels(kernel, packed, ir::Role::Scatter),
                  with_panels(kernel, packed, ir::Role::Gather)};
  for (const ir::Param& panel : std::span(packing.user.params).last(packed.gathers.size()))
    packing.panels.push_back({panel.binding, panel.layout.size});
  return packing;
}

bool Packed::run(const plan::Step& step, const Team& team, const Resources& resources) const {
  // The runner wants an operand for each table, until it is shown the table's view.
  std::vector<plan::Operand> operands(step.operands, step.operands + panels.front().binding);
  const plan::Operand stand_in = operands[packer.blueprint.tables.front().binding];
  operands.resize(packer.blueprint.operand_count, stand_in);
  const plan::Step longer{step.kernel, step.space, operands.data(), step.scalars};
  uint64_t row_bytes = 0;
  for (const Table& panel : panels) row_bytes += panel.element_size;

  // Returns the number of the last trip. Those past `rows` all go to the last row.
  const auto pack = [&](Runner& runner, const Strip& strip, uint32_t rows) {
    std::byte* const room = runner.panels.reserve(strip.room * rows * row_bytes);
    const auto bind = [&](const Executable& executable) {
      runner.bind(executable, longer);
      std::byte* first = room;
      for (const auto [binding, size] : panels) {
        runner.replace_table(binding, {.first = first - strip.x * size,
                                       .pitches = {strip.room * size},
                                       .extents = {step.space.extents[0], rows, 1, 1}});
        first += rows * strip.room * size;
      }
    };
    uint32_t last_trip = 0;
    bind(packer);
    runner.replace_table(operands.size() - 1, {.first = reinterpret_cast<std::byte*>(&last_trip),
                                               .extents = {1, 1, 1, 1}});
    runner.run_box(strip.x, strip.width, 1);
    bind(user);
    return last_trip;
  };
  const uint64_t room = std::max(packer.blueprint.lanes, user.blueprint.lanes);
  const uint64_t rows = uint64_t{pack(team.leader(), {0, 1, room}, 1)} + 1;
  if (rows < kLeastPackedTrips || room * rows * row_bytes > kMaxPanelBytes) return false;
  run_in_strips(user, longer, team, resources, rows * row_bytes,
                [&](Runner& runner, const Strip& strip) { pack(runner, strip, rows); });
  return true;
}

}  // namespace freshet::backend::cpu
