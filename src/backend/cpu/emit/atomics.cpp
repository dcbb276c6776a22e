#include "backend/cpu/emit/atomics.h"

#include <array>

#include "ir/analysis/tallies.h"

namespace freshet::backend::cpu {
namespace {

using ir::Atomic;

// The kinds that fold a value into memory, in the order of ir::Atomic.
struct Folding {
  std::string_view with_sign;  // as atomicrmw spells it
  std::string_view without_sign = with_sign;
};

constexpr std::array kFoldings = {Folding{"add"}, Folding{"min", "umin"}, Folding{"max", "umax"},
                                  Folding{"and"}, Folding{"or"},          Folding{"xor"}};

class Updater {
 public:
  Updater(const Gang& gang, Atomic kind, ir::Type type)
      : gang_(gang), code_(gang.code), kind_(kind), type_(type) {}

  // Whether the lanes' values may be folded with each other before they are with memory.
  bool is_associative() const {
    return kind_ < Atomic::Exchange && !(ir::is_float(type_) && kind_ == Atomic::Add);
  }

  Reg fold_lanes(const Reg& values, const Reg& mask) const {
    Reg rest = code_.select(gang_.truth(mask), values,
                            constant(form_of(type_), identity_of(kind_, type_)));
    while (rest.form.lanes > 1) {
      const uint32_t half = rest.form.lanes / 2;
      const Reg low = code_.slice(rest, 0, half);
      rest = fold(low, code_.slice(rest, half, half));
    }
    return code_.extract(rest, 0);
  }

  // One lane's update. Returns the old value.
  Reg update(const Reg& place, const std::vector<Reg>& values, Rivals rivals) const {
    if (rivals == Rivals::OtherThreads) {
      if (ir::is_float(type_) && kind_ != Atomic::Add) return keep_extreme(place, values[0]);
      return kind_ == Atomic::CompareExchange ? code_.compare_exchange(place, values[0], values[1])
                                              : code_.atomic(spelling(), place, values[0]);
    }
    Reg old = code_.op("freeze", code_.load(form_of(type_), place));
    if (kind_ == Atomic::CompareExchange) {
      code_.store(code_.select(code_.compare("eq", old, values[0]), values[1], old), place);
    } else {
      code_.store(kind_ == Atomic::Exchange ? values[0] : fold(old, values[0]), place);
    }
    return old;
  }

  // Every lane's, with no rivals. Indices leave their vector two at a time, which is quicker than
  // singly or by way of the stack.
  void update_all(const Reg& first, const Selection::Spread& spread, const Reg& values) const {
    const Reg pairs = code_.reinterpret(spread.index, kLong.with_lanes(gang_.lanes / 2));
    for (uint32_t lane = 0; lane < gang_.lanes; lane += 2) {
      const Reg pair = code_.op("freeze", code_.extract(pairs, lane / 2));
      for (const uint32_t half : {0, 1}) {
        const Reg index =
            half == 0 ? code_.op("and", pair, UINT32_MAX) : code_.op("lshr", pair, 32);
        update(code_.element_at(first, index, spread.scale),
               {values.is_vector() ? code_.extract(values, lane + half) : values}, Rivals::None);
      }
    }
  }

 private:
  const Folding& folding() const { return kFoldings[static_cast<size_t>(kind_)]; }

  std::string_view spelling() const {
    if (kind_ == Atomic::Exchange) return "xchg";
    if (ir::is_float(type_)) return "fadd";
    return ir::is_signed(type_) ? folding().with_sign : folding().without_sign;
  }

  // LLVM's own fmin and fmax leave the order of zeros open. Most values change nothing, and then
  // the cache line is only read.
  Reg keep_extreme(const Reg& place, const Reg& value) const {
    const Form bits = value.form.as_integer();
    const Variable seen = code_.variable(code_.load_atomically(bits, place));
    const Label top = code_.label();
    const Label attempt = code_.label();
    const Label done = code_.label();
    code_.jump(top);
    code_.place(top);
    const Reg expected = code_.get(seen);
    const Reg old = code_.reinterpret(expected, value.form);
    const Reg desired = code_.reinterpret(fold(old, value), bits);
    code_.jump(code_.compare("eq", desired, expected), done, attempt);
    code_.place(attempt);
    const Reg found = code_.compare_exchange(place, expected, desired);
    code_.set(seen, found);
    code_.jump(code_.compare("eq", found, expected), done, top);
    code_.place(done);
    return old;
  }

  Reg fold(const Reg& a, const Reg& b) const {
    const ir::Value typed{.type = type_};
    const ir::Instr instr{.op = op_of(kind_), .args = {typed, typed}, .results = {typed}};
    return emit_arithmetic(gang_, instr, {{{a}, {b}}});
  }

  const Gang& gang_;
  Assembler& code_;
  Atomic kind_;
  ir::Type type_;
};

}  // namespace

std::optional<Reg> emit_atomic(const Gang& gang, const ir::Instr& instr, const Selection& selection,
                               const std::vector<Reg>& values, const Reg& mask, Rivals rivals) {
  Assembler& code = gang.code;
  const ir::Type type = selection.layout().fields[instr.field].type;
  const uint32_t offset = selection.layout().fields[instr.field].offset;
  const Form form = form_of(type);
  const Updater updater(gang, static_cast<Atomic>(instr.bits), type);
  const bool is_private = (instr.bits & kHasNoRivals) != 0;
  if (is_private) rivals = Rivals::None;
  const Gang::Spilled olds = gang.spill(constant(form, 0));
  const auto update_each = [&](const std::function<Reg(const Reg&)>& place_of, Rivals others) {
    std::vector<Gang::Spilled> spilled;
    for (const Reg& value : values) spilled.push_back(gang.spill(value));
    gang.for_each_active_lane(mask, [&](const Reg& lane) {
      std::vector<Reg> own;
      for (const Gang::Spilled& value : spilled) own.push_back(gang.lane_of(value, lane));
      const Reg old = updater.update(place_of(lane), own, others);
      if (!instr.results.empty()) code.store(old, gang.place_of(olds, lane));
    });
  };

  if (const std::optional<Reg> element = selection.sole_element();
      element && (is_private || updater.is_associative())) {
    // A counter that all lanes share is updated once. They find their old values on a copy.
    code.when(gang.any(mask), [&] {
      const Reg total = updater.fold_lanes(values[0], mask);
      const Reg old = updater.update(code.advance(*element, offset), {total}, rivals);
      if (instr.results.empty()) return;
      const Variable copy = code.variable(old);
      update_each([&](const Reg&) { return copy.place; }, Rivals::None);
    });
  } else {
    const auto update_active = [&] {
      const auto element_of = selection.places();
      update_each([&](const Reg& lane) { return code.advance(element_of(lane), offset); }, rivals);
    };
    const auto update_all = [&] {
      updater.update_all(code.advance(selection.base(), offset), selection.spread(), values[0]);
    };
    is_private&& gang.lanes > 1
        ? code.branch(gang.all(mask), update_all, update_active, Odds::Likely)
        : update_active();
  }
  if (instr.results.empty()) return std::nullopt;
  return code.load(form.with_lanes(gang.lanes), olds.place);
}

}  // namespace freshet::backend::cpu
