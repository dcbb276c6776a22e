#include "backend/gpu/atomics.h"

#include <fmt/format.h>

#include "backend/gpu/arithmetic.h"
#include "ir/analysis/tallies.h"

namespace freshet::backend::gpu {
namespace {

using ir::Atomic;
using ir::Op;
using ir::Type;

class Speller {
 public:
  Speller(const Dialect& dialect, const ir::Instr& instr, const std::string& address)
      : dialect_(dialect),
        instr_(instr),
        address_(address),
        type_(instr.args[1].type),
        is_wide_(size_of(type_) == 8),
        value_(spell(instr.args.back())),
        assignment_(instr.results.empty() ? "" : spell(instr.result()) + " = ") {}

  // Only Min, Max and a float's Add depend on more than the bits.
  std::string as_call(Atomic kind) const {
    const bool is_typed = kind == Atomic::Min || kind == Atomic::Max || is_float(type_);
    const Type type = is_typed ? type_ : bits_type(type_);
    std::string values = fmt::format("({}){}", name_of(type), value_);
    if (kind == Atomic::CompareExchange) {
      values = fmt::format("({}){}, {}", name_of(type), spell(instr_.args[1]), values);
    }
    return fmt::format("{}{};", assignment_, call(kind, type, values));
  }

  std::string as_load() const { return fmt::format("{}*{};", assignment_, volatile_pointer()); }
  std::string as_store() const { return fmt::format("*{} = {};", volatile_pointer(), value_); }

  std::vector<std::string> as_assembly() const {
    const char letter = is_wide_ ? 'd' : 'f';
    return {"{", fmt::format("  {} old;", name_of(type_)),
            fmt::format(R"(  asm volatile("atom.{4}.add.{0} %0, [%1], %2;" : "={1}"(old) )"
                        R"(: "l"({2}), "{1}"({3}) : "memory");)",
                        name_of(type_), letter, address_, value_,
                        instr_.op == Op::Atomic ? "global" : "shared"),
            fmt::format("  {}old;", assignment_), "}"};
  }

  std::vector<std::string> as_loop(Atomic kind) const {
    const Type bits = bits_type(type_);
    const std::string old = spell_bitcast(dialect_, type_, bits, "seen");
    const std::string next = kind == Atomic::Add
                                 ? old + " + " + value_
                                 : spell_real_extreme(dialect_, op_of(kind), type_, old, value_);
    const std::string swap = call(Atomic::CompareExchange, bits, "seen, next");
    // Most values are no new extreme, and then there is nothing to store.
    return {fmt::format("for ({} seen = *{};;) {{", name_of(bits), volatile_pointer()),
            fmt::format("  const {} next = {};", name_of(bits),
                        spell_bitcast(dialect_, bits, type_, next)),
            fmt::format("  const {} found = {}{};", name_of(bits),
                        kind == Atomic::Add ? "" : "next == seen ? seen : ", swap),
            fmt::format("  {}{};", assignment_, old),
            "  if (found == seen) break;",
            "  seen = found;",
            "}"};
  }

  // For an integer of 8 or 16 bits, by way of the word around it.
  std::vector<std::string> as_loop_on_word(Atomic kind) const {
    const std::string_view type = name_of(type_);
    const char sign = kind == Atomic::And   ? '&'
                      : kind == Atomic::Or  ? '|'
                      : kind == Atomic::Xor ? '^'
                                            : '+';
    const std::string next =
        kind == Atomic::Min || kind == Atomic::Max
            ? fmt::format("old {0} {1} ? old : {1}", kind == Atomic::Min ? '<' : '>', value_)
            : fmt::format("(u32)old {} (u32){}", sign, value_);
    return {
        "{",
        fmt::format("  const u32 skew = (u32)(u64)({}) & 3, shift = 8 * skew;", address_),
        fmt::format("  {0}u32* const word = ({0}u32*)(({0}u8*)({1}) - skew);", space(), address_),
        fmt::format("  for (u32 seen = *(volatile {}u32*)word;;) {{", space()),
        fmt::format("    const {0} old = ({0})(seen >> shift);", type),
        fmt::format("    const u32 flips = ((u32)old ^ (u32)({})) & {}u;", next,
                    (1U << 8 * size_of(type_)) - 1),
        fmt::format("    const u32 found = {}{}(word, seen, seen ^ (flips << shift));",
                    dialect_.atomic_prefix[0],
                    dialect_.atomics[static_cast<size_t>(Atomic::CompareExchange)]),
        fmt::format("    {}old;", assignment_),
        "    if (found == seen) break;",
        "    seen = found;",
        "  }",
        "}"};
  }

 private:
  std::string_view space() const {
    return instr_.op == Op::Atomic ? dialect_.global : dialect_.shared_pointer;
  }

  std::string volatile_pointer() const {
    return fmt::format("(volatile {}{}*)({})", space(), is_wide_ ? "m64" : "u32", address_);
  }

  std::string call(Atomic kind, Type type, const std::string& values) const {
    return fmt::format("{}{}(({}{}*)({}), {})", dialect_.atomic_prefix[is_wide_ ? 1 : 0],
                       dialect_.atomics[static_cast<size_t>(kind)], space(), name_of(type),
                       address_, values);
  }

  const Dialect& dialect_;
  const ir::Instr& instr_;
  const std::string& address_;
  Type type_;
  bool is_wide_;
  std::string value_;
  std::string assignment_;
};

}  // namespace

std::vector<std::string> spell_atomic(const Dialect& dialect, const ir::Instr& instr,
                                      const std::string& address, bool values_are_zero) {
  const Speller speller(dialect, instr, address);
  const auto kind = static_cast<Atomic>(instr.bits);
  const bool is_real = is_float(instr.args[1].type);
  if (size_of(instr.args[1].type) < 4) return speller.as_loop_on_word(kind);
  if (dialect.is_nvidia && instr.op == Op::Atomic) {
    // A volatile access is atomic here, and does not queue behind others at the same address.
    const bool keeps = values_are_zero && (kind == Atomic::Or || kind == Atomic::Add) && !is_real;
    if (keeps && !instr.results.empty()) return {speller.as_load()};
    if (kind == Atomic::Exchange && instr.results.empty()) return {speller.as_store()};
  }
  if (!is_real) return {speller.as_call(kind)};
  if (kind != Atomic::Add || !dialect.adds_floats[size_of(instr.args[1].type) == 8 ? 1 : 0])
    return speller.as_loop(kind);
  if (dialect.has_float_add_call) return {speller.as_call(kind)};
  return speller.as_assembly();
}

bool uses_wide_atomics(const ir::Kernel& kernel) {
  bool found = false;
  ir::walk(kernel, [&](const ir::Instr& instr) {
    const bool is_atomic = instr.op == Op::Atomic || instr.op == Op::ArrayAtomic;
    found = found || (is_atomic && size_of(instr.args[1].type) == 8);
  });
  return found;
}

}  // namespace freshet::backend::gpu
