#include "backend/gpu/schedule/spans.h"

#include <algorithm>
#include <bit>
#include <map>

#include "backend/gpu/schedule/memory.h"
#include "backend/gpu/schedule/ranges.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;

constexpr size_t kMaxMembers = 64;  // since all are in registers at once
constexpr int64_t kMaxDistance = 1 << 20;
constexpr uint32_t kMaxDepth = 6;  // of the expressions that are looked into

bool is_word(Value value) { return is_integer(value.type) && size_of(value.type) == 4; }

// An index as terms plus a constant, modulo 2^32.
struct Sum {
  std::vector<uint32_t> terms;
  uint32_t constant = 0;
  uint32_t period = kWidestAccess;  // divides every term
};

// A span that later accesses may still join.
struct Draft {
  Sum first;
  std::vector<std::pair<const Instr*, int32_t>> distances;  // from the first
};

class Finder {
 public:
  explicit Finder(const ir::Kernel& kernel)
      : definitions_(ir::definitions(kernel)), joins_elements_(kernel.group_size != 0) {}

  void visit(const ir::Block& block) {
    std::map<Key, Draft> gathers;
    std::map<Key, Draft> scatters;  // at most one for each parameter
    for (const Instr& instr : block.instrs) {
      for (const ir::Block& nested : instr.blocks) visit(nested);
      if (instr.op == Op::Gather || instr.op == Op::Scatter) {
        join(instr, instr.op == Op::Gather ? gathers : scatters);
      } else if (!is_pure(instr.op) && instr.op != Op::ArrayLoad && instr.op != Op::ArrayStore) {
        // This could tell whether a scatter had been put off.
        close_all(scatters);
        if (instr.op == Op::ScatterRead) spans[&instr] = {{{&instr, 0}}};
      }
    }
    close_all(gathers);
    close_all(scatters);
  }

  Spans spans;

 private:
  using Key = std::vector<uint32_t>;  // the parameter, the slower indices and the terms

  // The largest power of two, up to the widest access, that is known to divide the value.
  uint32_t period_of(Value value, uint32_t depth) const {
    const Instr* origin = definitions_[value.id];
    if (origin == nullptr || !is_word(value) || depth == 0) return 1;
    const auto arg = [&](size_t i) { return period_of(origin->args[i], depth - 1); };
    switch (origin->op) {
      case Op::Const: return 1U << std::countr_zero(origin->bits | kWidestAccess);
      case Op::Convert: return arg(0);
      case Op::Add:
      case Op::Sub:
      case Op::Or: return std::min(arg(0), arg(1));
      case Op::And: return std::max(arg(0), arg(1));
      case Op::Mul: return std::min(arg(0) * arg(1), kWidestAccess);
      case Op::Shl: {
        const Instr* count = definitions_[origin->args[1].id];
        const uint64_t bits = count != nullptr && count->op == Op::Const ? count->bits % 32 : 0;
        return std::min<uint64_t>(uint64_t{arg(0)} << bits, kWidestAccess);
      }
      default: return 1;
    }
  }

  void add_to(Sum& sum, Value value, uint32_t depth) const {
    const Instr* origin = definitions_[value.id];
    const bool opens = origin != nullptr && depth > 0 && is_word(value) &&
                       std::ranges::all_of(origin->args, is_word);
    if (opens && origin->op == Op::Const) {
      sum.constant += origin->bits;
    } else if (opens && (origin->op == Op::Add || origin->op == Op::Convert)) {
      for (Value arg : origin->args) add_to(sum, arg, depth - 1);
    } else {
      sum.terms.insert(std::ranges::upper_bound(sum.terms, value.id), value.id);
      sum.period = std::min(sum.period, period_of(value, kMaxDepth));
    }
  }

  void join(const Instr& access, std::map<Key, Draft>& drafts) {
    const std::span<const Value> indices = indices_of(access);
    Sum sum;
    add_to(sum, indices[0], joins_elements_ ? kMaxDepth : 0);
    Key key = {access.slot, static_cast<uint32_t>(indices[0].type)};
    for (Value index : indices.subspan(1)) key.push_back(index.id);
    key.insert(key.end(), sum.terms.begin(), sum.terms.end());
    if (sum.terms.empty()) key.push_back(indices[0].id);  // the ranges deal with constants

    const auto distance = [&](const Draft& draft) {
      return static_cast<int32_t>(sum.constant - draft.first.constant);
    };
    const auto stays_open = [&](const Key& other, const Draft& draft) {
      if (other != key) return access.op == Op::Gather || other[0] != access.slot;
      const bool has_room =
          draft.distances.size() < kMaxMembers || distance(draft) == draft.distances.back().second;
      return has_room && std::abs(int64_t{distance(draft)}) < kMaxDistance;
    };
    auto draft = access.op == Op::Gather ? drafts.find(key) : drafts.begin();
    while (draft != drafts.end() && stays_open(draft->first, draft->second)) {
      draft = access.op == Op::Gather ? drafts.end() : std::next(draft);
    }
    if (draft != drafts.end()) close(drafts.extract(draft).mapped());

    Draft& joined = drafts.try_emplace(key, Draft{sum}).first->second;
    joined.distances.emplace_back(&access, distance(joined));
  }

  void close(const Draft& draft) {
    int32_t lowest = 0;
    for (const auto& [access, distance] : draft.distances) lowest = std::min(lowest, distance);
    const uint32_t period = draft.first.period;
    Span span{.period = period, .phase = (draft.first.constant + lowest) % period};
    for (const auto& [access, distance] : draft.distances) {
      span.members.push_back({access, static_cast<uint32_t>(distance - lowest)});
      span.reach = std::max(span.reach, span.members.back().offset);
    }
    const Instr* first = span.members.front().access;
    const Instr* leader = first->op == Op::Gather ? first : span.members.back().access;
    spans[leader] = std::move(span);
  }

  void close_all(std::map<Key, Draft>& drafts) {
    for (const auto& [key, draft] : drafts) close(draft);
    drafts.clear();
  }

  std::vector<const Instr*> definitions_;
  bool joins_elements_;
};

}  // namespace

Spans find_spans(const ir::Kernel& kernel) {
  Finder finder(kernel);
  finder.visit(kernel.body);
  if (kernel.reduction) finder.visit(kernel.reduction->combine);
  return std::move(finder.spans);
}

}  // namespace freshet::backend::gpu::schedule
