#include "backend/gpu/schedule/spans.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "backend/gpu/schedule/memory.h"
#include "ir/analysis/affine.h"
#include "ir/analysis/operands.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;

constexpr size_t kMaxMembers = 64;  // since all are in registers at once
constexpr int64_t kMaxDistance = 1 << 20;

// A span that later accesses may still join.
struct Draft {
  ir::Affine first;
  std::vector<std::pair<const Instr*, int32_t>> distances;  // from the first
};

class Finder {
 public:
  // With no forms, every index is a term of its own.
  explicit Finder(const ir::Kernel& kernel)
      : forms_(kernel.group_size != 0 ? ir::AffineForms(kernel) : ir::AffineForms()) {}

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
  using Key = std::vector<uint64_t>;  // the parameter, the slower indices and the terms

  void join(const Instr& access, std::map<Key, Draft>& drafts) {
    const std::span<const Value> indices = indices_of(access);
    const ir::Affine sum = forms_[indices[0]];
    Key key = {access.slot, static_cast<uint64_t>(indices[0].type)};
    for (Value index : indices.subspan(1)) key.push_back(index.id);
    std::ranges::copy(sum.key(), std::back_inserter(key));
    if (sum.terms.empty() && access.op != Op::Gather) key.push_back(indices[0].id);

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
    const uint32_t period =
        std::min<uint64_t>(uint64_t{1} << forms_.zero_bits_of_terms(draft.first), kWidestAccess);
    Span span{.period = period, .phase = (draft.first.constant + lowest) % period};
    for (const auto& [access, distance] : draft.distances) {
      span.members.push_back({access, static_cast<uint32_t>(distance - lowest)});
      span.last_offset = std::max(span.last_offset, span.members.back().offset);
    }
    const Instr* first = span.members.front().access;
    const Instr* leader = first->op == Op::Gather ? first : span.members.back().access;
    spans[leader] = std::move(span);
  }

  void close_all(std::map<Key, Draft>& drafts) {
    for (const auto& [key, draft] : drafts) close(draft);
    drafts.clear();
  }

  ir::AffineForms forms_;
};

}  // namespace

Spans find_spans(const ir::Kernel& kernel) {
  Finder finder(kernel);
  finder.visit(kernel.body);
  if (kernel.reduction) finder.visit(kernel.reduction->combine);
  return std::move(finder.spans);
}

}  // namespace freshet::backend::gpu::schedule
