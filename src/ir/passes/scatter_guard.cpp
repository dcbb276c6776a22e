#include "ir/passes/scatter_guard.h"

#include <algorithm>
#include <span>
#include <unordered_set>
#include <utility>

#include "ir/analysis/operands.h"
#include "ir/implied.h"
#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

// A report is one word, so that racing instances cannot mix theirs. From the lowest bit: a one, the
// cause, the axis, the place and the index.
constexpr uint32_t kCauseShift = 1;
constexpr uint32_t kAxisShift = 3;
constexpr uint32_t kPlaceShift = 5;
constexpr uint32_t kIndexShift = 24;
constexpr uint32_t kMaxPlace = (1U << (kIndexShift - kPlaceShift)) - 1;
constexpr int64_t kMaxReportedIndex = INT64_MAX >> kIndexShift;

std::span<const Value> subscripts_of_write(const Instr& write) {
  const uint32_t values =
      write.op == Op::Scatter ? 1 : value_count(static_cast<Atomic>(write.bits));
  return std::span(write.args).subspan(values);
}

class ScatterGuard : public Rewriter {
 public:
  ScatterGuard(const Kernel& source, Builder& builder, uint32_t slots)
      : Rewriter(source, builder),
        b_(builder),
        slots_(slots),
        reports_(b_.kernel().add_param({"", Role::Scatter, Layout::of(Type::U64), 1})),
        own_report_(b_.kernel().add_param({"", Role::Scalar, Layout::of(Type::U32)})) {
    find_runs(source.body);
  }

  void copy_all() {
    b_.kernel().body.yields = copy_block(source().body);
    if (const std::optional<Reduction>& reduction = source().reduction)
      b_.kernel().reduction = reduction->with(detached_copy(reduction->combine));
  }

 protected:
  Values rewrite(const Instr& instr) override {
    if (instr.op == Op::Check) return check(instr);
    const bool writes = instr.op == Op::Scatter || instr.op == Op::ScatterAtomic;
    if (!writes || instr.slot >= slots_) return copy(instr, instr.slot);
    run_.push_back(&instr);
    if (continued_.contains(&instr)) return {};
    const auto write = [&] {
      Values results;
      for (const Instr* each : std::exchange(run_, {})) results = copy(*each, each->slot);
      return results;
    };
    return b_.branch(is_inside(instr), write, [&] { return refuse(instr); });
  }

 private:
  // The fields of one element share a test, so that they can still be stored together.
  void find_runs(const Block& block) {
    const Instr* last = nullptr;
    for (const Instr& instr : block.instrs) {
      for (const Block& nested : instr.blocks) find_runs(nested);
      if (is_pure(instr.op)) continue;
      const Instr* store = instr.op == Op::Scatter ? &instr : nullptr;
      if (last != nullptr && store != nullptr && last->slot == store->slot &&
          std::ranges::equal(subscripts_of_write(*last), subscripts_of_write(*store))) {
        continued_.insert(last);
      }
      last = store;
    }
  }

  // Without its sign, a negative index is larger than any that is in range.
  Value is_inside(const Instr& write, uint32_t axis) {
    const Value index = mapped(subscripts_of_write(write)[axis]);
    Value limit = b_.convert(Type::U32, b_.extent(write.slot, axis));
    if (index.type == Type::I32) {
      limit = b_.apply(Op::Min, {limit, b_.integer(Type::U32, int64_t{INT32_MAX} + 1)});
    }
    const Type type = index.type == Type::I64 ? Type::U64 : Type::U32;
    const Value is_below = b_.less(b_.convert(type, index), b_.convert(type, limit));
    const Value real = float_subscript(write, axis);
    return real ? b_.apply(Op::And, {is_below, b_.apply(Op::Eq, {real, real})}) : is_below;
  }

  // The float that lowering rounded to make this index, if it did. Converting makes 0 of a NaN.
  Value float_subscript(const Instr& write, uint32_t axis) const {
    const Instr* made = definitions_[subscripts_of_write(write)[axis].id];
    for (const Op op : {Op::Convert, Op::Floor}) {
      if (made == nullptr || made->op != op) return {};
      made = definitions_[made->args[0].id];
    }
    const auto is_nudge = [&](Value value) { return constant_of(value, definitions_) == 0.25; };
    const bool is_nudged =
        made != nullptr && made->op == Op::Add && std::ranges::any_of(made->args, is_nudge);
    return is_nudged ? mapped(made->result()) : Value();
  }

  Values check(const Instr& instr) {
    const Value index = mapped(instr.args[0]);
    const Type type = size_of(index.type) == 8 ? Type::U64 : Type::U32;
    const Value fails = b_.apply(Op::Le, {b_.constant(type, instr.bits), b_.convert(type, index)});
    b_.when(fails, [&] {
      store(
          report_of({static_cast<Refusal::Cause>(instr.field), instr.location.line, 0, 0}, index));
    });
    return {};
  }

  Value is_inside(const Instr& write) {
    Value all = is_inside(write, 0);
    for (uint32_t axis = 1; axis < subscripts_of_write(write).size(); axis++) {
      all = b_.apply(Op::And, {all, is_inside(write, axis)});
    }
    return all;
  }

  Value report_of(const Refusal& refusal, Value index) {
    const auto number = [&](int64_t value) { return b_.integer(Type::I64, value); };
    index = b_.apply(Op::Min, {b_.convert(Type::I64, index), number(kMaxReportedIndex)});
    index = b_.apply(Op::Max, {index, number(-kMaxReportedIndex)});
    const uint32_t rest = std::min(refusal.place, kMaxPlace) << kPlaceShift |
                          refusal.axis << kAxisShift |
                          static_cast<uint32_t>(refusal.cause) << kCauseShift | 1;
    return b_.apply(Op::Or, {b_.apply(Op::Shl, {index, number(kIndexShift)}), number(rest)});
  }

  Value report_of(const Instr& write, uint32_t axis) {
    const auto report = [&](Refusal::Cause cause) {
      return report_of({cause, write.slot, axis, 0}, mapped(subscripts_of_write(write)[axis]));
    };
    const Value outside = report(Refusal::Cause::OutsideScatter);
    const Value real = float_subscript(write, axis);
    if (!real) return outside;
    const Value is_number = b_.apply(Op::Eq, {real, real});
    return b_.select(is_number, outside, report(Refusal::Cause::NanSubscript));
  }

  void store(Value report) {
    b_.emit({.op = Op::Scatter,
             .slot = reports_,
             .bits = kImplied,
             .args = {b_.convert(Type::U64, report), b_.scalar(own_report_)}});
  }

  Values refuse(const Instr& write) {
    const std::span<const Value> subscripts = subscripts_of_write(write);
    Value report = report_of(write, 0);
    for (uint32_t axis = 1; axis < subscripts.size(); axis++) {
      report = b_.select(is_inside(write, axis), report, report_of(write, axis));
    }
    store(report);

    // An unused read of the same place shows the debugger where the write was meant to go.
    const Type type = source().params[write.slot].layout.fields[write.field].type;
    b_.emit({.op = Op::ScatterRead,
             .slot = write.slot,
             .field = write.field,
             .bits = kImplied,
             .args = mapped(Values(subscripts.begin(), subscripts.end()))},
            type);
    return write.results.empty() ? Values() : Values{b_.constant(type, 0)};
  }

  Builder& b_;
  uint32_t slots_;
  uint32_t reports_;
  uint32_t own_report_;
  std::unordered_set<const Instr*> continued_;  // stores whose element the next one also writes
  std::vector<const Instr*> run_;
  std::vector<const Instr*> definitions_ = definitions(source());
};

}  // namespace

Kernel guard_scatters(const Kernel& kernel, uint32_t slots) {
  Kernel guarded = without_code(kernel);
  Builder builder(guarded);
  ScatterGuard(kernel, builder, slots).copy_all();
  return guarded;
}

bool has_checks(const Kernel& kernel) {
  return std::ranges::any_of(kernel.body.instrs,
                             [](const Instr& instr) { return contains(instr, Op::Check); });
}

std::optional<Refusal> Refusal::from(uint64_t report) {
  if (report == 0) return std::nullopt;
  const auto rest = static_cast<uint32_t>(report % (1U << kIndexShift));
  return Refusal{static_cast<Cause>((rest >> kCauseShift) % 4), rest >> kPlaceShift,
                 (rest >> kAxisShift) % kMaxRank, static_cast<int64_t>(report) >> kIndexShift};
}

}  // namespace freshet::ir
