// A kernel as a graph sees it: what it does with each operand, and roughly what it costs.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ir/kernel.h"
#include "ir/resize.h"
#include "ir/shape.h"
#include "ir/uniformity.h"
#include "ir/usage.h"

namespace freshet::graph {

struct Collective;

struct Port {
  ir::Role role;
  ir::Usage usage;
  uint32_t element_bytes = 0;
  uint32_t layout = 0;          // equal layouts have equal numbers
  uint32_t rank = 0;            // subscripts of a Gather or Scatter
  bool stays_in_place = false;  // of a sweep's Input: no Neighbour sees what is made from it

  bool is_positional() const { return role == ir::Role::Input || role == ir::Role::Output; }
};

// A Scalar's place in the block, in words of 8 bytes.
struct ScalarPort {
  uint32_t slot;
  uint32_t first_word;
  uint32_t words;
  bool is_used;
};

class Routine {
 public:
  // Simplified, with these inputs resized.
  static Routine compiled(const ir::Kernel& lowered, std::span<const ir::Resize> resizes = {});
  // Of code that is already simplified.
  explicit Routine(ir::Kernel simplified);
  // Exactly as lowered, and so needing every operand.
  static Routine interpreted(const ir::Kernel& lowered);
  // Copies its first operand to its second, without a kernel.
  static const Routine& copy();
  // The stages joined by `make`, which is not called until the code is wanted.
  static Routine merged(std::span<const Routine* const> stages, std::vector<Port> ports,
                        uint32_t scalar_words, std::function<ir::Kernel()> make);
  // With the parameters of a kernel that has no code. Asking for its code throws.
  static Routine of_collective(const ir::Kernel& signature,
                               std::shared_ptr<const Collective> collective);

  const std::shared_ptr<const ir::Kernel>& code() const;
  bool has_code() const { return code_ != nullptr; }
  bool is_copy() const { return code_ == nullptr && make_ == nullptr; }
  // Fast math is a setting of the device's compiler, so such code shares a launch only with its
  // like.
  bool is_fast() const { return float_mode == ir::FloatMode::Fast; }
  bool runs_alone() const { return is_group || prints || collective != nullptr || folds_rows; }
  bool can_be_spliced() const { return !is_copy() && !runs_alone(); }

  uint32_t id;  // unique in the process
  std::string name;
  std::vector<Port> ports;                       // by operand number
  std::vector<ScalarPort> scalars;               // none for a merged one
  std::shared_ptr<const Collective> collective;  // if it is one
  uint32_t scalar_words = 0;
  uint32_t size = 0;  // in instructions
  ir::FloatMode float_mode = ir::FloatMode::Default;
  ir::Axes sharing_axes = 0;  // along which instances gather the same elements in a loop
  bool has_loop = false;
  bool may_turn = false;        // it might be a transpose that was written for a line
  bool has_own_memory = false;  // it scatters or has arrays, so instances cannot share a loop
  bool reduces = false;
  bool folds_rows = false;  // it has Folds
  bool is_sweep = false;    // it has Neighbours
  bool is_group = false;    // it has a group size
  bool prints = false;      // it has printf or assert
  bool can_fail = false;    // as it runs, so it must run even if nobody wants its results

 private:
  Routine();

  mutable std::shared_ptr<const ir::Kernel> code_;
  std::function<ir::Kernel()> make_;
};

// How an input of another shape is read from a space. Where ranks differ, the slowest axes align.
ir::Resize resize_between(uint32_t slot, const ir::Shape& input, const ir::Shape& space);

}  // namespace freshet::graph
