#include "backend/cpu/emit/module.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backend/cpu/emit/vectorizer.h"
#include "backend/cpu/stack.h"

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

// There is at least one row from `first` to `end`.
void emit_rows(const Gang& gang, const Frame& frame, const ir::Kernel& kernel,
               const Blueprint& blueprint, const Reg& first, const Reg& end) {
  Assembler& code = gang.code;
  Vectorizer vectorizer(gang, frame, kernel, blueprint);
  code.repeat(first, end, 1, [&](const Reg& row) {
    code.repeat(long_constant(0), frame.width(), gang.lanes, [&](const Reg& column) {
      const std::vector<Reg> element = vectorizer.emit_body(column, row);
      if (!kernel.reduction) return;
      const ir::Param& target = kernel.params[kernel.reduction->target];
      const Reg place = vectorizer.stream_elements(kernel.reduction->target);
      const Partial partial(gang, element);
      code.when(frame.accumulates(), [&] {
        partial.set(vectorizer.emit_combine(load_all(gang, target.layout, place), element));
      });
      store_all(gang, target.layout, partial.get(), place);
    });
  });
}

// The same for a multiple of the blueprint's height.
void emit_stacked_rows(const Gang& gang, const Frame& frame, const ir::Kernel& kernel,
                       const Blueprint& blueprint, const Reg& end) {
  Assembler& code = gang.code;
  const ir::Kernel stacked = stack_rows(kernel, blueprint.height);
  Vectorizer vectorizer(gang, frame, stacked, blueprint, blueprint.height);
  code.repeat(long_constant(0), end, blueprint.height, [&](const Reg& row) {
    code.repeat(long_constant(0), frame.width(), gang.lanes,
                [&](const Reg& column) { vectorizer.emit_body(column, row); });
  });
}

void emit_run(const Gang& gang, const ir::Kernel& kernel, const Blueprint& blueprint) {
  Assembler& code = gang.code;
  const Frame frame(code);
  const Reg top = long_constant(0);
  const Reg rows = frame.rows();
  if (blueprint.height == 1) {
    emit_rows(gang, frame, kernel, blueprint, top, rows);
  } else {
    const Reg rest = code.op("sub", rows, code.op("urem", rows, blueprint.height));
    code.when(code.compare("ne", rest, top),
              [&] { emit_stacked_rows(gang, frame, kernel, blueprint, rest); });
    code.when(code.compare("ne", rest, rows),
              [&] { emit_rows(gang, frame, kernel, blueprint, rest, rows); });
  }
  // Stores that bypass the cache are not otherwise ordered before the news that the tile is done.
  code.when(frame.streams_stores(), [&] { code.fence("seq_cst"); });
}

// A gang of one lane: the groups are short and independent, so the processor overlaps them.
void emit_fold(const Gang& gang, const ir::Kernel& kernel, const Blueprint& blueprint) {
  Assembler& code = gang.code;
  const Frame frame(code);
  const Reg from = code.parameter(kPointer);
  const Variable to = code.variable(code.parameter(kPointer));
  const Reg outer = code.parameter(kLong);
  const Reg length = code.parameter(kLong);
  const Reg inner = code.parameter(kLong);
  const ir::Layout& layout = kernel.params[kernel.reduction->target].layout;
  Vectorizer vectorizer(gang, frame, kernel, blueprint);

  const Reg pitch = code.op("mul", inner, layout.size);
  const auto fold_rows = [&](const Reg& top, const Reg& rows_left, const Reg& column) {
    const Reg index = code.op("add", code.op("mul", top, inner), column);
    // Frozen, or LLVM would keep a pointer to each row up to date through all three loops.
    Reg element = code.op("freeze", code.element_at(from, index, layout.size));
    const Partial partial(gang, load_all(gang, layout, element));
    const Label done = code.label();
    for (uint64_t row = 1; row < kFanIn; row++) {
      const Label more = code.label();
      code.jump(code.compare("ugt", rows_left, long_constant(row)), more, done);
      code.place(more);
      element = code.advance(element, pitch);
      const std::vector<Reg> later = load_all(gang, layout, element);
      partial.set(vectorizer.emit_combine(partial.get(), later));
    }
    code.jump(done);
    code.place(done);
    const Reg place = code.get(to);
    store_all(gang, layout, partial.get(), place);
    code.set(to, code.advance(place, layout.size));
  };
  code.repeat(long_constant(0), outer, 1, [&](const Reg& run) {
    const Reg start = code.op("mul", run, length);
    const Reg end = code.op("add", start, length);
    code.repeat(start, end, kFanIn, [&](const Reg& top) {
      const Reg rows_left = code.op("sub", end, top);
      code.repeat(long_constant(0), inner, 1,
                  [&](const Reg& column) { fold_rows(top, rows_left, column); });
    });
  });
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
  emit_run(Gang(run, machine, blueprint.lanes), kernel, blueprint);
  std::string functions = run.finish(kRunName, attributes);
  if (kernel.reduction) {
    Assembler fold(declarations);
    emit_fold(Gang(fold, machine, 1), kernel, blueprint);
    functions += fold.finish(kFoldName, attributes);
  }
  return fmt::format("{}\n{}", fmt::join(declarations, "\n"), functions);
}

}  // namespace freshet::backend::cpu
