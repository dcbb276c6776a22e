#include "ir/lower/associativity.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <set>
#include <span>

#include "ir/analysis/operands.h"
#include "ir/evaluate.h"
#include "ir/simplify.h"

namespace freshet::ir::lowering {
namespace {

using Words = std::vector<uint64_t>;
using Outcomes = std::set<std::pair<uint32_t, bool>>;  // of conditions, by id

constexpr int kTrials = 64;
// One or two may be rounding, beside a pole or a tie.
constexpr int kFailuresToRefuse = 3;
constexpr double kTolerance = 1e-5;  // of the largest float in a trial
// A slow decay is slightly off in most trials, and rounding only in some.
constexpr double kUsualInFloats = 2e-7;
constexpr double kUsualInDoubles = 1e-13;
constexpr int64_t kStepBudget = 100'000;  // for each kind of element

struct SampleKind {
  enum class Order : uint8_t { Any, Rising, Falling, Equal };  // of an element's fields

  int32_t largest;
  double unit = 1;  // of floats; a power of two, so that sums are exact
  Order order = Order::Any;
  bool has_negatives = false;
  bool has_larger_constants = false;  // as a modulus is
  std::span<const double> markers;    // half of the elements are among these
};

constexpr SampleKind kFractions{15, 0.0625};
constexpr std::array kSampleKinds = {
    SampleKind{9},
    kFractions,
    SampleKind{5000},
    SampleKind{.largest = 4, .has_larger_constants = true},
    SampleKind{9, 1, SampleKind::Order::Rising},
    SampleKind{9, 1, SampleKind::Order::Falling},
    SampleKind{9, 1, SampleKind::Order::Equal},
};
constexpr SampleKind kSignedSamples{.largest = 9, .has_negatives = true};

double as_number(Type type, uint64_t bits) {
  return is_float(type) ? as_real(type, bits) : static_cast<double>(as_integer(type, bits));
}

bool rounds(const Instr& instr) {
  return (instr.op >= Op::Floor && instr.op <= Op::Round) ||
         (instr.op == Op::Convert && is_float(instr.args[0].type) &&
          !is_float(instr.result().type));
}

// Runs a reduction's two blocks on made-up arguments.
class Sampler {
 public:
  Sampler(const Kernel& kernel, const SampleKind& kind)
      : kernel_(kernel), kind_(kind), values_(kernel.value_count), fields_(kernel.params.size()) {
    for (const Array& array : kernel.arrays)
      arrays_.emplace_back(array.contents).resize(array.length);
  }

  bool is_spent() const { return steps_ > kStepBudget; }
  const Outcomes& outcomes() const { return outcomes_; }
  // The outcomes, and which side each minimum and maximum took, and whether each rounding mattered.
  Outcomes choices() const {
    Outcomes all = choices_;
    all.insert(outcomes_.begin(), outcomes_.end());
    return all;
  }
  void draw_constants() { draw(Role::Scalar); }

  Words draw_term() {
    draw(Role::Input);
    return run(kernel_.body, {});
  }

  Words combine(Words earlier, const Words& later) {
    earlier.insert(earlier.end(), later.begin(), later.end());
    return run(kernel_.reduction->combine, earlier);
  }

 private:
  uint64_t number(Type type, int64_t count) const {
    if (is_float(type)) return real_bits(type, static_cast<double>(count) * kind_.unit);
    return integer_bits(type, is_signed(type) ? count : std::abs(count));
  }

  void draw(Role role) {
    for (size_t slot = 0; slot < fields_.size(); ++slot) {
      if (kernel_.params[slot].role != role) continue;
      const std::vector<Field>& fields = kernel_.params[slot].layout.fields;
      std::vector<int64_t> counts(fields.size());
      for (int64_t& count : counts) count = 1 + static_cast<int64_t>(random_() % kind_.largest);
      if (role == Role::Scalar && kind_.has_larger_constants) counts.front() += kind_.largest;
      if (kind_.order != SampleKind::Order::Any) std::ranges::sort(counts);
      if (kind_.order == SampleKind::Order::Falling) std::ranges::reverse(counts);
      if (kind_.order == SampleKind::Order::Equal) counts.assign(counts.size(), counts.front());
      fields_[slot].clear();
      for (size_t i = 0; i < fields.size(); ++i) {
        // An integer beside other fields is likely to be a count or a position.
        const bool may_be_negative = kind_.has_negatives && role == Role::Input &&
                                     (is_float(fields[i].type) || fields.size() == 1);
        const int64_t sign = may_be_negative && random_() % 2 == 0 ? -1 : 1;
        const bool is_marker = role == Role::Input && !kind_.markers.empty() && random_() % 2 == 0;
        fields_[slot].push_back(is_marker ? draw_marker(fields[i].type)
                                          : number(fields[i].type, sign * counts[i]));
      }
    }
  }

  uint64_t draw_marker(Type type) {
    const double marker = kind_.markers[random_() % kind_.markers.size()];
    return evaluate(Op::Convert, type, Type::F64, real_bits(Type::F64, marker), 0, 0);
  }

  Words get(std::span<const Value> values) const {
    Words words;
    for (const Value value : values) words.push_back(values_[value.id]);
    return words;
  }

  void put(const Values& values, const Words& words) {
    for (size_t i = 0; i < values.size(); ++i) values_[values[i].id] = words[i];
  }

  Words run(const Block& block, const Words& params) {
    put(block.params, params);
    for (const Instr& instr : block.instrs) execute(instr);
    return get(block.yields);
  }

  void repeat(const Instr& loop) {
    const Block& body = loop.blocks[0];
    for (Words carried = get(loop.args); !is_spent(); carried = get(body.yields)) {
      put(body.params, carried);
      for (const Instr& instr : body.instrs) {
        if (instr.op == Op::Exit && values_[instr.args[0].id] != 0)
          return put(loop.results, get(std::span(instr.args).subspan(1)));
        execute(instr);
      }
    }
  }

  void execute(const Instr& instr) {
    ++steps_;
    const auto arg = [&](size_t i) {
      return i < instr.args.size() ? values_[instr.args[i].id] : 0;
    };
    const auto element = [&]() -> uint64_t& {
      return arrays_[instr.slot][arg(0) % arrays_[instr.slot].size()];
    };
    if (instr.op == Op::If || instr.op == Op::Select)
      outcomes_.emplace(instr.args[0].id, arg(0) != 0);
    uint64_t result = 0;
    switch (instr.op) {
      case Op::If: return put(instr.results, run(instr.blocks[arg(0) != 0 ? 0 : 1], {}));
      case Op::Loop: return repeat(instr);
      case Op::ArrayStore: element() = arg(1); return;
      case Op::ArrayLoad: result = element(); break;
      case Op::Const: result = instr.bits; break;
      case Op::Scalar:
      case Op::Read: result = fields_[instr.slot][instr.field]; break;
      case Op::Extent: result = 3; break;
      case Op::Gather: {
        const uint64_t mixed = 7 * arg(0) + 5 * arg(1) + instr.field + 2;
        result = number(instr.result().type, 1 + static_cast<int64_t>(mixed % kind_.largest));
        break;
      }
      default:
        if (info(instr.op).effect > Effect::Library) return;
        result =
            evaluate(instr.op, instr.result().type, instr.args[0].type, arg(0), arg(1), arg(2));
    }
    if ((instr.op == Op::Min || instr.op == Op::Max) && arg(0) != arg(1))
      choices_.emplace(instr.result().id, result == arg(0));
    if (rounds(instr))
      choices_.emplace(instr.result().id, as_number(instr.result().type, result) ==
                                              as_number(instr.args[0].type, arg(0)));
    values_[instr.result().id] = result;
  }

  const Kernel& kernel_;
  SampleKind kind_;
  std::minstd_rand random_;  // NOLINT(cert-msc51-cpp): the verdict must be the same each time
  Words values_;
  std::vector<Words> fields_;  // by parameter
  std::vector<Words> arrays_;
  Outcomes outcomes_;
  Outcomes choices_;
  int64_t steps_ = 0;
};

std::string spell_result(std::span<const Field> fields, const Words& words, int digits = 6) {
  constexpr size_t kMaxShown = 8;
  std::string text;
  for (size_t i = 0; i < std::min(fields.size(), kMaxShown); ++i) {
    const Type type = fields[i].type;
    if (i > 0) text += ", ";
    text += is_float(type) ? fmt::format("{:.{}g}", as_real(type, words[i]), digits)
                           : std::to_string(as_integer(type, words[i]));
  }
  if (fields.size() == 1) return text;
  return fmt::format("({}{})", text, fields.size() > kMaxShown ? ", ..." : "");
}

// A NaN counts as `nan`.
double largest_float(std::span<const Field> fields, std::initializer_list<const Words*> results,
                     double nan) {
  double largest = 0;
  for (const Words* words : results) {
    for (size_t i = 0; i < fields.size(); ++i) {
      if (!is_float(fields[i].type)) continue;
      const double size = std::abs(as_real(fields[i].type, (*words)[i]));
      largest = std::max(largest, std::isnan(size) ? nan : size);
    }
  }
  return largest;
}

bool results_agree(std::span<const Field> fields, const Words& a, const Words& b, double margin) {
  for (size_t i = 0; i < fields.size(); ++i) {
    const Type type = fields[i].type;
    if (is_float(type) ? std::abs(as_real(type, a[i]) - as_real(type, b[i])) > margin
                       : a[i] != b[i])
      return false;
  }
  return true;
}

struct Finding {
  std::optional<Counterexample> counterexample;
  bool suits = false;  // and not only because the body saturates, or ignores such elements
  Outcomes outcomes;
  Outcomes choices;
};

bool computes_in_doubles(const Kernel& kernel) {
  bool has_floats = false;
  walk(kernel.reduction->combine, [&](const Instr& instr) {
    has_floats |= std::ranges::count(instr.results, Type::F32, &Value::type) > 0;
  });
  return !has_floats;
}

Finding try_samples(const Kernel& kernel, const SampleKind& kind) {
  const std::vector<Field>& fields = kernel.params[kernel.reduction->target()].layout.fields;
  Sampler sampler(kernel, kind);
  const bool is_wide = computes_in_doubles(kernel);
  std::optional<Counterexample> first;
  std::optional<Counterexample> first_slight;
  int failures = 0;
  int slight_failures = 0;
  std::set<Words> changed_results;
  for (int trial = 0; trial < kTrials; ++trial) {
    sampler.draw_constants();
    const Words a = sampler.draw_term();
    const Words b = sampler.draw_term();
    const Words c = sampler.draw_term();
    const Words left = sampler.combine(sampler.combine(a, b), c);
    const Words right = sampler.combine(a, sampler.combine(b, c));
    if (sampler.is_spent()) break;
    const double scale = std::max(largest_float(fields, {&a, &b, &c}, 0),
                                  largest_float(fields, {&left, &right}, HUGE_VAL));
    if (std::isinf(scale)) continue;
    if (left != a) changed_results.insert(left);
    const auto example = [&](int digits) {
      return Counterexample{fmt::format("{}, {} and {}", spell_result(fields, a),
                                        spell_result(fields, b), spell_result(fields, c)),
                            spell_result(fields, left, digits),
                            spell_result(fields, right, digits)};
    };
    if (results_agree(fields, left, right, (is_wide ? kUsualInDoubles : kUsualInFloats) * scale))
      continue;
    if (!first_slight) first_slight = example(is_wide ? 15 : 8);
    if (++slight_failures > kTrials / 2)
      return {first_slight, false, sampler.outcomes(), sampler.choices()};
    if (results_agree(fields, left, right, kTolerance * scale)) continue;
    if (!first) first = example(6);
    if (++failures == kFailuresToRefuse)
      return {first, false, sampler.outcomes(), sampler.choices()};
  }
  return {std::nullopt, changed_results.size() > 1, sampler.outcomes(), sampler.choices()};
}

// Elements that the body looks out for, and that small positive samples may miss.
std::vector<double> markers_of(const Kernel& kernel) {
  const std::vector<const Instr*> defined = definitions(kernel);
  std::vector<double> markers;
  walk(kernel.reduction->combine, [&](const Instr& instr) {
    if (instr.op < Op::Eq || instr.op > Op::Le) return;
    if (instr.args[0] == instr.args[1]) markers.push_back(NAN);
    for (const Value operand : instr.args) {
      const Instr* made = defined[operand.id];
      if (made == nullptr || made->op != Op::Const) continue;
      const double number = as_number(operand.type, made->bits);
      if (instr.op == Op::Eq || instr.op == Op::Ne) {
        markers.push_back(number);
      } else if (number != 0 && number < 1) {
        markers.push_back(number < 0 ? 2 * number : 0);
      }
    }
  });
  return markers;
}

std::optional<Counterexample> try_markers(const Kernel& kernel, SampleKind kind) {
  const std::vector<double> markers = markers_of(simplify(kernel));
  kind.markers = markers;
  return markers.empty() ? std::nullopt : try_samples(kernel, kind).counterexample;
}

// Elements that suit may never reach a threshold of the body, or fall below zero. So others are
// tried, and count where they are the first to make some choice go the other way.
std::optional<Counterexample> try_other_choices(const Kernel& kernel, Outcomes made) {
  constexpr double kLeastThreshold = 10;
  constexpr double kMostThreshold = 1 << 30;
  std::set<int32_t> thresholds;
  walk(kernel.reduction->combine, [&](const Instr& instr) {
    if (instr.op != Op::Const) return;
    const double number = as_number(instr.result().type, instr.bits);
    if (number >= kLeastThreshold && number <= kMostThreshold)
      thresholds.insert(static_cast<int32_t>(number));
  });
  for (const int32_t threshold : thresholds) {
    Finding finding = try_samples(kernel, {threshold - 1});
    if (finding.counterexample && !std::ranges::includes(made, finding.choices))
      return finding.counterexample;
    made.merge(finding.choices);
  }
  const auto has_rounding = [](const Instr& instr) { return any_within(instr, rounds); };
  if (std::ranges::any_of(kernel.reduction->combine.instrs, has_rounding)) {
    const Finding finding = try_samples(kernel, kFractions);
    if (finding.counterexample && !std::ranges::includes(made, finding.choices))
      return finding.counterexample;
  }
  // A body that has a use for some choice without negative numbers, as `saturate` has, need not be
  // meant for them.
  for (const SampleKind& kind : kSampleKinds) {
    if (Finding finding = try_samples(kernel, kind); !finding.counterexample)
      made.merge(finding.choices);
  }
  const auto went_both_ways = [&](const auto& choice) {
    return made.contains({choice.first, !choice.second});
  };
  if (std::ranges::any_of(made, went_both_ways)) return std::nullopt;
  const Finding finding = try_samples(kernel, kSignedSamples);
  return std::ranges::includes(made, finding.choices) ? std::nullopt : finding.counterexample;
}

}  // namespace

std::optional<Counterexample> find_counterexample(const Kernel& reduction, const Tangle& tangle) {
  if (tangle.looks_up_results) return std::nullopt;
  const bool is_one_number = reduction.body.yields.size() == 1;
  Finding failed;
  for (const SampleKind& kind : kSampleKinds) {
    Finding finding = try_samples(reduction, kind);
    // Several fields may be so related that a branch is never taken. One number has no such excuse.
    if (finding.suits &&
        (!is_one_number || std::ranges::includes(finding.outcomes, failed.outcomes))) {
      if (auto other = is_one_number ? try_other_choices(reduction, finding.choices) : std::nullopt)
        return other;
      if (auto other = is_one_number ? try_markers(reduction, kind) : std::nullopt) return other;
      return tangle.expects_negatives ? try_samples(reduction, kSignedSamples).counterexample
                                      : std::nullopt;
    }
    if (!failed.counterexample && finding.counterexample) failed = std::move(finding);
  }
  return failed.counterexample || !is_one_number ? failed.counterexample
                                                 : try_markers(reduction, kSampleKinds[0]);
}

bool fails_below_zero(const Kernel& reduction, const Tangle& tangle) {
  if (tangle.looks_up_results || reduction.body.yields.size() != 1) return false;
  SampleKind signed_fractions = kFractions;
  signed_fractions.has_negatives = true;
  return try_samples(reduction, kSignedSamples).counterexample ||
         (try_samples(reduction, signed_fractions).counterexample &&
          !try_samples(reduction, kFractions).counterexample);
}

}  // namespace freshet::ir::lowering
