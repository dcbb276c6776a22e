#include "ir/non_finite.h"

#include <cstring>
#include <set>

#include "ir/builder.h"
#include "ir/evaluate.h"

namespace freshet::ir {
namespace {

// Without its sign, a NaN is above these bits and a finite number below.
uint64_t bits_of_infinity(Type type) {
  return type == Type::F64 ? uint64_t{0x7ff} << 52 : type == Type::F32 ? 0x7f800000 : 0x7c00;
}

uint64_t bits_of_magnitude(Type type) { return (uint64_t{1} << (8 * size_of(type) - 1)) - 1; }

// A layout does not tell a struct's halves from its shorts, but the code converts them.
std::set<uint32_t> converted_halves(const Kernel& kernel, uint32_t slot) {
  const std::vector<const Instr*> defined = definitions(kernel);
  std::set<uint32_t> fields;
  walk(kernel, [&](const Instr& instr) {
    if (instr.op == Op::FromHalf) {
      const Instr* load = defined[instr.args[0].id];
      const bool is_load =
          load != nullptr && (load->op == Op::Scalar || load->op == Op::Read ||
                              load->op == Op::Gather || load->op == Op::ScatterRead);
      if (is_load && load->slot == slot) fields.insert(load->field);
    }
    if ((instr.op != Op::Write && instr.op != Op::Scatter) || instr.slot != slot) return;
    std::vector<Value> sources = {instr.args[0]};
    std::set<uint32_t> seen;
    while (!sources.empty()) {
      const Value value = sources.back();
      sources.pop_back();
      const Instr* source = defined[value.id];
      if (source == nullptr || value.type != Type::I16 || !seen.insert(value.id).second) continue;
      if (source->op == Op::ToHalf) fields.insert(instr.field);
      if (source->op == Op::Select)
        sources.insert(sources.end(), source->args.begin(), source->args.end());
      for (const Block& block : source->blocks) {
        for (size_t i = 0; i < source->results.size() && i < block.yields.size(); i++) {
          if (source->results[i] == value) sources.push_back(block.yields[i]);
        }
      }
    }
  });
  return fields;
}

// As a U32.
Value test_element(Builder& b, const Reals& reals, uint32_t slot) {
  const auto set = [&](NonFinite members) { return b.integer(Type::U32, members); };
  Value found = set(0);
  for (const uint32_t field : reals.fields) {
    const Type type = reals.layout.fields[field].type;
    const Type word = type == Type::F64 ? Type::U64 : Type::U32;
    const Value read = b.read(slot, field);
    const Value bits = is_float(type) ? b.bitcast(word, read) : b.convert(word, read);
    const Value magnitude = b.apply(Op::And, {bits, b.constant(word, bits_of_magnitude(type))});
    const Value infinity = b.constant(word, bits_of_infinity(type));
    const Value which = b.select(b.less(infinity, magnitude), set(kNan), set(kInfinity));
    found = b.apply(Op::Or, {found, b.select(b.less(magnitude, infinity), set(0), which)});
  }
  return found;
}

}  // namespace

NonFinite non_finite(Type type, uint64_t bits) {
  const uint64_t magnitude = bits & bits_of_magnitude(type);
  if (magnitude < bits_of_infinity(type)) return 0;
  return magnitude == bits_of_infinity(type) ? kInfinity : kNan;
}

double real_in_field(Type type, uint64_t bits) {
  if (is_float(type)) return as_real(type, bits);
  return as_real(Type::F32, evaluate(Op::FromHalf, Type::F32, type, bits));
}

Reals Reals::of(const Kernel& kernel, uint32_t slot) {
  Reals reals{kernel.params[slot].layout};
  const std::set<uint32_t> halves = converted_halves(kernel, slot);
  for (uint32_t field = 0; field < reals.layout.fields.size(); field++) {
    if (is_float(reals.layout.fields[field].type) || reals.layout.is_half || halves.contains(field))
      reals.fields.push_back(field);
  }
  return reals;
}

NonFinite Reals::non_finite_in(const std::byte* element) const {
  NonFinite found = 0;
  for (const uint32_t field : fields) {
    const auto [type, offset] = layout.fields[field];
    uint64_t bits = 0;
    std::memcpy(&bits, element + offset, size_of(type));
    found |= non_finite(type, bits);
  }
  return found;
}

Kernel staining_kernel(const Reals& reals, FloatMode mode) {
  Kernel kernel{.name = "freshet_nan_stain", .float_mode = mode};
  const uint32_t input = kernel.add_param({"x", Role::Input, reals.layout});
  const uint32_t stain = kernel.add_param({"stain", Role::Output, Layout::of(Type::U8)});
  Builder b(kernel);
  const Value found = b.convert(Type::U8, test_element(b, reals, input));
  b.write(stain, 0, b.apply(Op::Or, {b.read(stain, 0), found}));
  return kernel;
}

Kernel flagging_kernel(const Reals& reals, FloatMode mode) {
  Kernel kernel{.name = "freshet_nan_flag", .float_mode = mode};
  const uint32_t input = kernel.add_param({"x", Role::Input, reals.layout});
  Reduction fold{.targets = {kernel.add_param({"found", Role::Target, Layout::of(Type::U32)})}};
  Builder b(kernel);
  const Value found =
      reals.is_empty() ? b.convert(Type::U32, b.read(input, 0)) : test_element(b, reals, input);
  kernel.body.yields = {found};
  Block& combine = fold.combine;
  combine.params = {kernel.new_value(Type::U32), kernel.new_value(Type::U32)};
  b.inside(combine, [&] { combine.yields = {b.apply(Op::Or, combine.params)}; });
  kernel.reduction = std::move(fold);
  return kernel;
}

}  // namespace freshet::ir
