#include "backend/gpu/schedule/instance.h"

#include <algorithm>
#include <set>

#include "ir/analysis/operands.h"

namespace freshet::backend::gpu::schedule {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;
using Kind = Quantity::Kind;

Analysis::Analysis(const ThreadFrame& frame)
    : bounds(frame.source(), frame.variant().narrow),
      updates(frame.source()),
      uniformity(frame.source()),
      definitions(ir::definitions(frame.source())),
      spans(find_spans(frame.source())) {}

Instance::Instance(ThreadFrame& frame, const Analysis& analysis, const InstanceSite& site)
    : Rewriter(frame.source(), frame), frame_(frame), analysis_(analysis), site_(site) {
  for (const ir::Param& param : source().params) reads.emplace_back(param.layout.fields.size());
  writes = reads;
}

void Instance::copy_body(bool guarded) {
  const std::vector<Instr>& instrs = source().body.instrs;
  for (size_t i = 0; i < instrs.size(); i++) {
    if (analysis_.updates.is_guarded(i) == guarded) bind(instrs[i].results, rewrite(instrs[i]));
  }
}

Values Instance::rewrite(const Instr& instr) {
  // Most of the clamps of local and shared arrays are idle.
  if (const Value same = analysis_.bounds.idle_result(instr)) return {mapped(same)};
  switch (instr.op) {
    case Op::Scalar:
    case Op::SpaceExtent:
    case Op::Extent:
      return {frame_.argument(*quantity_of(source(), analysis_.definitions, instr.result()))};
    case Op::Position:
    case Op::InputPosition: return {frame_.convert(Type::I32, site_.position[instr.field])};
    case Op::Read: return {reads[instr.slot][instr.field]};
    case Op::Write: writes[instr.slot][instr.field] = mapped(instr.args[0]); return {};
    case Op::Gather:
    case Op::ScatterRead:
    case Op::Scatter:
      if (const auto led = analysis_.spans.find(&instr); led != analysis_.spans.end()) {
        access(led->second);
      }
      return mapped(instr.results);
    case Op::ScatterAtomic: return change_atomically(instr);
    case Op::Div:
    case Op::Rem: return {divide(instr)};
    default: break;
  }
  if (info(instr.op).effect == ir::Effect::Library) return {call_library(instr)};
  return copy(instr, instr.slot);
}

// One test stands for the clamps of all the elements, which then lie at fixed distances.
void Instance::access(const Span& span) {
  Values loaded;
  if (span.last_offset == 0 || !frame_.variant().narrow) {
    loaded = access_clamped(span.members);
  } else {
    const auto [first, offset] = span.members.front();
    const Value index = frame_.convert(Type::U32, mapped(indices_of(*first)[0]));
    const Value lowest = frame_.with(Op::Sub, index, offset);
    const Quantity extent{Kind::Extent, Type::I32, source().params[first->slot].binding};
    const Value starts = frame_.with(Op::Sub, frame_.argument(extent), span.last_offset);
    const auto is_inside = [&](const Span::Member& member) {
      return !analysis_.bounds.clamp_of(*member.access, 0).below && stays_under(*member.access, 0);
    };
    loaded = frame_.branch(
        std::ranges::all_of(span.members, is_inside)
            ? frame_.boolean(true)
            : frame_.less(lowest, frame_.convert(Type::U32, frame_.with(Op::Max, starts, 0))),
        [&] { return access_in_bounds(span, lowest); },
        [&] { return access_clamped(span.members); });
  }
  for (size_t i = 0; i < loaded.size(); i++) bind(span.members[i].access->results, {loaded[i]});
}

// These three return what each member loads, or nothing if they are scatters.

// In program order, since clamped scatters may meet. Only the first index need exist yet.
Values Instance::access_clamped(Members members) {
  const Value anchor = mapped(indices_of(*members.front().access)[0]);
  const int64_t anchor_offset = members.front().offset;
  Values loaded;
  while (!members.empty()) {
    const auto [first, offset] = members.front();
    size_t count = 1;
    while (count < members.size() && members[count].offset == offset) count++;
    const Value x =
        offset == anchor_offset ? anchor : frame_.with(Op::Add, anchor, offset - anchor_offset);
    const Run element = element_in_row(*first, clamped(*first, 0, x));
    const Values fields = access_run(element, offset, members.first(count));
    loaded.insert(loaded.end(), fields.begin(), fields.end());
    members = members.subspan(count);
  }
  return loaded;
}

Values Instance::access_in_bounds(const Span& span, Value lowest) {
  const Run start = element_in_row(*span.members.front().access, lowest);
  const uint32_t longest =
      frame_.variant().rows_aligned ? std::min(span.period, whole_run_length(*start.layout)) : 1;
  std::set<uint32_t> offsets;
  for (const Span::Member& member : span.members) offsets.insert(member.offset);

  Values loaded;
  for (auto next = offsets.begin(); next != offsets.end();) {
    const uint32_t offset = *next;
    const auto is_whole = [&](uint32_t length) {
      return (span.phase + offset) % length == 0 &&
             std::distance(next, offsets.lower_bound(offset + length)) == length;
    };
    Run run = start;
    run.address = frame_.with(Op::Add, start.address, int64_t{offset} * start.layout->size);
    for (run.length = longest; !is_whole(run.length);) run.length /= 2;
    const Values fields = access_run(run, offset, span.members);
    loaded.resize(fields.size());
    for (size_t i = 0; i < fields.size(); i++) loaded[i] = fields[i] ? fields[i] : loaded[i];
    std::advance(next, run.length);
  }
  return loaded;
}

// The run starts at `offset` in the span. Members that lie outside it get no value.
Values Instance::access_run(const Run& run, uint32_t offset, Members members) {
  const bool scatters = members.front().access->op == Op::Scatter;
  const auto is_inside = [&](const Span::Member& member) {
    return member.offset - offset < run.length;
  };
  std::vector<bool> wanted(run.layout->fields.size());
  std::vector<Values> elements(run.length, Values(wanted.size()));
  for (const Span::Member& member : members) {
    if (!is_inside(member)) continue;
    const Instr& instr = *member.access;
    wanted[instr.field] = true;
    if (scatters) elements[member.offset - offset][instr.field] = mapped(instr.args[0]);
  }
  if (scatters) {
    store(frame_, run, elements);
    return {};
  }
  elements = load(frame_, run, wanted);
  Values loaded;
  for (const Span::Member& member : members) {
    loaded.push_back(is_inside(member) ? elements[member.offset - offset][member.access->field]
                                       : Value{});
  }
  return loaded;
}

Values Instance::change_atomically(const Instr& instr) {
  const Run element = indexed_element(instr);
  Values args = mapped(instr.args);
  args.resize(args.size() - indices_of(instr).size());
  args.insert(args.begin(),
              frame_.with(Op::Add, element.address, element.layout->fields[instr.field].offset));
  return frame_.emit(
      {.op = Op::Atomic, .slot = element.buffer, .bits = instr.bits, .args = std::move(args)},
      ir::types_of(instr.results));
}

Run Instance::indexed_element(const Instr& instr) {
  return element_in_row(instr, clamped(instr, 0, mapped(indices_of(instr)[0])));
}

// `x` is in range, and stands for the access's first index.
Run Instance::element_in_row(const Instr& instr, Value x) {
  Values coordinates = {x};
  for (Value index : indices_of(instr).subspan(1)) {
    coordinates.push_back(clamped(instr, coordinates.size(), mapped(index)));
  }
  return frame_.element_at(instr.slot, coordinates);
}

// Whether the access needs no clamp from above along this axis.
bool Instance::stays_under(const Instr& instr, uint32_t axis) const {
  const ir::Clamp clamp = analysis_.bounds.clamp_of(instr, axis);
  const uint32_t operand = source().params[instr.slot].binding;
  const bool is_congruent = operand < 64 && (frame_.variant().congruent >> operand & 1) != 0;
  return !clamp.above || (is_congruent && clamp.is_idle_in_space) ||
         (frame_.strategy().covered && clamp.idle_from_extent);
}

// `value` is the thread's copy of the access's index along this axis.
Value Instance::clamped(const Instr& instr, uint32_t axis, Value value) {
  const Value index = indices_of(instr)[axis];
  const uint32_t operand = source().params[instr.slot].binding;
  if (analysis_.bounds.clamp_of(instr, axis).below) value = frame_.with(Op::Max, value, 0);
  value = frame_.convert(index.type == Type::I64 ? Type::U64 : Type::U32, value);
  if (stays_under(instr, axis)) return value;
  const Value extent = frame_.argument({Kind::Extent, Type::U32, operand, axis});
  const Value last = frame_.convert(value.type, frame_.with(Op::Sub, extent, 1));
  return frame_.apply(Op::Min, {value, last});
}

// The host knows a uniform divisor, and prepares a multiplication in its place.
Value Instance::divide(const Instr& instr) {
  const Type type = instr.result().type;
  const bool is_word = type == Type::I32 || type == Type::U32;
  const std::optional<Quantity> divisor =
      quantity_of(source(), analysis_.definitions, instr.args[1]);
  if (!is_word || !divisor || divisor->kind == Kind::Constant) return copy(instr, 0).front();

  const Value a = mapped(instr.args[0]);
  const Value b = mapped(instr.args[1]);
  const bool a_has_sign = analysis_.bounds[instr.args[0]].low < 0;
  const Value magnitude = frame_.convert(Type::U32, a_has_sign ? frame_.apply(Op::Abs, {a}) : a);
  const Division division = frame_.divide(
      magnitude, computed(Op::Convert, Type::U32, {computed(Op::Abs, type, {*divisor})}), false);
  const Value result =
      frame_.convert(type, instr.op == Op::Div ? division.quotient : division.remainder);
  if (type == Type::U32 || (instr.op == Op::Rem && !a_has_sign)) return result;
  const Value sign = instr.op == Op::Div ? frame_.apply(Op::Xor, {a, b}) : a;
  return frame_.select(frame_.with(Op::Lt, sign, 0), frame_.apply(Op::Neg, {result}), result);
}

// A device's compiler would evaluate a call on constants with its host's library, and so give
// other bits. It cannot once they have met a zero that arrives as an argument.
Value Instance::call_library(const Instr& instr) {
  Values args;
  for (Value arg : instr.args) {
    Value value = mapped(arg);
    if (analysis_.uniformity.is_uniform(arg)) {
      const Type type = arg.type == Type::F32 ? Type::U32 : Type::U64;
      const Values bits = {frame_.bitcast(type, value), frame_.argument({Kind::Constant, type})};
      value = frame_.bitcast(arg.type, frame_.apply(Op::Xor, bits));
    }
    args.push_back(value);
  }
  return frame_.apply(instr.op, std::move(args));
}

}  // namespace freshet::backend::gpu::schedule
