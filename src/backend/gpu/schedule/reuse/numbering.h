// Gives equal expressions one value, whichever instance asks. This is what shares work among the
// cells of a thread. Integer sums count as equal however they are grouped, so that overlapping
// windows meet: (y + 1) + k is y + (k + 1).
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <unordered_map>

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

  // A constant plus multiples of other values, by id, modulo 2^32.
  struct Sum {
    uint32_t constant = 0;
    std::map<uint32_t, uint32_t> terms;

    Sum& add(const Sum& other, uint32_t factor);
  };

  Sum sum_of(ir::Value value) const;
  std::optional<Sum> sum_of(const ir::Instr& instr, ir::Type type) const;

  ir::Builder& builder_;
  std::unordered_map<uint32_t, Sum> sums_;
  std::map<Key, ir::Values> available_;
  std::vector<Key> made_;
};

}  // namespace freshet::backend::gpu::schedule::reuse
