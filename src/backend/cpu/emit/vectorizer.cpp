#include "backend/cpu/emit/vectorizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <utility>

#include "backend/cpu/emit/atomics.h"
#include "backend/cpu/emit/interior.h"
#include "ir/analysis/operands.h"
#include "ir/neighbour.h"

namespace freshet::backend::cpu {
namespace {

using ir::Op;

// An arm that costs no more than this is run without asking whether any lane wants it.
constexpr uint32_t kCheapArm = 8;
constexpr uint32_t kMaxPrefetchedBytes = 8 * kCacheLine;  // of one stream, for one gang

bool is_worth_skipping(const ir::Block& arm) {
  uint32_t cost = 0;
  // A loop that no lane has entered might never end.
  ir::walk(arm, [&](const ir::Instr& instr) {
    cost += instr.op == Op::Loop ? kCheapArm + 1 : ir::info(instr.op).cost;
  });
  return cost > kCheapArm;
}

}  // namespace

Vectorizer::Vectorizer(const Gang& gang, const TileReader& tile, const ir::Kernel& kernel,
                       const Blueprint& blueprint, uint32_t height)
    : gang_(gang),
      code_(gang.code),
      tile_(tile),
      kernel_(kernel),
      blueprint_(blueprint),
      params_per_row_(kernel.params.size() / height),
      uniformity_(kernel),
      bounds_(kernel, false),
      strides_(ir::Strides::along(kernel, 0)),
      updates_(kernel),
      definitions_(ir::definitions(kernel)),
      arrays_(gang, tile, kernel, blueprint),
      stretches_(gang, tile, kernel, strides_),
      copies_(runs_singly() ? Copies() : Copies(kernel)),
      guards_(gang, kernel, [this](ir::Value value) { return reg(value); }),
      active_(constant(kInt.with_lanes(gang.lanes), -1)),
      values_(kernel.value_count) {}

std::optional<Reg> Vectorizer::emit_probe(const Reg& column, const Reg& row) {
  if (runs_singly()) return std::nullopt;
  column_ = column;
  row_ = row;
  const Interior interior = interior_of(kernel_, uniformity_);
  for (const ir::Instr* instr : interior.slice) {
    values_[instr->result().id] = emit_value(*instr, active_);
  }
  std::optional<Reg> least;
  const auto limit_to = [&](const Reg& length) {
    least = least ? code_.intrinsic("umin", {*least, length}) : length;
  };
  for (const ir::Instr* gather : interior.gathers) {
    const std::optional<Ramp>& ramp = values_[gather->args[0].id].ramp;
    if (!ramp) continue;
    const Reg extent = tile_.extent(kernel_.params[gather->slot], 0);
    limit_to(length_below(gang_, ramp->first, nameable(gang_, extent, gather->args[0].type)));
    if (ramp->length) limit_to(*ramp->length);
    interior_shifts_[gather] = code_.op("sub", code_.resize(ramp->first, kLong, false), column);
  }
  for (const ir::Instr* test : interior.tests) {
    const std::vector<Lanes> sides = lanes_of(test->args);
    const size_t moving = sides[1].ramp ? 1 : 0;
    const std::optional<Ramp>& ramp = sides[moving].ramp;
    if (!ramp) continue;
    limit_to(length_alike(gang_, test->args[0].type, ramp->first, sides[1 - moving].value));
    if (ramp->length) limit_to(*ramp->length);
    std::vector<Argument> firsts(sides.begin(), sides.end());
    firsts[moving] = {ramp->first};
    interior_answers_[test] = emit_arithmetic(gang_, *test, firsts);
  }
  if (!least) return std::nullopt;
  const Reg is_full = code_.compare("eq", tile_.active_lanes(), int_constant(gang_.lanes));
  return code_.resize(code_.select(is_full, *least, int_constant(0)), kLong, false);
}

std::vector<Reg> Vectorizer::emit_body(const Reg& column, const Reg& row, Zone zone) {
  column_ = column;
  row_ = row;
  zone_ = zone;
  active_ = constant(active_.form, -1);
  if (kernel_.group_size == 0 && zone != Zone::Interior) {
    active_ = gang_.boolean(code_.compare("slt", lane_numbers(active_.form), tile_.active_lanes()));
  }
  if (blueprint_.reaches_memory) prefetch_streams();
  emit_instances();
  return regs(kernel_.body.yields);
}

void Vectorizer::emit_body_at(std::map<uint32_t, Reg> elements) {
  given_elements_ = std::move(elements);
  emit_instances();
}

void Vectorizer::emit_instances() {
  emit_block(kernel_.body, active_);
  for (const Copy& copy : copies_.to_outputs()) emit_copy(copy, active_);
  for (const auto& [slot, written] : written_) store_output(slot, written);
}

std::vector<Reg> Vectorizer::emit_combine(const std::vector<Reg>& earlier,
                                          const std::vector<Reg>& later) {
  const ir::Block& combine = kernel_.reduction->combine;
  for (size_t i = 0; i < earlier.size(); i++) {
    values_[combine.params[i].id] = {{earlier[i]}};
    values_[combine.params[earlier.size() + i].id] = {{later[i]}};
  }
  emit_block(combine, active_);
  return regs(combine.yields);
}

Reg Vectorizer::stream_elements(uint32_t slot) const {
  if (!given_elements_.empty()) return given_elements_.at(slot);
  const ir::Param& param = kernel_.params[slot];
  const Reg row = code_.op("add", row_, slot / params_per_row_);
  const Reg offset = code_.op("mul", row, tile_.pitch(param, 1));
  return code_.element_at(code_.advance(tile_.first(param), offset), column_, param.layout.size);
}

// The processor looks only a few gangs ahead of a long body, which is too few to keep memory busy.
void Vectorizer::prefetch_streams() const {
  for (uint32_t slot = 0; slot < kernel_.params.size(); slot++) {
    const ir::Param& param = kernel_.params[slot];
    const auto stream = std::ranges::find(blueprint_.streams, param.binding, &Stream::binding);
    if (param.role == ir::Role::Scalar || stream == blueprint_.streams.end() ||
        !stream->is_loaded) {
      continue;
    }
    const Reg ahead = code_.advance(stream_elements(slot), tile_.lookahead(param));
    const uint32_t bytes = std::min(gang_.lanes * param.layout.size, kMaxPrefetchedBytes);
    for (uint32_t line = 0; line < bytes; line += kCacheLine) {
      code_.prefetch(code_.advance(ahead, line));
    }
  }
}

void Vectorizer::emit_block(const ir::Block& block, Reg mask, const OpenLoop* loop) {
  const size_t outer_selections = selections_.size();
  for (size_t i = 0; i < block.instrs.size(); i++) {
    const ir::Instr& instr = block.instrs[i];
    finish_gathers(&instr);
    if (copies_.replace(instr)) {
      if (const Copy* copy = copies_.at(instr)) emit_copy(*copy, mask);
      continue;
    }
    switch (instr.op) {
      case Op::Gather: begin_gather(instr); break;
      case Op::If: emit_if(instr, mask); break;
      case Op::Loop: emit_loop(instr, mask); break;
      case Op::Exit: mask = emit_exit(instr, mask, *loop); break;
      case Op::Scatter: i += emit_scatters(std::span(block.instrs).subspan(i), mask) - 1; break;
      case Op::ArrayStore:
        arrays_.store(instr.slot, lanes_of(instr.args[0]), reg(instr.args[1]), mask);
        break;
      case Op::ArrayAtomic:
      case Op::ScatterAtomic: emit_update(instr, mask); break;
      case Op::Fence: code_.fence("acq_rel"); break;
      case Op::Write:
        written_[instr.slot].resize(kernel_.params[instr.slot].layout.fields.size());
        written_[instr.slot][instr.field] = instr.args[0];
        break;
      default: define(instr.result(), emit_value(instr, mask));
    }
  }
  finish_gathers(nullptr);
  while (selections_.size() > outer_selections) selections_.pop_back();
}

void Vectorizer::emit_if(const ir::Instr& instr, const Reg& mask) {
  const Reg condition = reg(instr.args[0]);
  const std::vector<Variable> results = variables_for(instr.results);
  const auto run_arm = [&](size_t which, const Reg& arm_mask) {
    const ir::Block& arm = instr.blocks[which];
    emit_block(arm, arm_mask);
    for (size_t i = 0; i < results.size(); i++) {
      Reg value = reg(arm.yields[i]);
      if (which == 1 && condition.is_vector()) {
        const Reg other = code_.get(results[i]);
        value = code_.select(gang_.truth(condition), other, value);
      }
      code_.set(results[i], value);
    }
  };
  if (condition.is_vector()) {
    for (size_t which = 0; which < 2; which++) {
      const Reg arm_mask = code_.op("and", mask, code_.op("xor", condition, -which));
      if (is_worth_skipping(instr.blocks[which])) {
        code_.when(gang_.any(arm_mask), [&] { run_arm(which, arm_mask); });
      } else {
        run_arm(which, arm_mask);
      }
    }
  } else {
    code_.branch(gang_.truth(condition), [&] { run_arm(0, mask); }, [&] { run_arm(1, mask); });
  }
  bind(instr.results, results);
}

// Lanes that have left go on computing with the rest. That is harmless, since their results are
// already put by and nothing under the mask acts for them; so carried values need no blending.
void Vectorizer::emit_loop(const ir::Instr& instr, const Reg& mask) {
  const ir::Block& body = instr.blocks[0];
  OpenLoop loop{.results = variables_for(instr.results), .end = code_.label()};
  if (!runs_singly() && (uniformity_.exit_axes(instr) & 1) != 0)
    loop.running = code_.variable(mask);
  const std::vector<Variable> carried = variables_for(body.params);
  for (size_t i = 0; i < carried.size(); i++) code_.set(carried[i], reg(instr.args[i]));

  const Label top = code_.label();
  code_.jump(top);
  code_.place(top);
  bind(body.params, carried);
  for (const ir::Value param : body.params)
    values_[param.id].follows_loop = !ir::is_float(param.type);
  emit_block(body, loop.running ? code_.get(*loop.running) : mask, &loop);
  for (size_t i = 0; i < carried.size(); i++) code_.set(carried[i], reg(body.yields[i]));
  code_.jump(top);
  code_.place(loop.end);
  bind(instr.results, loop.results);
}

Reg Vectorizer::emit_exit(const ir::Instr& instr, const Reg& mask, const OpenLoop& loop) {
  // Lanes that stay may take these results too: they will get their own when they leave.
  const auto put_results_by = [&] {
    for (size_t i = 0; i < loop.results.size(); i++) {
      Reg value = reg(instr.args[i + 1]);
      if (loop.running) {
        const Reg earlier = code_.get(loop.results[i]);
        value = code_.select(gang_.truth(mask), value, earlier);
      }
      code_.set(loop.results[i], value);
    }
  };
  const Reg& condition = reg(instr.args[0]);
  const Label stay = code_.label();
  Reg staying = mask;
  if (condition.is_vector()) {
    put_results_by();
    staying = code_.op("and", mask, code_.op("xor", condition, -1));
    code_.set(*loop.running, staying);
    code_.jump(gang_.any(staying), stay, loop.end);
  } else {
    const Label leave = code_.label();
    code_.jump(gang_.truth(condition), leave, stay);
    code_.place(leave);
    put_results_by();
    code_.jump(loop.end);
  }
  code_.place(stay);
  return staying;
}

size_t Vectorizer::emit_scatters(std::span<const ir::Instr> instrs, const Reg& mask) {
  const uint32_t slot = instrs[0].slot;
  const std::span<const ir::Value> indices = indices_of(instrs[0]);
  Fields fields(kernel_.params[slot].layout.fields.size());
  size_t count = 0;
  for (const ir::Instr& instr : instrs) {
    if (instr.op != Op::Scatter || instr.slot != slot || copies_.replace(instr) ||
        !std::ranges::equal(indices_of(instr), indices))
      break;
    fields[instr.field] = reg(instr.args[0]);
    count++;
  }
  select(slot, {indices.begin(), indices.end()}).store(fields, mask);
  return count;
}

void Vectorizer::emit_update(const ir::Instr& instr, const Reg& mask) {
  const bool is_shared = instr.op == Op::ArrayAtomic;
  const uint32_t count = ir::value_count(static_cast<ir::Atomic>(instr.bits));
  const auto values = instr.args.begin() + (is_shared ? 1 : 0);
  const Selection selection = is_shared ? arrays_.select(instr.slot, lanes_of(instr.args[0]))
                                        : select(instr.slot, {values + count, instr.args.end()});
  const std::optional<Reg> old =
      emit_atomic(gang_, instr, selection, regs({values, values + count}), mask,
                  is_shared ? Rivals::None : Rivals::OtherThreads);
  if (old) define(instr.result(), {{*old}});
}

Lanes Vectorizer::emit_value(const ir::Instr& instr, const Reg& mask) {
  if (const ir::Value same = bounds_.idle_result(instr)) return values_[same.id];
  if (zone_ == Zone::Interior && interior_answers_.contains(&instr))
    return {{interior_answers_[&instr]}};
  const ir::Effect effect = ir::info(instr.op).effect;
  if (effect <= ir::Effect::Library) {
    const std::vector<Lanes> lanes = lanes_of(instr.args);
    const std::vector<Argument> args(lanes.begin(), lanes.end());
    if (effect == ir::Effect::Library) return {{emit_library_call(gang_, instr.op, args, mask)}};
    Lanes result{{emit_arithmetic(gang_, instr, args)}};
    if (instr.op == Op::Const) result.constant = instr.bits;
    result.ramp = ramp_of(gang_, instr, lanes);
    result.follows_loop = std::ranges::any_of(lanes, &Lanes::follows_loop);
    return result;
  }
  const auto param = [&]() -> const ir::Param& { return kernel_.params[instr.slot]; };
  switch (instr.op) {
    case Op::Position:
    case Op::InputPosition: return emit_position(instr.field);
    case Op::SpaceExtent: return {{tile_.space(instr.field)}};
    case Op::Extent: return {{tile_.extent(param(), instr.field)}};
    case Op::Scalar: return {{tile_.scalar(param(), instr.field)}};
    case Op::Read:
      return {{load_field(gang_, param().layout, instr.field, stream_elements(instr.slot))}};
    case Op::Neighbour: return {{load_neighbour(instr)}};
    case Op::ScatterRead: {
      Selection selection = select(instr.slot, instr.args);
      selection.find();
      return {{selection.load(instr.field)}};
    }
    case Op::ArrayLoad: return {{arrays_.load(instr.slot, lanes_of(instr.args[0]))}};
    case Op::Shuffle: {
      const Reg all = gang_.widen(reg(instr.args[0]));
      const uint32_t flipped = values_[instr.args[1].id].constant.value();
      return {
          {code_.shuffle(all, all, gang_.lanes, [=](uint32_t lane) { return lane ^ flipped; })}};
    }
    case Op::ThreadId: return {{lane_numbers(active_.form)}, Ramp{int_constant(0)}};
    default:
      throw std::logic_error(fmt::format("kernel '{}' is not one instance: it uses {}",
                                         kernel_.name, ir::info(instr.op).name));
  }
}

Selection Vectorizer::select(uint32_t slot, const ir::Values& indices) const {
  return {gang_, table_view(tile_, kernel_.params[slot]), indices, lanes_of(indices)};
}

Lanes Vectorizer::emit_position(uint32_t axis) const {
  Reg position = tile_.origin(axis);
  if (axis <= 1) {
    position = code_.op("add", position, code_.resize(axis == 0 ? column_ : row_, kInt, false));
  }
  if (axis != 0) return {{position}};
  return {{gang_.ramp(position)}, Ramp{position}};
}

// Only the phases of a sweep have these, and their planes are padded.
Reg Vectorizer::load_neighbour(const ir::Instr& instr) const {
  const ir::Instr& read = *definitions_[instr.args[0].id];
  const ir::Param& param = kernel_.params[read.slot];
  const ir::Offset offset = ir::Offset::of(instr);
  Reg place = stream_elements(read.slot);
  for (uint32_t axis = ir::kMaxStencilRank; axis-- > 0;) {
    const int64_t steps = offset.steps[axis];
    if (steps != 0) place = code_.advance(place, code_.op("mul", tile_.pitch(param, axis), steps));
  }
  return load_field(gang_, param.layout, read.field, place);
}

// Each load is put off until it is needed, so that no vector is held across the tests that find the
// elements of the gathers which follow, or takes a register early.
void Vectorizer::begin_gather(const ir::Instr& instr) {
  if (stretches_.has(instr)) {
    values_[instr.result().id] = {{stretches_.load(instr, lanes_of(instr.args))}};
    return;
  }
  auto known = std::ranges::find_if(selections_, [&](const KnownSelection& other) {
    return other.slot == instr.slot && other.indices == instr.args;
  });
  if (known == selections_.end()) {
    Selection selection = select(instr.slot, instr.args);
    if (zone_ == Zone::Interior && interior_shifts_.contains(&instr)) {
      selection.find_at(code_.op("add", interior_shifts_[&instr], column_));
    } else {
      selection.find();
    }
    selections_.push_back({instr.slot, instr.args, std::move(selection)});
    known = std::prev(selections_.end());
  }
  begun_gathers_.emplace_back(&instr, &known->selection);
}

// Those whose values the instruction uses. An effect, or the end of a block (null), needs them all.
void Vectorizer::finish_gathers(const ir::Instr* user) {
  const bool needs_all = user == nullptr || ir::info(user->op).effect >= ir::Effect::Mutates;
  for (const auto& [gather, selection] : std::exchange(begun_gathers_, {})) {
    if (needs_all || std::ranges::count(user->args, gather->result()) != 0) {
      values_[gather->result().id] = {{selection->load(gather->field)}};
    } else {
      begun_gathers_.emplace_back(gather, selection);
    }
  }
}

void Vectorizer::emit_copy(const Copy& copy, const Reg& mask) const {
  const Cells from = cells_of(*copy.load);
  cpu::emit_copy(gang_, copy, from, cells_of(*copy.stores[0]), mask);
}

Cells Vectorizer::cells_of(const ir::Instr& access) const {
  if (access.op == Op::ArrayLoad || access.op == Op::ArrayStore) return arrays_.cells(access.slot);
  const ir::Param& param = kernel_.params[access.slot];
  const auto offset = [&param](uint32_t field) { return param.layout.fields[field].offset; };
  if (access.op == Op::Scalar)
    return {[first = tile_.place_of_scalar(param)](const Reg&) { return first; }, offset};
  if (access.op == Op::Read || access.op == Op::Write) {
    return {[this, &param, first = stream_elements(access.slot)](const Reg& lane) {
              return code_.element_at(first, lane, param.layout.size);
            },
            offset};
  }
  const std::span<const ir::Value> indices = indices_of(access);
  const auto chosen =
      std::make_shared<Selection>(select(access.slot, {indices.begin(), indices.end()}));
  return {[chosen, places = chosen->places()](const Reg& lane) { return places(lane); }, offset};
}

void Vectorizer::store_output(uint32_t slot, const ir::Values& written) {
  const ir::Param& param = kernel_.params[slot];
  Fields fields(written.size());
  for (size_t i = 0; i < written.size(); i++) {
    if (written[i]) fields[i] = reg(written[i]);
  }
  const Reg place = stream_elements(slot);
  if (param.role == ir::Role::Target) return store_fields(gang_, param.layout, fields, place);
  if (!std::ranges::find(blueprint_.streams, param.binding, &Stream::binding)->is_loaded) {
    store_fields(gang_, param.layout, fields, place,
                 blueprint_.reaches_memory ? std::optional(tile_.streams_stores()) : std::nullopt);
    return;
  }
  if (!updates_.is_conditional(slot)) {
    store_fields(gang_, param.layout, fields, place);
    return;
  }
  // A cache line that is not stored to need not be written back. Unchanged elements are sent to
  // the stack instead, since a branch on them would be hard to predict.
  Reg changed = constant(active_.form, 0);
  for (size_t i = 0; i < fields.size(); i++) {
    if (!fields[i]) continue;
    if (const std::optional<Reg> guard = guards_.may_change(slot, i, written[i])) {
      changed = code_.op("or", changed, *guard);
      continue;
    }
    const Form bits = fields[i]->form.as_integer();
    const Reg before = code_.cast("bitcast", load_field(gang_, param.layout, i, place), bits);
    const Reg after = code_.cast("bitcast", *fields[i], bits);
    changed = code_.op("or", changed, gang_.boolean(code_.compare("ne", before, after)));
  }
  const Reg nowhere = code_.stack_memory(uint64_t{gang_.lanes} * param.layout.size);
  store_fields(gang_, param.layout, fields,
               code_.select_blindly(gang_.any(changed), place, nowhere));
}

void Vectorizer::define(ir::Value value, Lanes lanes) {
  if (runs_singly() && lanes.value.is_vector()) lanes = {{code_.extract(lanes.value, 0)}};
  values_[value.id] = std::move(lanes);
}

std::vector<Reg> Vectorizer::regs(const ir::Values& values) const {
  std::vector<Reg> found;
  for (const ir::Value value : values) found.push_back(reg(value));
  return found;
}

Lanes Vectorizer::lanes_of(ir::Value value) const {
  Lanes lanes = values_[value.id];
  lanes.stride = strides_[value];
  lanes.may_be_negative = bounds_[value].low < 0;
  return lanes;
}

std::vector<Lanes> Vectorizer::lanes_of(const ir::Values& values) const {
  std::vector<Lanes> found;
  for (const ir::Value value : values) found.push_back(lanes_of(value));
  return found;
}

// They start as zeros, since a lane that never sets one must still hold a defined value.
std::vector<Variable> Vectorizer::variables_for(const ir::Values& values) const {
  std::vector<Variable> variables;
  for (const ir::Value value : values) {
    const uint32_t lanes = !runs_singly() && uniformity_.varies_along(value, 0) ? gang_.lanes : 0;
    variables.push_back(code_.variable(constant(form_of(value.type).with_lanes(lanes), 0)));
  }
  return variables;
}

void Vectorizer::bind(const ir::Values& values, const std::vector<Variable>& variables) {
  for (size_t i = 0; i < values.size(); i++) values_[values[i].id] = {{code_.get(variables[i])}};
}

}  // namespace freshet::backend::cpu
