// Value numbering: gives equal expressions one value, whichever instance asks. This is what shares
// work among the cells of a thread. Integers with one affine form are equal, so that sliding
// windows meet: (y + 1) + k is y + (k + 1).
#pragma once

#include <functional>
#include <map>

#include "ir/analysis/affine.h"
#include "ir/builder.h"

namespace freshet::backend::gpu::schedule::reuse {

class Numbering {
 public:
  explicit Numbering(ir::Builder& builder) : builder_(builder) {}

  // What `make` gave for an equal instruction that is still in scope, or else what it gives now.
  ir::Values share(const ir::Instr& instr, ir::Type type, const std::function<ir::Values()>& make);

  ir::Value make(const ir::Instr& instr, ir::Type type);
  ir::Value plus(ir::Value value, int64_t constant);

  // Builds a nested block with `fill`, and forgets its values afterwards.
  ir::Values nested(const std::function<ir::Values()>& fill);

 private:
  using Key = std::vector<uint64_t>;

  ir::Builder& builder_;
  ir::AffineForms forms_;
  std::map<Key, ir::Values> available_;
  std::vector<Key> made_;
};

}  // namespace freshet::backend::gpu::schedule::reuse
