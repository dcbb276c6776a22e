// Every operation on every type, against ir::evaluate, on the values where they tend to go wrong.
#include <cmath>

#include "cpu/harness.h"
#include "ir/builder.h"
#include "ir/evaluate.h"

namespace freshet::test {
namespace {

using ir::Op;
using ir::Type;

constexpr std::array kTypes = {Type::I8,  Type::U8,  Type::I16, Type::U16, Type::I32,
                               Type::U32, Type::I64, Type::U64, Type::F32, Type::F64};

std::vector<uint64_t> awkward_values(Type type) {
  std::vector<uint64_t> values;
  if (ir::is_float(type)) {
    for (const double value :
         {0.0, 0.5, 0.49999997, 1.0, 2.5, 127.5, 256.0, 65535.9, 0x1p31, 0x1p32, 0x1p63, 0x1p64,
          1e-40, 1e-310, 1e30, HUGE_VAL, std::nan("")}) {
      values.insert(values.end(), {ir::real_bits(type, value), ir::real_bits(type, -value)});
    }
    return values;
  }
  const int64_t greatest = INT64_MAX >> (64 - 8 * ir::size_of(type));
  for (const int64_t value : std::initializer_list<int64_t>{
           0, 1, 2, 3, 7, 31, 32, 49, 64, 98, 65537, greatest / 3, greatest - 1, greatest}) {
    values.insert(values.end(), {ir::integer_bits(type, value), ir::integer_bits(type, ~value)});
  }
  return values;
}

// A kernel of inputs a and b and a scalar s, with one output for each expression.
class Sheet {
 public:
  explicit Sheet(Type type) {
    a = builder.read(add_param("a", ir::Role::Input, type), 0);
    b = builder.read(add_param("b", ir::Role::Input, type), 0);
    s = builder.scalar(add_param("s", ir::Role::Scalar, type));
  }

  void add(const std::string& name, ir::Value value) {
    if (value.type == Type::Bool) value = builder.convert(Type::U8, value);
    results_.emplace_back(add_param(name, ir::Role::Output, value.type), value);
  }

  void add(Op op, const std::string& operands, const ir::Values& args) {
    add(std::string(ir::info(op).name) + ' ' + operands, builder.apply(op, args));
  }

  KernelPtr finish() {
    for (const auto& [slot, value] : results_) builder.write(slot, 0, value);
    return std::make_shared<ir::Kernel>(kernel);
  }

  ir::Kernel kernel;
  ir::Builder builder{kernel};
  ir::Value a, b, s;

 private:
  uint32_t add_param(const std::string& name, ir::Role role, Type type) {
    return kernel.add_param({name, role, ir::Layout::of(type)});
  }

  std::vector<std::pair<uint32_t, ir::Value>> results_;
};

// a runs through the values, once with b and s at each of them.
std::vector<Scene> all_pairs(Type type) {
  const std::vector<uint64_t> values = awkward_values(type);
  const Filler each = [values](Type, uint64_t element, uint32_t) { return values[element]; };
  std::vector<Scene> scenes;
  for (const uint64_t bits : values) {
    const Filler same = [bits](Type, uint64_t, uint32_t) { return bits; };
    scenes.push_back({.space = shape({static_cast<uint32_t>(values.size())}),
                      .contents = {{"a", each}, {"b", same}, {"s", same}}});
  }
  return scenes;
}

class Arithmetic : public CpuTest, public testing::WithParamInterface<Type> {};

TEST_P(Arithmetic, MatchesTheReference) {
  const Type type = GetParam();
  Sheet sheet(type);
  std::vector binary = {Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::Min,
                        Op::Max, Op::Eq,  Op::Ne,  Op::Lt,  Op::Le};
  std::vector unary = {Op::Neg, Op::Abs};
  if (ir::is_float(type)) {
    unary.insert(unary.end(), {Op::Sqrt, Op::Floor, Op::Ceil, Op::Trunc, Op::Round});
    sheet.add(Op::Fma, "a b s", {sheet.a, sheet.b, sheet.s});
  } else {
    unary.insert(unary.end(), {Op::Not, Op::Popcount, Op::Clz});
    sheet.add(Op::MulHi, "s s", {sheet.s, sheet.s});
    binary.insert(binary.end(), {Op::And, Op::Or, Op::Xor, Op::Shl, Op::Shr, Op::MulHi});
  }
  for (const Op op : unary) {
    sheet.add(op, "a", {sheet.a});
    sheet.add(op, "s", {sheet.s});
  }
  for (const Op op : binary) sheet.add(op, "a b", {sheet.a, sheet.b});
  // These have other code for a uniform or a constant operand.
  for (const Op op : {Op::Div, Op::Rem, Op::Min, Op::Max}) {
    sheet.add(op, "a s", {sheet.a, sheet.s});
    sheet.add(op, "s s", {sheet.s, sheet.s});
    for (const double value : {0.0, -0.0, -1.0, 7.0}) {
      const ir::Value constant = ir::is_float(type)
                                     ? sheet.builder.real(type, value)
                                     : sheet.builder.integer(type, static_cast<int64_t>(value));
      sheet.add(op, "a " + std::to_string(value), {sheet.a, constant});
    }
  }
  const ir::Value truth = sheet.builder.convert(Type::Bool, sheet.a);
  sheet.add("from bool", sheet.builder.convert(type, truth));
  sheet.add(Op::Select, "a b s", {truth, sheet.b, sheet.builder.apply(Op::Neg, {sheet.s})});
  for (const Type other : kTypes) {
    sheet.add("a to " + std::string(ir::name_of(other)), sheet.builder.convert(other, sheet.a));
    sheet.add("s to " + std::string(ir::name_of(other)), sheet.builder.convert(other, sheet.s));
  }
  const KernelPtr kernel = sheet.finish();
  expect_agreement(kernel, kernel, all_pairs(type));
}

INSTANTIATE_TEST_SUITE_P(Types, Arithmetic, testing::ValuesIn(kTypes),
                         [](const auto& test) { return std::string(ir::name_of(test.param)); });

using Library = CpuTest;

TEST_F(Library, IsAccurateAndTheSameForUniformsAndConstants) {
  constexpr double kArgument = 0.7301;
  for (const Type type : {Type::F32, Type::F64}) {
    Sheet sheet(type);
    std::vector<std::string> names;
    for (auto op = Op::Exp; op <= Op::Expm1; op = static_cast<Op>(static_cast<int>(op) + 1)) {
      const size_t arity = ir::info(op).arity;
      names.emplace_back(ir::info(op).name);
      sheet.add(op, "a", ir::Values(arity, sheet.a));
      sheet.add(op, "s", ir::Values(arity, sheet.s));
      sheet.add(op, "constant", ir::Values(arity, sheet.builder.real(type, kArgument)));
    }
    const KernelPtr kernel = sheet.finish();
    const Scene scene{.space = shape({19}),
                      .contents = {{"a", every(kArgument)}, {"s", every(kArgument)}}};
    const Call expected(kernel, scene);
    expected.run(check_device());
    for (backend::Device* device : cpu_devices()) {
      const Call call(kernel, scene);
      call.run(*device);
      for (const std::string& name : names) {
        const double tolerance = type == Type::F32 ? 1e-6 : 2e-15;
        EXPECT_NEAR(call.values(name + " a")[18], expected.values(name + " a")[18], tolerance);
        EXPECT_EQ(call.bits(name + " s"), call.bits(name + " a")) << name;
        EXPECT_EQ(call.bits(name + " constant"), call.bits(name + " a")) << name;
      }
    }
  }
}

TEST_F(Library, HasExpAndLogOfEveryFloatWithinTwoUlp) {
  constexpr uint32_t kSamples = 1 << 19;
  const std::vector<uint64_t> awkward = awkward_values(Type::F32);
  const Filler spread = [&](Type, uint64_t element, uint32_t) -> uint64_t {
    return element < awkward.size() ? awkward[element] : static_cast<uint32_t>(element * 8209);
  };
  const auto ulp_apart = [](double got, double exact) -> int64_t {
    if (std::isnan(got) || std::isnan(exact)) return std::isnan(got) == std::isnan(exact) ? 0 : 99;
    return std::abs(
        static_cast<int64_t>(ir::real_bits(Type::F32, got) - ir::real_bits(Type::F32, exact)));
  };
  const KernelPtr kernel = simplified(
      "kernel void k(float a<>, out float e<>, out float l<>) { e = exp(a); l = log(a); }");
  for (backend::Device* device : cpu_devices()) {
    const Call call(kernel, {.space = shape({kSamples}), .contents = {{"a", spread}}});
    call.run(*device);
    const std::vector<double> a = call.values("a");
    const std::vector<double> e = call.values("e");
    const std::vector<double> l = call.values("l");
    for (size_t i = 0; i < kSamples; i++) {
      // From the rounded result, which is itself up to half an ulp away.
      ASSERT_LE(ulp_apart(e[i], std::exp(a[i])), 1) << "exp of " << a[i];
      ASSERT_LE(ulp_apart(l[i], std::log(a[i])), 1) << "log of " << a[i];
    }
  }
}

using Division = CpuTest;

TEST_F(Division, IsExactBesideMultiplesOfLargeAndSmallDivisors) {
  const auto divisor = [](Type, uint64_t element, uint32_t) -> uint64_t {
    return (static_cast<uint32_t>(element / 3 * 2654435761U) >> (element / 3 % 32)) | 1;
  };
  const auto dividend = [&](Type type, uint64_t element, uint32_t) -> uint64_t {
    const uint64_t d = divisor(type, element, 0);
    return static_cast<uint32_t>(UINT32_MAX / d * d + element % 3 - 1);
  };
  expect_agreement(R"(kernel void k(uint a<>, uint b<>, out uint2 u<>, out int2 i<>) {
      u = uint2(a / b, a % b);
      i = int2((int)(a >> 1) / (int)(b >> 1), -(int)(a >> 1) % (int)b);
    })",
                   {{.space = shape({6000}), .contents = {{"a", dividend}, {"b", divisor}}}});
}

}  // namespace
}  // namespace freshet::test
