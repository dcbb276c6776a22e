#include "ir/passes/hoist.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "ir/rewriter.h"
#include "ir/uniformity.h"

namespace freshet::ir {
namespace {

constexpr uint32_t kLeastRowWords = 8;

struct Hoisted {
  std::vector<const Instr*> instrs;  // the gathers and what their indices need, in order
  uint32_t words = 0;
};

// Only what every trip does, since a gather under a condition may never be needed.
Hoisted find_hoisted(const Instr& loop, const Uniformity& uniformity) {
  const Block& body = loop.blocks[0];
  std::unordered_set<uint32_t> changing;
  const auto changes = [&](Value value) { return changing.contains(value.id); };
  for (const Value param : body.params) changing.insert(param.id);
  for (const Instr& instr : body.instrs) {
    if (is_pure(instr.op) && std::ranges::none_of(instr.args, changes)) continue;
    for (const Value result : instr.results) changing.insert(result.id);
  }

  Hoisted hoisted;
  std::unordered_set<uint32_t> needed;
  for (const Instr& instr : std::views::reverse(body.instrs)) {
    if (!is_pure(instr.op) || changes(instr.result())) continue;
    const bool is_own = instr.op == Op::Gather && !uniformity.is_uniform(instr.result());
    if (!is_own && !needed.contains(instr.result().id)) continue;
    if (is_own) hoisted.words += size_of(instr.result().type) > 4 ? 2 : 1;
    for (const Value arg : instr.args) needed.insert(arg.id);
    hoisted.instrs.push_back(&instr);
  }
  std::ranges::reverse(hoisted.instrs);
  return hoisted.words <= kMaxHeldWords ? hoisted : Hoisted();
}

class GatherHoister : public Rewriter {
 public:
  GatherHoister(const Kernel& source, Builder& builder)
      : Rewriter(source, builder), uniformity_(source) {}

 protected:
  Values rewrite(const Instr& instr) override {
    if (hoisted_.contains(&instr)) return mapped(instr.results);
    if (instr.op == Op::Loop) {
      for (const Instr* early : find_hoisted(instr, uniformity_).instrs) {
        bind(early->results, copy(*early, early->slot));
        hoisted_.insert(early);
      }
    }
    return copy(instr, instr.slot);
  }

 private:
  Uniformity uniformity_;
  std::unordered_set<const Instr*> hoisted_;
};

}  // namespace

uint32_t words_to_hold(const Kernel& kernel) {
  const Uniformity uniformity(kernel);
  uint32_t words = 0;
  walk(kernel.body, [&](const Instr& instr) {
    if (instr.op == Op::Loop) words = std::max(words, find_hoisted(instr, uniformity).words);
  });
  return words;
}

bool holds_rows(const Kernel& kernel) {
  return !kernel.reduction && kernel.group_size == 0 && words_to_hold(kernel) >= kLeastRowWords;
}

Kernel hoist_gathers(const Kernel& kernel) {
  Kernel hoisted = without_code(kernel);
  Builder builder(hoisted);
  GatherHoister(kernel, builder).copy_block(kernel.body);
  return hoisted;
}

}  // namespace freshet::ir
