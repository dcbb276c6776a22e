#include "backend/cpu/emit/elementary.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace freshet::backend::cpu {
namespace {

constexpr Form kFloat{Sort::Real, 32};
constexpr uint32_t kFractionBits = 23;
constexpr uint32_t kBias = 127;

// The first part is so short that its product with any exponent is exact.
constexpr double kLn2High = 0x1.62e4p-1;
constexpr double kLn2Low = std::numbers::ln2 - kLn2High;

Reg number(double value) { return real_constant(kFloat, value); }

// The polynomials interpolate at Chebyshev's nodes, and list the highest power first.
class Elementary {
 public:
  explicit Elementary(const Gang& gang)
      : code_(gang.code), has_fma_(gang.machine.instructions.has_fma) {}

  // e^x = 2^n * e^r, where r is within ln 2 / 2 of zero.
  Reg exp(const Reg& x) const {
    // Beyond these the result is 0 or infinite anyway. A NaN passes.
    const Reg above = code_.select(code_.compare("ogt", number(-104), x), number(-104), x);
    const Reg bounded = code_.select(code_.compare("olt", number(89), above), number(89), above);
    // Adding this rounds to a whole number, which lands in the low bits.
    const Reg shift = number(0x1.8p23);
    const Reg shifted = multiply_add(bounded, number(std::numbers::log2e), shift);
    const Reg n = code_.op("fsub", shifted, shift);
    const Reg r = multiply_add(n, number(-kLn2Low), multiply_add(n, number(-kLn2High), bounded));
    Reg result = code_.op(
        "fadd", series(r, {0.00139261817, 0.008363178, 0.0416665561, 0.166665763, 0.5}), number(1));
    // In two halves, since 2^n itself may be no normal float.
    const Reg exponents = code_.op("sub", bits_of(shifted), bits_of(number(0x1.8p23 - 2 * kBias)));
    const Reg half = code_.op("lshr", exponents, 1);
    for (const Reg& exponent : {half, code_.op("sub", exponents, half)}) {
      result = code_.op("fmul", result, float_of(code_.op("shl", exponent, kFractionBits)));
    }
    return result;
  }

  // log x = n ln 2 + log(1 + f), where 1 + f is within a factor of the root of 2 of one.
  Reg log(const Reg& x) const {
    const Reg is_tiny = code_.compare("olt", x, number(0x1p-126));
    const Reg normal = code_.select(is_tiny, code_.op("fmul", x, number(0x1p23)), x);
    const uint32_t least = std::bit_cast<uint32_t>(std::numbers::sqrt2_v<float> / 2);
    const Reg above_least = code_.op("sub", bits_of(normal), least);
    const Reg fraction = code_.op("and", above_least, (1U << kFractionBits) - 1);
    const Reg f = code_.op("fsub", float_of(code_.op("add", fraction, least)), number(1));
    const Reg exponent = code_.cast("sitofp", code_.op("ashr", above_least, kFractionBits), kFloat);
    const Reg n = code_.op("fsub", exponent, code_.select(is_tiny, number(23), number(0)));
    const Reg small =
        multiply_add(n, number(kLn2Low),
                     series(f, {-0.0767364129, 0.127226725, -0.13127555, 0.142048553, -0.166266456,
                                0.200012341, -0.250007808, 0.333333313, -0.49999997}));
    Reg result = multiply_add(n, number(kLn2High), small);
    result = code_.select(code_.compare("olt", x, number(HUGE_VAL)), result, x);
    result = code_.select(code_.compare("oeq", x, number(0)), number(-HUGE_VAL), result);
    return code_.select(code_.compare("olt", x, number(0)), constant(kFloat, UINT32_MAX), result);
  }

 private:
  Reg bits_of(const Reg& value) const { return code_.cast("bitcast", value, kInt); }
  Reg float_of(const Reg& bits) const { return code_.cast("bitcast", bits, kFloat); }

  Reg multiply_add(const Reg& a, const Reg& b, const Reg& c) const {
    return has_fma_ ? code_.intrinsic("fma", {a, b, c})
                    : code_.op("fadd", code_.op("fmul", a, b), c);
  }

  // x + x^2 * p(x), where p has an even degree. Pairs of terms are independent, which halves the
  // chain of operations.
  Reg series(const Reg& x, const std::vector<double>& p) const {
    const Reg square = code_.op("fmul", x, x);
    Reg sum = number(p[0]);
    for (size_t i = 1; i < p.size(); i += 2) {
      sum = multiply_add(sum, square, multiply_add(x, number(p[i]), number(p[i + 1])));
    }
    return multiply_add(square, sum, x);
  }

  Assembler& code_;
  bool has_fma_;
};

}  // namespace

std::optional<Reg> emit_elementary(const Gang& gang, ir::Op op, const Reg& x) {
  if (x.form.with_lanes(0) != kFloat) return std::nullopt;
  if (op == ir::Op::Exp) return Elementary(gang).exp(x);
  if (op == ir::Op::Log) return Elementary(gang).log(x);
  return std::nullopt;
}

}  // namespace freshet::backend::cpu
