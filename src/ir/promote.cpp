#include "ir/promote.h"

#include <map>
#include <set>
#include <utility>

#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

bool accesses_element(const Instr& instr) {
  return instr.op == Op::ArrayLoad || instr.op == Op::ArrayStore;
}

class ArrayPromoter : public Rewriter {
 public:
  ArrayPromoter(const Kernel& source, Builder& builder) : Rewriter(source, builder) {
    std::set<uint32_t> kept;
    const auto keep_stored = [&](const Instr& instr) {
      if (instr.op == Op::ArrayStore) kept.insert(instr.slot);
    };
    walk(source.body, [&](const Instr& instr) {
      if (instr.op == Op::Loop) walk(instr.blocks[0], keep_stored);
      if (!accesses_element(instr) || source.arrays[instr.slot].space != Space::Private) return;
      const Instr* index = definitions_[instr.args[0].id];
      (index != nullptr && index->op == Op::Const ? promoted_ : kept).insert(instr.slot);
    });
    std::erase_if(promoted_, [&](uint32_t slot) { return kept.contains(slot); });
  }

  bool has_work() const { return !promoted_.empty(); }

 protected:
  Values rewrite(const Instr& instr) override {
    if (instr.op == Op::If) return join(instr);
    if (!accesses_element(instr) || !promoted_.contains(instr.slot)) return copy(instr, instr.slot);
    const Element element{instr.slot, definitions_[instr.args[0].id]->bits};
    if (instr.op == Op::ArrayLoad) return {held_in(held_, element)};
    held_[element] = mapped(instr.args[1]);
    return {};
  }

 private:
  using Element = std::pair<uint32_t, uint64_t>;  // the array and the index
  using Contents = std::map<Element, Value>;

  Value held_in(const Contents& contents, Element element) {
    const auto found = contents.find(element);
    return found != contents.end() ? found->second
                                   : builder().constant(source().arrays[element.first].type, 0);
  }

  // The branch also yields the elements that either arm changes.
  Values join(const Instr& branch) {
    const Contents before = held_;
    Block arms[2];
    Contents after[2];
    std::set<Element> changed;
    for (const int i : {0, 1}) {
      arms[i] = detached_copy(branch.blocks[i]);
      after[i] = std::exchange(held_, before);
      for (const auto& [element, value] : after[i]) {
        if (!before.contains(element) || before.at(element) != value) changed.insert(element);
      }
    }
    for (const int i : {0, 1}) {
      builder().inside(arms[i], [&] {
        for (const Element& element : changed) arms[i].yields.push_back(held_in(after[i], element));
      });
    }
    builder().set_location(branch.location);
    Values results =
        builder().branch(mapped(branch.args[0]), std::move(arms[0]), std::move(arms[1]));
    size_t next = branch.results.size();
    for (const Element& element : changed) held_[element] = results[next++];
    results.resize(branch.results.size());
    return results;
  }

  std::vector<const Instr*> definitions_ = definitions(source());
  std::set<uint32_t> promoted_;
  Contents held_;
};

}  // namespace

std::optional<Kernel> with_arrays_promoted(const Kernel& kernel) {
  if (kernel.arrays.empty() || kernel.reduction) return std::nullopt;
  Kernel promoted = without_code(kernel);
  Builder builder(promoted);
  ArrayPromoter promoter(kernel, builder);
  if (!promoter.has_work()) return std::nullopt;
  promoter.copy_block(kernel.body);
  return promoted;
}

}  // namespace freshet::ir
