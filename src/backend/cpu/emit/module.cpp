#include "backend/cpu/emit/module.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "backend/cpu/emit/partials.h"
#include "backend/cpu/emit/vectorizer.h"
#include "ir/passes/hoist.h"
#include "ir/passes/jam.h"
#include "ir/simplify.h"
#include "ir/splice.h"

namespace freshet::backend::cpu {
namespace {

std::vector<Reg> load_all(const Gang& gang, const ir::Layout& layout, const Reg& first) {
  std::vector<Reg> fields;
  for (uint32_t i = 0; i < layout.fields.size(); i++) {
    fields.push_back(load_field(gang, layout, i, first));
  }
  return fields;
}

void store_all(const Gang& gang, const ir::Layout& layout, const std::vector<Reg>& fields,
               const Reg& first) {
  store_fields(gang, layout, Fields(fields.begin(), fields.end()), first);
}

// A partial result in registers.
class Partial {
 public:
  Partial(const Gang& gang, const std::vector<Reg>& fields) : code_(gang.code) {
    for (const Reg& field : fields) fields_.push_back(code_.variable(gang.widen(field)));
  }

  std::vector<Reg> get() const {
    std::vector<Reg> fields;
    for (const Variable& field : fields_) fields.push_back(code_.get(field));
    return fields;
  }

  void set(const std::vector<Reg>& fields) const {
    for (size_t i = 0; i < fields.size(); i++) code_.set(fields_[i], fields[i]);
  }

 private:
  Assembler& code_;
  std::vector<Variable> fields_;
};

// Takes a row in runs of gangs. With `splits`, those in its interior get code of their own.
void emit_row(const Gang& gang, const TileReader& tile, Vectorizer& vectorizer, const Reg& row,
              bool splits, const std::function<void(const Reg& column, Zone zone)>& emit_gang) {
  Assembler& code = gang.code;
  const Reg width = tile.width();
  const Reg last = code.op("sub", width, gang.lanes);
  const Reg starts_end = code.op("add", last, 1);
  const Variable reached = code.variable(long_constant(0));
  const Label again = code.label();
  const Label done = code.label();
  code.jump(again);
  code.place(again);
  const Reg first = code.intrinsic("umin", {code.get(reached), last});
  const auto run_until = [&](const Reg& end, Zone zone) {
    code.set(reached, code.repeat(first, end, gang.lanes,
                                  [&](const Reg& column) { emit_gang(column, zone); }));
  };
  if (const std::optional<Reg> interior =
          splits ? vectorizer.emit_probe(first, row) : std::nullopt) {
    const auto run_edge = [&] {
      emit_gang(first, Zone::Anywhere);
      code.set(reached, code.op("add", first, gang.lanes));
    };
    const Reg end = code.intrinsic("umin", {code.op("add", first, *interior), starts_end});
    code.branch(code.compare("ult", first, end), [&] { run_until(end, Zone::Interior); }, run_edge);
  } else {
    run_until(starts_end, Zone::Anywhere);
  }
  code.jump(code.compare("ult", code.get(reached), width), again, done);
  code.place(done);
}

// Each target has partial results of its own.
void emit_accumulation(const Gang& gang, const TileReader& tile, const ir::Kernel& kernel,
                       Vectorizer& vectorizer, const std::vector<Reg>& element) {
  const Partial partial(gang, element);
  gang.code.when(tile.accumulates(), [&] {
    std::vector<Reg> earlier;
    for (const uint32_t target : kernel.reduction->targets) {
      const Reg place = vectorizer.stream_elements(target);
      for (const Reg& field : load_all(gang, kernel.params[target].layout, place))
        earlier.push_back(field);
    }
    partial.set(vectorizer.emit_combine(earlier, element));
  });
  const std::vector<Reg> fields = partial.get();
  auto next = fields.begin();
  for (const uint32_t target : kernel.reduction->targets) {
    const ir::Layout& layout = kernel.params[target].layout;
    const auto first = std::exchange(next, next + std::ssize(layout.fields));
    store_all(gang, layout, {first, next}, vectorizer.stream_elements(target));
  }
}

// There is at least one row from `first` to `end`. Rows that jamming leaves over are too few to
// split.
void emit_rows(const Gang& gang, const TileReader& tile, const ir::Kernel& kernel,
               const Blueprint& blueprint, const Reg& first, const Reg& end) {
  Assembler& code = gang.code;
  Vectorizer vectorizer(gang, tile, kernel, blueprint);
  code.repeat(first, end, 1, [&](const Reg& row) {
    emit_row(gang, tile, vectorizer, row, blueprint.height == 1, [&](const Reg& column, Zone zone) {
      const std::vector<Reg> element = vectorizer.emit_body(column, row, zone);
      if (kernel.reduction) emit_accumulation(gang, tile, kernel, vectorizer, element);
    });
  });
}

// The same for a multiple of the blueprint's height.
void emit_jammed_rows(const Gang& gang, const TileReader& tile, const ir::Kernel& kernel,
                      const Blueprint& blueprint, const Reg& end) {
  ir::Kernel jammed = ir::jam_rows(kernel, blueprint.height);
  // That shows the rows of a transpose to be neighbours.
  if (!blueprint.has_loops) jammed = ir::simplify(jammed);
  Vectorizer vectorizer(gang, tile, jammed, blueprint, blueprint.height);
  gang.code.repeat(long_constant(0), end, blueprint.height, [&](const Reg& row) {
    emit_row(gang, tile, vectorizer, row, true,
             [&](const Reg& column, Zone zone) { vectorizer.emit_body(column, row, zone); });
  });
}

void emit_run(const Gang& gang, const ir::Kernel& kernel, const Blueprint& blueprint) {
  Assembler& code = gang.code;
  const TileReader tile(code);
  const Reg top = long_constant(0);
  const Reg rows = tile.rows();
  if (kernel.reduction && has_large_partials(kernel)) {
    code.branch(
        tile.accumulates(),
        [&] { emit_rows(gang, tile, folding_into_partials(kernel), blueprint, top, rows); },
        [&] { emit_rows(gang, tile, starting_partials(kernel), blueprint, top, rows); });
  } else if (blueprint.height == 1) {
    emit_rows(gang, tile, kernel, blueprint, top, rows);
  } else {
    const Reg rest = code.op("sub", rows, code.op("urem", rows, blueprint.height));
    code.when(code.compare("ne", rest, top),
              [&] { emit_jammed_rows(gang, tile, kernel, blueprint, rest); });
    code.when(code.compare("ne", rest, rows),
              [&] { emit_rows(gang, tile, kernel, blueprint, rest, rows); });
  }
  // Stores that bypass the cache are not otherwise ordered before the news that the tile is done.
  code.when(tile.streams_stores(), [&] { code.fence("seq_cst"); });
}

// Elements that are folded into one: kFanIn of them, or as many as are left.
struct Column {
  Reg first;
  Reg pitch;
  Reg rows_left;
  Reg result;
};

void fold_in_registers(const Gang& gang, const TileReader& tile, const ir::Kernel& kernel,
                       const Blueprint& blueprint, const Column& column) {
  Assembler& code = gang.code;
  const ir::Layout& layout = kernel.params[kernel.reduction->target()].layout;
  Vectorizer vectorizer(gang, tile, kernel, blueprint);
  Reg element = column.first;
  const Partial partial(gang, load_all(gang, layout, element));
  const Label done = code.label();
  for (uint64_t row = 1; row < kFanIn; row++) {
    const Label more = code.label();
    code.jump(code.compare("ugt", column.rows_left, long_constant(row)), more, done);
    code.place(more);
    element = code.advance(element, column.pitch);
    const std::vector<Reg> later = load_all(gang, layout, element);
    partial.set(vectorizer.emit_combine(partial.get(), later));
  }
  code.jump(done);
  code.place(done);
  store_all(gang, layout, partial.get(), column.result);
}

// The result may be in the place of the first element, but of no later one.
void fold_in_memory(const Gang& single, const TileReader& tile, const ir::Kernel& kernel,
                    const Blueprint& blueprint, const Column& column) {
  Assembler& code = single.code;
  const uint32_t target = kernel.reduction->target();
  code.move_bytes(column.result, column.first, kernel.params[target].layout.size);
  const ir::Kernel step = folding_two_partials(kernel);
  const auto later = static_cast<uint32_t>(step.params.size() - 1);
  const Reg rows = code.intrinsic("umin", {column.rows_left, long_constant(kFanIn)});
  code.when(code.compare("ugt", rows, long_constant(1)), [&] {
    code.repeat(long_constant(1), rows, 1, [&](const Reg& row) {
      const Reg element = code.advance(column.first, code.op("mul", row, column.pitch));
      Vectorizer(single, tile, step, blueprint)
          .emit_body_at({{target, column.result}, {later, element}});
    });
  });
}

// Mostly in a gang of one lane: the groups are short and independent, so the processor overlaps
// them.
void emit_fold(const Gang& single, const ir::Kernel& kernel, const Blueprint& blueprint) {
  Assembler& code = single.code;
  const TileReader tile(code);
  const Reg from = code.parameter(kPointer);
  const Variable to = code.variable(code.parameter(kPointer));
  const Reg outer = code.parameter(kLong);
  const Reg length = code.parameter(kLong);
  const Reg inner = code.parameter(kLong);
  const ir::Layout& layout = kernel.params[kernel.reduction->target()].layout;

  const Reg pitch = code.op("mul", inner, layout.size);
  const auto fold_rows = [&](const Gang& gang, const Reg& top, const Reg& rows_left,
                             const Reg& column) {
    const Reg index = code.op("add", code.op("mul", top, inner), column);
    // Frozen, or LLVM would keep a pointer to each row up to date through all three loops.
    const Reg first = code.op("freeze", code.element_at(from, index, layout.size));
    const Column group{first, pitch, rows_left, code.get(to)};
    if (has_large_partials(kernel)) {
      fold_in_memory(gang, tile, kernel, blueprint, group);
    } else {
      fold_in_registers(gang, tile, kernel, blueprint, group);
    }
    code.set(to, code.advance(group.result, uint64_t{layout.size} * gang.lanes));
  };
  const auto fold_all = [&](const Gang& gang) {
    code.repeat(long_constant(0), outer, 1, [&](const Reg& run) {
      const Reg start = code.op("mul", run, length);
      const Reg end = code.op("add", start, length);
      code.repeat(start, end, kFanIn, [&](const Reg& top) {
        const Reg rows_left = code.op("sub", end, top);
        code.repeat(long_constant(0), inner, gang.lanes,
                    [&](const Reg& column) { fold_rows(gang, top, rows_left, column); });
      });
    });
  };
  if (!blueprint.is_commutative || layout.size > kMaxWideFoldBytes) return fold_all(single);
  code.branch(
      code.compare("eq", code.op("urem", inner, kFoldLanes), long_constant(0)),
      [&] { fold_all(Gang(code, single.machine, kFoldLanes)); }, [&] { fold_all(single); });
}

}  // namespace

std::string emit_module(const ir::Kernel& kernel, const Blueprint& blueprint,
                        const Machine& machine) {
  // LLVM otherwise holds back from 512-bit registers on some processors that have them.
  const std::string attributes =
      fmt::format(R"(nounwind "prefer-vector-width"="{0}" "min-legal-vector-width"="{0}")",
                  8 * machine.instructions.vector_bytes);
  std::set<std::string> declarations;
  Assembler run(declarations);
  const Gang gang(run, machine, blueprint.lanes);
  std::optional<ir::Kernel> reshaped;
  if (blueprint.height == 1 && ir::holds_rows(kernel))
    reshaped = ir::simplify(ir::hoist_gathers(kernel));
  if (blueprint.rows != WalkedRows::None) reshaped = reshape_row_loops(reshaped.value_or(kernel));
  emit_run(gang, reshaped ? *reshaped : kernel, blueprint);
  std::string functions = run.finish(kRunName, attributes);
  for (size_t i = 0; i < blueprint.targets.size(); i++) {
    Assembler fold(declarations);
    emit_fold(Gang(fold, machine, 1), ir::combination_for(kernel, i), blueprint);
    functions += fold.finish(kFoldName + std::to_string(i), attributes);
  }
  return fmt::format("{}\n{}", fmt::join(declarations, "\n"), functions);
}

}  // namespace freshet::backend::cpu
