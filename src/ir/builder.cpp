#include "ir/builder.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "ir/evaluate.h"

namespace freshet::ir {

std::vector<Type> types_of(std::span<const Value> values) {
  std::vector<Type> types;
  types.reserve(values.size());
  for (Value value : values) types.push_back(value.type);
  return types;
}

Values Builder::emit(Instr instr, std::span<const Type> result_types) {
  instr.results.clear();
  for (Type type : result_types) instr.results.push_back(kernel_.new_value(type));
  if (instr.location.line == 0) instr.location = location_;
  return block_->instrs.emplace_back(std::move(instr)).results;
}

Value Builder::emit(Instr instr, Type result_type) {
  return emit(std::move(instr), {&result_type, 1}).front();
}

Value Builder::constant(Type type, uint64_t bits) {
  return emit({.op = Op::Const, .bits = bits}, type);
}

Value Builder::integer(Type type, int64_t value) {
  return constant(type, integer_bits(type, value));
}

Value Builder::real(Type type, double value) { return constant(type, real_bits(type, value)); }

Value Builder::apply(Op op, Values args) {
  const bool compares = op == Op::Eq || op == Op::Ne || op == Op::Lt || op == Op::Le;
  const Type type = compares ? Type::Bool : args.back().type;
  return emit({.op = op, .args = std::move(args)}, type);
}

Value Builder::convert(Type type, Value value) {
  return value.type == type ? value : emit({.op = Op::Convert, .args = {value}}, type);
}

Value Builder::bitcast(Type type, Value value) {
  return value.type == type ? value : emit({.op = Op::Bitcast, .args = {value}}, type);
}

Value Builder::position(uint32_t axis) {
  return emit({.op = Op::Position, .field = axis}, Type::I32);
}

Value Builder::space_extent(uint32_t axis) {
  return emit({.op = Op::SpaceExtent, .field = axis}, Type::I32);
}

Value Builder::extent(uint32_t param, uint32_t axis) {
  return emit({.op = Op::Extent, .slot = param, .field = axis}, Type::I32);
}

Value Builder::access(Op op, uint32_t param, uint32_t field, Values args) {
  return emit({.op = op, .slot = param, .field = field, .args = std::move(args)},
              kernel_.params[param].layout.fields[field].type);
}

void Builder::write(uint32_t param, uint32_t field, Value value) {
  emit({.op = Op::Write, .slot = param, .field = field, .args = {value}});
}

Value Builder::gather(uint32_t param, uint32_t field, Values indices) {
  const bool changes = kernel_.params[param].role == Role::Scatter;
  return access(changes ? Op::ScatterRead : Op::Gather, param, field, std::move(indices));
}

void Builder::scatter(uint32_t param, uint32_t field, Value value, Values indices) {
  indices.insert(indices.begin(), value);
  emit({.op = Op::Scatter, .slot = param, .field = field, .args = std::move(indices)});
}

Value Builder::array_load(uint32_t array, Value index) {
  return emit({.op = Op::ArrayLoad, .slot = array, .args = {index}}, kernel_.arrays[array].type);
}

void Builder::array_store(uint32_t array, Value index, Value value) {
  emit({.op = Op::ArrayStore, .slot = array, .args = {index, value}});
}

void Builder::inside(Block& block, const std::function<void()>& fill) {
  Block* outer = std::exchange(block_, &block);
  fill();
  block_ = outer;
}

Values Builder::branch(Value condition, const std::function<Values()>& then,
                       const std::function<Values()>& otherwise) {
  Block then_block;
  Block else_block;
  inside(then_block, [&] { then_block.yields = then(); });
  inside(else_block, [&] { else_block.yields = otherwise(); });
  return branch(condition, std::move(then_block), std::move(else_block));
}

void Builder::when(Value condition, const std::function<void()>& then) {
  Block block;
  inside(block, then);
  branch(condition, std::move(block), Block{});
}

Values Builder::branch(Value condition, Block then, Block otherwise) {
  const std::vector<Type> types = types_of(then.yields);
  Instr instr{.op = Op::If, .args = {condition}};
  instr.blocks.push_back(std::move(then));
  instr.blocks.push_back(std::move(otherwise));
  return emit(std::move(instr), types);
}

Values Builder::loop(const Values& first, const std::function<Values(const Values&)>& body) {
  Block block;
  for (Value value : first) block.params.push_back(kernel_.new_value(value.type));
  inside(block, [&] { block.yields = body(block.params); });
  return loop(first, std::move(block));
}

Values Builder::loop(Values first, Block body) {
  const auto exit = std::ranges::find(body.instrs, Op::Exit, &Instr::op);
  if (exit == body.instrs.end()) throw std::logic_error("a loop needs an exit");
  const std::vector<Type> types = types_of(std::span(exit->args).subspan(1));
  Instr instr{.op = Op::Loop, .args = std::move(first)};
  instr.blocks.push_back(std::move(body));
  return emit(std::move(instr), types);
}

void Builder::exit(Value condition, Values results) {
  results.insert(results.begin(), condition);
  emit({.op = Op::Exit, .args = std::move(results)});
}

}  // namespace freshet::ir
