#include "ir/stride.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "ir/evaluate.h"
#include "ir/uniformity.h"

namespace freshet::ir {
namespace {

// How much a value grows from one instance to the next along x.
struct Slope {
  enum class Kind : uint8_t { Known, Scaled, Irregular };  // Scaled: by a number of the call's

  Kind kind = Kind::Known;
  double step = 0;

  bool is_flat() const { return kind == Kind::Known && step == 0; }
  bool operator==(const Slope&) const = default;
};

using enum Slope::Kind;

Slope sum(Slope a, Slope b) {
  const Slope::Kind kind = std::max(a.kind, b.kind);
  return {kind, kind == Known ? a.step + b.step : 0};
}

Slope steeper(Slope a, Slope b) {
  if (a.kind != b.kind) return a.kind > b.kind ? a : b;
  return std::abs(a.step) >= std::abs(b.step) ? a : b;
}

Slope times(Slope slope, double factor) { return {slope.kind, slope.step * factor}; }

class Slopes {
 public:
  explicit Slopes(const Kernel& kernel)
      : uniformity_(kernel), definitions_(definitions(kernel)), slopes_(kernel.value_count) {
    follow(kernel.body);
  }

  Slope operator[](Value value) const { return slopes_[value.id]; }

 private:
  void follow(const Block& block) {
    for (const Instr& instr : block.instrs) {
      if (instr.op == Op::Loop) {
        follow_loop(instr);
      } else {
        for (const Block& arm : instr.blocks) follow(arm);
      }
      for (size_t i = 0; i < instr.results.size(); i++) {
        const bool varies = uniformity_.varies_along(instr.results[i], 0);
        slopes_[instr.results[i].id] = varies ? of_result(instr, i) : Slope();
      }
    }
  }

  // A carried value keeps the slope that it starts with, or has none.
  void follow_loop(const Instr& loop) {
    const Block& body = loop.blocks[0];
    for (size_t i = 0; i < body.params.size(); i++) {
      Slope& carried = slopes_[body.params[i].id];
      if (carried.kind != Irregular) carried = (*this)[loop.args[i]];
    }
    for (bool is_settled = false; !is_settled;) {
      follow(body);
      is_settled = true;
      for (size_t i = 0; i < body.params.size(); i++) {
        Slope& carried = slopes_[body.params[i].id];
        if (carried.kind == Irregular || carried == (*this)[body.yields[i]]) continue;
        carried = {Irregular};
        is_settled = false;
      }
    }
  }

  Slope of_result(const Instr& instr, size_t result) const {
    const auto arg = [&](size_t i) { return (*this)[instr.args[i]]; };
    switch (instr.op) {
      case Op::Position:
      case Op::InputPosition:
      case Op::ThreadId: return {Known, 1};
      case Op::Convert:
      case Op::Abs:
      case Op::Floor:
      case Op::Ceil:
      case Op::Trunc:
      case Op::Round: return arg(0);
      case Op::Neg:
      case Op::Not: return instr.result().type == Type::Bool ? Slope{Irregular} : times(arg(0), -1);
      case Op::Add:
      case Op::Or: return sum(arg(0), arg(1));
      case Op::Sub: return sum(arg(0), times(arg(1), -1));
      case Op::Mul: return product(instr.args[0], instr.args[1]);
      case Op::Fma: return sum(product(instr.args[0], instr.args[1]), arg(2));
      case Op::Div:
      case Op::Shl:
      case Op::Shr: return scaled(instr);
      case Op::Rem: return arg(1).is_flat() ? arg(0) : Slope{Irregular};
      case Op::And:
      case Op::Xor:
        return arg(0).is_flat() || arg(1).is_flat() ? steeper(arg(0), arg(1)) : Slope{Irregular};
      case Op::Min:
      case Op::Max: return steeper(arg(0), arg(1));
      case Op::Select: return either(arg(1), arg(2));
      case Op::If:
        return either((*this)[instr.blocks[0].yields[result]],
                      (*this)[instr.blocks[1].yields[result]]);
      default: return {Irregular};
    }
  }

  // A varying choice between two flat values is a search, not a clamp.
  static Slope either(Slope a, Slope b) {
    return a.is_flat() && b.is_flat() ? Slope{Irregular} : steeper(a, b);
  }

  Slope product(Value a, Value b) const {
    if ((*this)[a].is_flat()) std::swap(a, b);
    const Slope slope = (*this)[a];
    if (slope.kind == Irregular || !(*this)[b].is_flat()) return {Irregular};
    if (slope.is_flat()) return slope;
    const std::optional<double> factor = constant(b);
    return factor ? times(slope, *factor) : Slope{Scaled};
  }

  // What an unknown number divides is taken to be a row's number, which neighbours share.
  Slope scaled(const Instr& instr) const {
    const Slope slope = (*this)[instr.args[0]];
    if (slope.kind == Irregular || !(*this)[instr.args[1]].is_flat()) return {Irregular};
    const std::optional<double> by = constant(instr.args[1]);
    if (!by) {
      if (instr.op == Op::Shl) return slope.is_flat() ? slope : Slope{Scaled};
      return slope.kind == Scaled ? Slope{Known, 1} : Slope();
    }
    if (instr.op == Op::Div) return *by != 0 ? times(slope, 1 / *by) : Slope();
    return times(slope, std::exp2(instr.op == Op::Shl ? *by : -*by));
  }

  std::optional<double> constant(Value value) const {
    const Instr* origin = definitions_[value.id];
    if (origin == nullptr || origin->op != Op::Const) return std::nullopt;
    return is_float(value.type) ? as_real(value.type, origin->bits)
                                : static_cast<double>(as_integer(value.type, origin->bits));
  }

  Uniformity uniformity_;
  std::vector<const Instr*> definitions_;
  std::vector<Slope> slopes_;
};

IndexedAccess classify(const Instr& instr, std::span<const Value> indices, const Slopes& slopes) {
  constexpr double kFarthest = 1e18;
  const auto is_irregular = [&](Value index) { return slopes[index].kind == Irregular; };
  const auto leaps = [&](Value index) {
    return slopes[index].kind == Scaled || std::abs(slopes[index].step) >= 1;
  };
  if (std::ranges::any_of(indices, is_irregular)) return {&instr, Pattern::Irregular};
  if (std::ranges::any_of(indices.subspan(1), leaps)) return {&instr, Pattern::AcrossRows};
  const Slope along = slopes[indices[0]];
  const double step = std::abs(along.step);
  if (along.kind == Scaled || !(step < kFarthest)) return {&instr, Pattern::Strided};
  if (step >= 2) return {&instr, Pattern::Strided, static_cast<uint64_t>(step)};
  return {&instr, step == 0 ? Pattern::Broadcast : Pattern::Consecutive};
}

}  // namespace

std::vector<IndexedAccess> indexed_accesses(const Kernel& kernel) {
  const Slopes slopes(kernel);
  std::vector<IndexedAccess> accesses;
  walk(kernel, [&](const Instr& instr) {
    if (instr.op < Op::Gather || instr.op > Op::ScatterAtomic) return;
    const uint32_t rank = kernel.params[instr.slot].rank;
    accesses.push_back(classify(instr, std::span(instr.args).last(rank), slopes));
  });
  return accesses;
}

}  // namespace freshet::ir
