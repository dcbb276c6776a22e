#include "backend/gpu/arithmetic.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "backend/gpu/schedule/shortcuts.h"
#include "ir/evaluate.h"

namespace freshet::backend::gpu {
namespace {

using ir::Op;
using ir::Type;

// Patterns over operands {a} and {b}. Whatever could overflow is done in {U}, the unsigned type
// of at least 32 bits. The whole is converted to the result's type by being assigned.
struct Spelling {
  Op op;
  std::string_view real;
  std::string_view integer;
  std::string_view with_sign;  // where it differs
};

// Every other operation is the library function of its name.
constexpr Spelling kSpellings[] = {
    {Op::Add, "{a} + {b}", "({U}){a} + ({U}){b}"},
    {Op::Sub, "{a} - {b}", "({U}){a} - ({U}){b}"},
    {Op::Mul, "{a} * {b}", "({U}){a} * ({U}){b}"},
    {Op::Div, "{a} / {b}", "{b} == 0 ? 0 : {a} / {b}",
     "{b} == 0 ? 0 : {b} == -1 ? -({U}){a} : ({U})({a} / {b})"},
    {Op::Rem, "fmod{f}({a}, {b})", "{b} == 0 ? {a} : {a} % {b}",
     "{b} == 0 ? {a} : {b} == -1 ? 0 : {a} % {b}"},
    {Op::Neg, "-{a}", "-({U}){a}"},
    {Op::Abs, "fabs{f}({a})", "{a}", "{a} < 0 ? -({U}){a} : ({U}){a}"},
    // CUDA's own rounds up a leg that the other cannot change, and so may overflow.
    {Op::Hypot,
     "fmin{f}(fabs{f}({a}), fabs{f}({b})) * (1 << 27) < fmax{f}(fabs{f}({a}), fabs{f}({b})) ? "
     "fmax{f}(fabs{f}({a}), fabs{f}({b})) : hypot{f}({a}, {b})"},
    {Op::Min, "", "{a} < {b} ? {a} : {b}"},
    {Op::Max, "", "{a} < {b} ? {b} : {a}"},
    {Op::And, "", "{a} & {b}"},
    {Op::Or, "", "{a} | {b}"},
    {Op::Xor, "", "{a} ^ {b}"},
    {Op::Not, "", "~{a}"},
    {Op::Shl, "", "({U}){a} << ({b} & {mask})"},
    {Op::Shr, "", "{a} >> ({b} & {mask})"},
    {Op::Eq, "{a} == {b}", "{a} == {b}"},
    {Op::Ne, "{a} != {b}", "{a} != {b}"},
    {Op::Lt, "{a} < {b}", "{a} < {b}"},
    {Op::Le, "{a} <= {b}", "{a} <= {b}"},
};

constexpr Op kApproximable[] = {Op::Sqrt,  Op::Exp, Op::Exp2, Op::Log, Op::Log2,
                                Op::Log10, Op::Sin, Op::Cos,  Op::Tan, Op::Exp10};

// The steps that NVIDIA's own exact operations take for moderate operands. They start from a guess
// that is good to an ulp or two, and correct it by its exact residual. The compiler moves the
// reciprocal of a divisor that a loop does not change out of the loop.
constexpr std::string_view kShortcuts = R"(#if defined(__CUDACC__) || defined(__NV_CL_C_VERSION)
#ifdef __CUDACC__
#define SHORTCUT static __device__ __forceinline__ f32
#else
#define SHORTCUT static inline f32
#endif
SHORTCUT moderate_reciprocal(f32 b) {
  f32 guess;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(b));
  return fma(guess, fma(-b, guess, 1.0f), guess);
}
SHORTCUT moderate_div(f32 a, f32 b) {
  const f32 inverse = moderate_reciprocal(b), guess = a * inverse;
  return fma(fma(-b, guess, a), inverse, guess);
}
SHORTCUT moderate_sqrt(f32 a) {
  f32 inverse;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(a));
  const f32 guess = a * inverse;
  return fma(fma(-guess, guess, a), 0.5f * inverse, guess);
}
#else
#define moderate_reciprocal(b) (1 / (b))
#define moderate_div(a, b) ((a) / (b))
#define moderate_sqrt sqrt
#endif
)";

schedule::Shortcut shortcut_of(const ir::Instr& instr) {
  const bool may_have = instr.op == Op::Div || instr.op == Op::Sqrt;
  return may_have ? static_cast<schedule::Shortcut>(instr.bits) : schedule::Shortcut::None;
}

std::string spell_conversion(const Dialect& dialect, Type to, ir::Value value) {
  const std::string x = spell(value);
  if (to == Type::Bool) return x + " != 0";
  if (!is_float(value.type) || is_float(to)) return fmt::format("({}){}", name_of(to), x);
  if (value.type == Type::F32 && size_of(to) == 4 && !dialect.f32_to_word.empty()) {
    return fmt::format(fmt::runtime(dialect.f32_to_word), is_signed(to) ? "int" : "uint", x);
  }

  // Both bounds are zero or a power of two, so the comparisons are exact.
  const int bits = 8 * static_cast<int>(size_of(to)) - (is_signed(to) ? 1 : 0);
  const double high = std::ldexp(1, bits);
  const double low = is_signed(to) ? -high : 0;
  const auto constant = [&](Type type, double bound) {
    return spell_constant(dialect, type, ir::real_bits(type, bound));
  };
  return fmt::format("{0} >= {1} ? {2} : {0} > {3} ? ({5}){0} : {0} == {0} ? {4} : 0", x,
                     constant(value.type, high), constant(to, high), constant(value.type, low),
                     constant(to, low), name_of(to));
}

std::string spell_call(const Dialect& dialect, const ir::Instr& instr, ir::FloatMode mode) {
  const bool is_single = instr.result().type == Type::F32;
  const bool approximates =
      is_single && mode == ir::FloatMode::Fast && std::ranges::count(kApproximable, instr.op) > 0;
  std::vector<std::string> args;
  for (ir::Value arg : instr.args) args.push_back(spell(arg));
  return fmt::format("{}{}{}({})", approximates ? dialect.fast_prefix : "", info(instr.op).name,
                     is_single ? dialect.f32_suffix : "", fmt::join(args, ", "));
}

// Narrow operands are counted in a word, past whose leading zeros they lie.
std::string spell_bit_count(const Dialect& dialect, Op op, ir::Value value) {
  const uint32_t bytes = size_of(value.type);
  const std::string text = fmt::format(
      "{}(({})({}){})", (op == Op::Clz ? dialect.clz : dialect.popcount)[bytes == 8 ? 1 : 0],
      bytes == 8 ? "u64" : "u32", name_of(bits_type(value.type)), spell(value));
  return op == Op::Clz && bytes < 4 ? fmt::format("{} - {}", text, 32 - 8 * bytes) : text;
}

std::string spell_mul_hi(const Dialect& dialect, Type type, const std::string& a,
                         const std::string& b) {
  if (size_of(type) == 8) {
    return fmt::format("{}({}, {})", dialect.wide_mul_hi[is_signed(type) ? 1 : 0], a, b);
  }
  return fmt::format("({0}){1} * ({0}){2} >> {3}", is_signed(type) ? "i64" : "u64", a, b,
                     8 * size_of(type));
}

}  // namespace

std::string_view arithmetic_functions(const ir::Kernel& code) {
  bool takes_shortcuts = false;
  ir::walk(code, [&](const ir::Instr& instr) {
    takes_shortcuts |= shortcut_of(instr) != schedule::Shortcut::None;
  });
  return takes_shortcuts ? kShortcuts : "";
}

Type bits_type(Type type) {
  switch (size_of(type)) {
    case 1: return Type::U8;
    case 2: return Type::U16;
    case 4: return Type::U32;
    default: return Type::U64;
  }
}

std::string spell(ir::Value value) { return fmt::format("v{}", value.id); }

std::string spell_constant(const Dialect& dialect, Type type, uint64_t bits) {
  if (type == Type::Bool) return bits != 0 ? "true" : "false";
  if (!is_float(type)) {
    return bits <= INT32_MAX ? std::to_string(bits)
                             : fmt::format("({}){:#x}u", name_of(type), bits);
  }
  const double value = ir::as_real(type, bits);
  if (std::isfinite(value)) return fmt::format("{:a}{}", value, type == Type::F32 ? "f" : "");
  return spell_bitcast(dialect, type, bits_type(type),
                       spell_constant(dialect, bits_type(type), bits));
}

std::string spell_bitcast(const Dialect& dialect, Type to, Type from, const std::string& value) {
  if (is_float(to) == is_float(from)) return value;
  const bool is_single = size_of(to) == 4;
  const std::string_view pattern = is_float(to)
                                       ? (is_single ? dialect.f32_of_bits : dialect.f64_of_bits)
                                       : (is_single ? dialect.bits_of_f32 : dialect.bits_of_f64);
  return fmt::format(fmt::runtime(pattern), value);
}

std::string spell_real_extreme(const Dialect& dialect, Op op, Type type, const std::string& a,
                               const std::string& b) {
  std::string text = fmt::format("f{}{}({}, {})", info(op).name,
                                 type == Type::F32 ? dialect.f32_suffix : "", a, b);
  if (dialect.orders_zeros) return text;
  // Equal operands differ at most in the sign of zero.
  const Type bits = bits_type(type);
  const std::string merged =
      fmt::format("{} {} {}", spell_bitcast(dialect, bits, type, a), op == Op::Min ? '|' : '&',
                  spell_bitcast(dialect, bits, type, b));
  return fmt::format("{} == {} ? {} : {}", a, b, spell_bitcast(dialect, type, bits, merged), text);
}

std::string spell_arithmetic(const Dialect& dialect, const ir::Instr& instr, ir::FloatMode mode) {
  const Type result = instr.result().type;
  if (instr.op == Op::Const) return spell_constant(dialect, result, instr.bits);
  const Type type = instr.args[0].type;
  const std::string a = spell(instr.args[0]);
  const std::string b = spell(instr.args.back());
  switch (instr.op) {
    case Op::Select: return fmt::format("{} ? {} : {}", a, spell(instr.args[1]), b);
    case Op::Convert: return spell_conversion(dialect, result, instr.args[0]);
    case Op::Bitcast: return spell_bitcast(dialect, result, type, a);
    case Op::ToHalf:
    case Op::FromHalf: return fmt::format("{}({})", info(instr.op).name, a);
    case Op::Popcount:
    case Op::Clz: return spell_bit_count(dialect, instr.op, instr.args[0]);
    case Op::MulHi: return spell_mul_hi(dialect, type, a, b);
    default: break;
  }
  switch (shortcut_of(instr)) {
    case schedule::Shortcut::None: break;
    case schedule::Shortcut::Reciprocal: return fmt::format("moderate_reciprocal({})", b);
    case schedule::Shortcut::Moderate:
      return instr.op == Op::Div ? fmt::format("moderate_div({}, {})", a, b)
                                 : fmt::format("moderate_sqrt({})", a);
  }
  if (type == Type::F32 && mode != ir::FloatMode::Fast && !dialect.exact_division.empty()) {
    if (instr.op == Op::Div) return fmt::format("exact_divide({}, {})", a, b);
    if (instr.op == Op::Sqrt) return fmt::format("exact_sqrt({})", a);
  }
  if (instr.op == Op::Not && type == Type::Bool) return "!" + a;
  if (is_float(type) && (instr.op == Op::Min || instr.op == Op::Max))
    return spell_real_extreme(dialect, instr.op, type, a, b);

  const Spelling* row = std::ranges::find(kSpellings, instr.op, &Spelling::op);
  if (row == std::end(kSpellings)) return spell_call(dialect, instr, mode);
  const bool differs = is_signed(type) && !row->with_sign.empty();
  const std::string_view pattern = is_float(type) ? row->real
                                   : differs      ? row->with_sign
                                                  : row->integer;
  return fmt::format(fmt::runtime(pattern), fmt::arg("a", a), fmt::arg("b", b),
                     fmt::arg("U", size_of(type) == 8 ? "u64" : "u32"),
                     fmt::arg("mask", 8 * size_of(type) - 1),
                     fmt::arg("f", type == Type::F32 ? dialect.f32_suffix : ""));
}

}  // namespace freshet::backend::gpu
