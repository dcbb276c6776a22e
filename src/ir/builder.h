// Appends instructions to a kernel, exactly as asked. Folding is simplify's job.
#pragma once

#include <functional>
#include <span>

#include "ir/kernel.h"

namespace freshet::ir {

class Builder {
 public:
  // Appends to the kernel's body.
  explicit Builder(Kernel& kernel) : kernel_(kernel), block_(&kernel.body) {}

  Kernel& kernel() { return kernel_; }
  void set_location(Location location) { location_ = location; }

  // Appends any instruction, giving it fresh results of these types.
  Values emit(Instr instr, std::span<const Type> result_types = {});
  Value emit(Instr instr, Type result_type);

  Value constant(Type type, uint64_t bits);
  Value integer(Type type, int64_t value);
  Value real(Type type, double value);
  Value boolean(bool value) { return constant(Type::Bool, value); }

  // Arithmetic, a comparison or a Select; the result's type follows from the operands.
  Value apply(Op op, Values args);
  Value add(Value a, Value b) { return apply(Op::Add, {a, b}); }
  Value sub(Value a, Value b) { return apply(Op::Sub, {a, b}); }
  Value mul(Value a, Value b) { return apply(Op::Mul, {a, b}); }
  Value less(Value a, Value b) { return apply(Op::Lt, {a, b}); }
  Value select(Value condition, Value a, Value b) { return apply(Op::Select, {condition, a, b}); }
  Value convert(Type type, Value value);
  Value bitcast(Type type, Value value);

  Value scalar(uint32_t param, uint32_t field = 0) { return access(Op::Scalar, param, field, {}); }
  Value position(uint32_t axis);
  Value space_extent(uint32_t axis);
  Value extent(uint32_t param, uint32_t axis);
  Value read(uint32_t param, uint32_t field) { return access(Op::Read, param, field, {}); }
  void write(uint32_t param, uint32_t field, Value value);
  Value gather(uint32_t param, uint32_t field, Values indices);
  void scatter(uint32_t param, uint32_t field, Value value, Values indices);
  Value array_load(uint32_t array, Value index);
  void array_store(uint32_t array, Value index, Value value);

  // Sends what `fill` builds to the end of another block.
  void inside(Block& block, const std::function<void()>& fill);

  // Each arm returns its yields.
  Values branch(Value condition, const std::function<Values()>& then,
                const std::function<Values()>& otherwise);
  void when(Value condition, const std::function<void()>& then);

  // `body` receives the carried values and returns the next ones. It must call `exit`, whose
  // values become the results.
  Values loop(const Values& first, const std::function<Values(const Values&)>& body);
  void exit(Value condition, Values results);

  // The same from blocks that are already built.
  Values branch(Value condition, Block then, Block otherwise);
  Values loop(Values first, Block body);

 private:
  Value access(Op op, uint32_t param, uint32_t field, Values args);

  Kernel& kernel_;
  Block* block_;
  Location location_;
};

std::vector<Type> types_of(std::span<const Value> values);

}  // namespace freshet::ir
