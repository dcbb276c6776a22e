#include "backend/gpu/schedule/expander.h"

namespace freshet::backend::gpu::schedule {

using ir::Op;
using ir::Type;
using ir::Update;
using ir::Updates;
using ir::Value;
using ir::Values;

std::vector<Values> Expander::run(std::span<const InstanceSite> sites, uint32_t run_length) {
  std::vector<Instance> instances;
  instances.reserve(sites.size());
  for (const InstanceSite& site : sites) instances.emplace_back(frame_, analysis_, site);
  std::vector<Neighbours> runs;
  for (size_t i = 0; i < sites.size(); i += run_length) {
    runs.push_back({std::span(instances).subspan(i, run_length), sites[i]});
  }

  for (const Neighbours& run : runs) read(run, false);
  std::vector<Values> yields;
  for (Instance& instance : instances) {
    instance.copy_body(false);
    yields.push_back(instance.mapped(frame_.source().body.yields));
  }
  for (const Neighbours& run : runs) {
    write(run, false);
    if (analysis_.updates.has_guarded()) run_guarded(run);
  }
  return yields;
}

Values Expander::combine(const Values& earlier, const Values& later) {
  Values both = earlier;
  both.insert(both.end(), later.begin(), later.end());
  return Instance(frame_, analysis_, {}).copy_block(frame_.source().reduction->combine, both);
}

void Expander::read(const Neighbours& run, bool guarded) {
  const Updates& updates = analysis_.updates;
  for (uint32_t param = 0; param < frame_.source().params.size(); param++) {
    if (!updates.is_read(param) || (updates.kind(param) == Update::Guarded) != guarded) continue;
    const Run memory = frame_.run_at(param, run.first, run.instances.size());
    std::vector<Values> elements(memory.length);
    if (updates.kind(param) == Update::Increment) {
      // Starting from zero, what is written is the difference.
      Values zeros;
      for (ir::Field field : memory.layout->fields) zeros.push_back(frame_.constant(field.type, 0));
      elements.assign(memory.length, zeros);
    } else {
      elements = load(frame_, memory, updates.fields_read(param));
    }
    for (size_t i = 0; i < elements.size(); i++) run.instances[i].reads[param] = elements[i];
  }
}

void Expander::write(const Neighbours& run, bool guarded) {
  const Updates& updates = analysis_.updates;
  for (uint32_t param = 0; param < frame_.source().params.size(); param++) {
    if (!updates.is_written(param) || (updates.kind(param) == Update::Guarded) != guarded) continue;
    const Run memory = frame_.run_at(param, run.first, run.instances.size());
    std::vector<Values> elements;
    for (const Instance& instance : run.instances) elements.push_back(instance.writes[param]);
    switch (updates.kind(param)) {
      case Update::Increment: send_increments(run, param, memory); break;
      case Update::Compared:
        frame_.when(differs(run, param), [&] { store(frame_, memory, elements); });
        break;
      default: store(frame_, memory, elements); break;
    }
  }
}

// A run is skipped or taken whole: memory moves in sectors that are no smaller.
void Expander::run_guarded(const Neighbours& run) {
  Value changes = frame_.boolean(false);
  for (const Instance& instance : run.instances) {
    const auto mapped = [&](Value value) { return instance.mapped(value); };
    changes = frame_.apply(Op::Or, {changes, analysis_.updates.build_guard(frame_, mapped)});
  }
  frame_.when(changes, [&] {
    read(run, true);
    for (Instance& instance : run.instances) instance.copy_body(true);
    write(run, true);
  });
}

// Nobody else touches these elements. An atomic is used because nothing waits for its load.
void Expander::send_increments(const Neighbours& run, uint32_t param, const Run& memory) {
  const ir::Layout& layout = *memory.layout;
  for (uint32_t i = 0; i < memory.length; i++) {
    for (size_t field = 0; field < layout.fields.size(); field++) {
      const Value written = run.instances[i].writes[param][field];
      if (!written) continue;
      const Value difference = frame_.convert(Type::U32, written);
      const uint32_t offset = i * layout.size + layout.fields[field].offset;
      frame_.when(frame_.with(Op::Ne, difference, 0), [&] {
        frame_.emit({.op = Op::Atomic,
                     .slot = memory.buffer,
                     .args = {frame_.with(Op::Add, memory.address, offset), difference}});
      });
    }
  }
}

Value Expander::differs(const Neighbours& run, uint32_t param) {
  Value any = frame_.boolean(false);
  for (const Instance& instance : run.instances) {
    for (size_t field = 0; field < instance.writes[param].size(); field++) {
      if (!instance.writes[param][field]) continue;
      const Values before = to_words(frame_, {instance.reads[param][field]});
      const Values after = to_words(frame_, {instance.writes[param][field]});
      for (size_t i = 0; i < before.size(); i++) {
        any = frame_.apply(Op::Or, {any, frame_.apply(Op::Ne, {before[i], after[i]})});
      }
    }
  }
  return any;
}

}  // namespace freshet::backend::gpu::schedule
