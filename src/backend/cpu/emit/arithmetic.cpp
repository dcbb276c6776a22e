#include "backend/cpu/emit/arithmetic.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "backend/cpu/emit/elementary.h"
#include "ir/evaluate.h"

namespace freshet::backend::cpu {
namespace {

using ir::Op;
using ir::Type;

constexpr Form kHalf{Sort::Real, 16};

enum class Way : uint8_t { Instruction, Intrinsic, Comparison };

// Operations that LLVM has with our meaning, for the kinds of type that have a name here.
struct Spelling {
  Op op;
  Way way;
  std::string_view real;
  std::string_view with_sign = {};
  std::string_view without_sign = with_sign;
};

constexpr std::array kSpellings = {
    Spelling{Op::Add, Way::Instruction, "fadd", "add"},
    Spelling{Op::Sub, Way::Instruction, "fsub", "sub"},
    Spelling{Op::Mul, Way::Instruction, "fmul", "mul"},
    Spelling{Op::Div, Way::Instruction, "fdiv"},
    Spelling{Op::Rem, Way::Instruction, "frem"},
    Spelling{Op::Neg, Way::Instruction, "fneg"},
    Spelling{Op::And, Way::Instruction, "", "and"},
    Spelling{Op::Or, Way::Instruction, "", "or"},
    Spelling{Op::Xor, Way::Instruction, "", "xor"},
    Spelling{Op::Abs, Way::Intrinsic, "fabs"},
    Spelling{Op::Min, Way::Intrinsic, "", "smin", "umin"},
    Spelling{Op::Max, Way::Intrinsic, "", "smax", "umax"},
    Spelling{Op::Popcount, Way::Intrinsic, "", "ctpop"},
    Spelling{Op::Fma, Way::Intrinsic, "fma"},
    Spelling{Op::Sqrt, Way::Intrinsic, "sqrt"},
    Spelling{Op::Floor, Way::Intrinsic, "floor"},
    Spelling{Op::Ceil, Way::Intrinsic, "ceil"},
    Spelling{Op::Trunc, Way::Intrinsic, "trunc"},
    Spelling{Op::Rint, Way::Intrinsic, "rint"},
    Spelling{Op::Round, Way::Intrinsic, "round"},
    Spelling{Op::Eq, Way::Comparison, "oeq", "eq"},
    Spelling{Op::Ne, Way::Comparison, "une", "ne"},
    Spelling{Op::Lt, Way::Comparison, "olt", "slt", "ult"},
    Spelling{Op::Le, Way::Comparison, "ole", "sle", "ule"},
};

std::vector<Reg> values_of(std::span<const Argument> args) {
  std::vector<Reg> values;
  for (const Argument& arg : args) values.push_back(arg.value);
  return values;
}

std::optional<Reg> spell(const Gang& gang, Op op, Type type, std::span<const Argument> args) {
  const auto* row = std::ranges::find(kSpellings, op, &Spelling::op);
  if (row == kSpellings.end()) return std::nullopt;
  const std::string_view integer = ir::is_signed(type) ? row->with_sign : row->without_sign;
  const std::string_view name = ir::is_float(type) ? row->real : integer;
  if (name.empty()) return std::nullopt;
  if (row->way == Way::Intrinsic) return gang.code.intrinsic(name, values_of(args));
  if (args.size() == 1) return gang.code.op(name, args[0].value);
  if (row->way == Way::Instruction) return gang.code.op(name, args[0].value, args[1].value);
  return gang.boolean(gang.code.compare(name, args[0].value, args[1].value));
}

Reg negate(Assembler& code, const Reg& a) { return code.op("sub", constant(a.form, 0), a); }

// A select on a strict comparison is one instruction, which gives `b` for NaNs and for ties.
Reg real_extreme(Assembler& code, bool is_max, Type type, Argument a, Argument b) {
  const auto pick = [&](const Reg& first, const Reg& second) {
    return code.select(code.compare(is_max ? "ogt" : "olt", first, second), first, second);
  };
  if (a.constant) std::swap(a, b);
  if (b.constant) {
    const double bound = ir::as_real(type, *b.constant);
    const bool wins_ties = bound != 0 || std::signbit(bound) != is_max;
    if (wins_ties && !std::isnan(bound)) return pick(a.value, b.value);
  }
  const Reg number = code.select(code.compare("uno", b.value, b.value), a.value, b.value);
  const Reg chosen = pick(a.value, number);
  // Equal values differ at most in the sign of a zero.
  const Form bits = chosen.form.as_integer();
  const Reg applies =
      code.cast("sext", code.compare(is_max ? "une" : "oeq", a.value, number), bits);
  const Reg other = code.op(is_max ? "or" : "and", code.cast("bitcast", a.value, bits), applies);
  return code.reinterpret(code.op(is_max ? "and" : "or", code.reinterpret(chosen, bits), other),
                          chosen.form);
}

// No vector unit multiplies 64 bits into 128, so that product is put together from halves.
Reg multiply_high(Assembler& code, bool sign, const Reg& a, const Reg& b) {
  const uint32_t bits = a.form.bits;
  if (bits < 64 || (!a.is_vector() && !b.is_vector())) {
    const Form wide = integer_form(2 * bits);
    const Reg left = code.resize(a, wide, sign);
    const Reg product = code.op("mul", left, code.resize(b, wide, sign));
    return code.resize(code.op("lshr", product, bits), a.form, false);
  }
  const auto low = [&](const Reg& value) { return code.op("and", value, UINT32_MAX); };
  const auto high = [&](const Reg& value) { return code.op("lshr", value, 32); };
  const auto multiply_add = [&](const std::array<Reg, 3>& terms) {
    return code.op("add", code.op("mul", terms[0], terms[1]), terms[2]);
  };
  const Reg a_low = low(a);
  const Reg inner = multiply_add({high(a), low(b), high(code.op("mul", a_low, low(b)))});
  const Reg outer = multiply_add({a_low, high(b), low(inner)});
  Reg result = multiply_add({high(a), high(b), high(inner)});
  result = code.op("add", result, high(outer));
  if (!sign) return result;
  result = code.op("sub", result, code.op("and", code.op("ashr", a, 63), b));
  return code.op("sub", result, code.op("and", code.op("ashr", b, 63), a));
}

// For 64 bits and a divisor that all lanes share, which is not 0. The upper half of the product
// with a reciprocal that is rounded down falls short of the quotient by 1 at most.
Reg long_quotient(Assembler& code, bool sign, const Reg& a, const Reg& b) {
  const auto negate_if = [&](const Reg& value, const Reg& negative) {
    const Reg signs = code.op("ashr", negative, 63);
    return code.op("sub", code.op("xor", value, signs), signs);
  };
  const Reg dividend = sign ? negate_if(a, a) : a;
  const Reg divisor = sign ? negate_if(b, b) : b;
  const Reg reciprocal = code.op("udiv", long_constant(UINT64_MAX), divisor);
  const Reg estimate = multiply_high(code, false, dividend, reciprocal);
  const Reg rest = code.op("sub", dividend, code.op("mul", estimate, divisor));
  const Reg quotient =
      code.op("add", estimate, code.cast("zext", code.compare("uge", rest, divisor), kLong));
  return sign ? negate_if(quotient, code.op("xor", a, b)) : quotient;
}

// Up to 32 bits, a quotient is a product in doubles, truncated. The reciprocal is raised by far
// more than its rounding error, so exact multiples never fall short, and by far less than the
// distance from any other quotient to the next whole number. LLVM moves the reciprocal of an
// invariant divisor out of loops.
Reg quotient_by_reciprocal(Assembler& code, bool sign, const Reg& a, const Reg& b,
                           const Reg& is_special) {
  const auto to_double = [&](const Reg& value) {
    return code.cast(sign ? "sitofp" : "uitofp", value, kDouble);
  };
  const Reg reciprocal = code.op("fdiv", real_constant(kDouble, 1 + 0x1p-40), to_double(b));
  const Reg factor = code.select(is_special, constant(kDouble, 0), reciprocal);
  return code.cast(sign ? "fptosi" : "fptoui", code.op("fmul", to_double(a), factor), a.form);
}

Reg divide(Assembler& code, Op op, Type type, const Reg& a, const Argument& divisor) {
  const bool sign = ir::is_signed(type);
  const Reg& b = divisor.value;
  const int64_t known = ir::as_integer(type, divisor.constant.value_or(0));
  if (known != 0 && known != -1) {
    return code.op(fmt::format("{}{}", sign ? 's' : 'u', ir::info(op).name), a, b);
  }
  // The divisors that LLVM leaves undefined first give 0, which is then put right for -1.
  const Reg zero = constant(b.form, 0);
  const Reg is_minus_one = sign ? code.compare("eq", b, constant(b.form, -1)) : constant(kBit, 0);
  const Reg is_special = code.op("or", code.compare("eq", b, zero), is_minus_one);
  Reg quotient;
  if (b.form.bits <= 32) {
    quotient = quotient_by_reciprocal(code, sign, a, b, is_special);
  } else {
    const Reg safe = code.select(is_special, constant(b.form, 1), b);
    quotient = a.is_vector() && !b.is_vector() ? long_quotient(code, sign, a, safe)
                                               : code.op(sign ? "sdiv" : "udiv", a, safe);
    quotient = code.select(is_special, zero, quotient);
  }
  quotient = code.op("sub", quotient, code.op("and", a, code.cast("sext", is_minus_one, b.form)));
  return op == Op::Div ? quotient : code.op("sub", a, code.op("mul", quotient, b));
}

// LLVM's own saturating conversion is done lane by lane on x86.
Reg saturate(Assembler& code, Type to, const Reg& a) {
  const bool sign = ir::is_signed(to);
  const Form form = form_of(to);
  const int digits = static_cast<int>(form.bits) - (sign ? 1 : 0);
  const Reg too_large = real_constant(a.form, std::ldexp(1, digits));
  const Reg least = real_constant(a.form, sign ? -std::ldexp(1, digits) : 0);
  const Reg bounded = code.select(code.compare("ogt", a, least), a, least);
  const Reg converted = code.cast(sign ? "fptosi" : "fptoui", bounded, form);
  const Reg greatest = constant(form, ~uint64_t{0} >> (64 - digits));
  const Reg result = code.select(code.compare("oge", a, too_large), greatest, converted);
  return sign ? code.select(code.compare("ord", a, a), result, constant(form, 0)) : result;
}

Reg convert(const Gang& gang, Type to, Type from, const Reg& a) {
  Assembler& code = gang.code;
  const Form form = form_of(to);
  if (to == Type::Bool) {
    return gang.boolean(code.compare(ir::is_float(from) ? "une" : "ne", a, constant(a.form, 0)));
  }
  if (from == Type::Bool) return convert(gang, to, Type::I32, negate(code, a));
  if (ir::is_float(from)) {
    if (!ir::is_float(to)) return saturate(code, to, a);
    return code.cast(to == Type::F32 ? "fptrunc" : "fpext", a, form);
  }
  if (ir::is_float(to)) return code.cast(ir::is_signed(from) ? "sitofp" : "uitofp", a, form);
  return code.resize(a, form, ir::is_signed(from));
}

// Calls `function` on each run of `width` lanes. With fewer lanes, the first fills the rest.
Reg call_by_vectors(Assembler& code, const std::string& function, std::span<const Reg> args,
                    uint32_t width) {
  const uint32_t lanes = args[0].form.lanes;
  std::vector<Reg> results;
  for (uint32_t first = 0; first < lanes; first += width) {
    std::vector<Reg> pieces;
    for (const Reg& arg : args) {
      pieces.push_back(
          code.shuffle(arg, arg, width, [&](uint32_t lane) { return (first + lane) % lanes; }));
    }
    results.push_back(code.call_pure(function, pieces));
  }
  return code.slice(code.concatenate(results), 0, lanes);
}

Reg call_by_lanes(Assembler& code, const std::string& function, std::span<const Reg> args) {
  return code.vector_of(args[0].form, [&](uint32_t lane) {
    std::vector<Reg> scalars;
    for (const Reg& arg : args) scalars.push_back(arg.is_vector() ? code.extract(arg, lane) : arg);
    return code.call_pure(function, scalars);
  });
}

}  // namespace

Reg emit_arithmetic(const Gang& gang, const ir::Instr& instr, std::span<const Argument> args) {
  Assembler& code = gang.code;
  const Type result = instr.result().type;
  if (instr.op == Op::Const) {
    return constant(form_of(result), result == Type::Bool ? -instr.bits : instr.bits);
  }
  const Type type = instr.args[0].type;
  if (std::optional<Reg> plain = spell(gang, instr.op, type, args)) return *plain;
  const Reg& a = args[0].value;
  switch (instr.op) {
    case Op::Div:
    case Op::Rem: return divide(code, instr.op, type, a, args[1]);
    case Op::Neg: return negate(code, a);
    case Op::Not: return code.op("xor", a, -1);
    case Op::Abs: return ir::is_signed(type) ? code.intrinsic("smax", {a, negate(code, a)}) : a;
    case Op::Min:
    case Op::Max: return real_extreme(code, instr.op == Op::Max, type, args[0], args[1]);
    case Op::Shl:
    case Op::Shr: {
      const char* right = ir::is_signed(type) ? "ashr" : "lshr";
      const Reg count = code.op("and", args[1].value, a.form.bits - 1);
      return code.op(instr.op == Op::Shl ? "shl" : right, a, count);
    }
    case Op::Clz: return code.leading_zeros(a);
    case Op::MulHi: return multiply_high(code, ir::is_signed(type), a, args[1].value);
    case Op::Select: return code.select(gang.truth(a), args[1].value, args[2].value);
    case Op::Convert: return convert(gang, result, type, a);
    case Op::Bitcast: return code.cast("bitcast", a, form_of(result));
    case Op::ToHalf: return code.cast("bitcast", code.cast("fptrunc", a, kHalf), form_of(result));
    case Op::FromHalf: return code.cast("fpext", code.cast("bitcast", a, kHalf), form_of(result));
    default:
      throw std::logic_error(fmt::format("the cpu back end has no {} of {}",
                                         ir::info(instr.op).name, ir::name_of(type)));
  }
}

Reg emit_library_call(const Gang& gang, Op op, std::span<const Argument> args, const Reg& mask) {
  if (std::optional<Reg> result = emit_elementary(gang, op, args[0].value)) return *result;
  Assembler& code = gang.code;
  std::vector<Reg> values = values_of(args);
  const Form element = values[0].form.with_lanes(0);
  const bool varies = std::ranges::any_of(values, &Reg::is_vector);
  for (Reg& value : values) {
    // What an idle lane holds could send the whole call down the library's slow path.
    value = varies ? code.select(gang.truth(mask), value, real_constant(element, 1))
                   : code.splat(value, 1);
  }

  const InstructionSet& instructions = gang.machine.instructions;
  const uint32_t width = 8 * instructions.vector_bytes / element.bits;
  std::string scalar = fmt::format("{}{}", ir::info(op).name, element.bits == 32 ? "f" : "");
  // Plain lgamma leaves the sign in a global, which all the threads would fight over.
  if (op == Op::Lgamma) {
    scalar += "_r";
    values.push_back(code.stack_memory(sizeof(int)));
  }
  const std::string vector = fmt::format("_ZGV{}N{}{}_{}", instructions.vector_abi, width,
                                         std::string(args.size(), 'v'), scalar);
  const Reg result = gang.machine.can_link(vector) ? call_by_vectors(code, vector, values, width)
                                                   : call_by_lanes(code, scalar, values);
  return varies ? result : code.extract(result, 0);
}

}  // namespace freshet::backend::cpu
