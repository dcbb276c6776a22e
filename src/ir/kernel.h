// The kernel IR: scalar SSA with structured control flow.
//
// A kernel describes either one instance (as lowering makes it) or one GPU thread (as
// backend/gpu/schedule makes it). An instance's outputs are plain SSA values: it Reads what they
// held and ends with their Writes. So an output is wholly overwritten exactly when no Read of it
// survives simplification, and splicing two kernels is replacing a Read by the value that was
// written.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ir/op.h"
#include "ir/type.h"

namespace freshet::ir {

inline constexpr uint32_t kMaxRank = 4;

struct Value {
  uint32_t id = 0;  // 0 is no value; the rest are below Kernel::value_count
  Type type = Type::Bool;

  explicit operator bool() const { return id != 0; }
  bool operator==(const Value&) const = default;
};

using Values = std::vector<Value>;

// Where an instruction came from. `file` indexes Kernel::files; line 0 is nowhere.
struct Location {
  uint32_t file = 0;
  uint32_t line = 0;
};

struct Instr;

// A value is visible from its definition to the end of its block, nested blocks included.
struct Block {
  Values params;
  std::vector<Instr> instrs;
  Values yields;
};

struct Instr {
  Op op;
  uint32_t slot = 0;
  uint32_t field = 0;
  uint64_t bits = 0;
  Values args;
  Values results;
  std::vector<Block> blocks;
  Location location;

  Value result() const { return results.front(); }
};

enum class Role : uint8_t {
  Scalar,   // the same value for every instance
  Input,    // read at the instance's position
  Output,   // written, and perhaps read, at the instance's position
  Gather,   // read anywhere, and never changed during the launch
  Scatter,  // written and read anywhere
  Target,   // receives a reduction
  Buffer,   // raw memory, in a thread's kernel
};

struct Param {
  std::string name;
  Role role;
  Layout layout;
  uint32_t rank = 0;     // subscripts of a Gather or Scatter
  uint32_t binding = 0;  // a Scalar's byte offset in the scalar block; otherwise its operand number
};

enum class Space : uint8_t {
  Private,   // one for each instance; undefined until stored
  Shared,    // one for each group; undefined until stored
  Constant,  // holds `contents`
};

struct Array {
  Type type;
  uint32_t length;
  Space space = Space::Private;
  std::vector<uint64_t> contents;
};

// The body yields one element for each instance. Each element of the target becomes the fold of
// its block of instances, in row-major order unless `commutative`.
//
// Several reductions are one of a tuple: the element has the fields of each target in turn. Such
// targets have one element each.
struct Reduction {
  std::vector<uint32_t> targets;  // the parameters
  // Params: the fields of the earlier partial result, then those of the later. Yields the fields
  // of both folded. It sees none of the body's values, and no position.
  Block combine;
  bool commutative = false;  // set by simplify
  // A Scalar that holds a BoxScalar. Only the instances inside count, as if they were the space.
  std::optional<uint32_t> box = {};

  uint32_t target() const { return targets.front(); }
  Reduction with(Block other) const { return {targets, std::move(other), commutative, box}; }
};

enum class FloatMode : uint8_t {
  Default,  // a * b + c within one source expression is lowered to Fma
  Strict,   // nothing is contracted
  Fast,     // as Default, and devices may approximate division, Sqrt and Library operations
};

// What a Print says.
struct Message {
  std::string text;  // a format for printf with one conversion for each operand, or a condition
  bool is_failed_assertion = false;
};

struct Kernel {
  std::string name;
  FloatMode float_mode = FloatMode::Default;
  std::vector<Param> params;
  std::vector<Array> arrays;
  Block body;
  std::optional<Reduction> reduction;
  std::vector<std::string> files;
  std::vector<Message> messages;
  // If not 0, each run of so many instances in row-major order is a group. The last may be short:
  // its missing members do nothing, and give zeros to a Shuffle or a Ballot.
  uint32_t group_size = 0;
  uint32_t value_count = 1;
  uint32_t operand_count = 0;
  uint32_t scalar_bytes = 0;  // every Scalar starts at a multiple of 8

  // These return the new slot. `add_param` chooses the binding.
  uint32_t add_param(Param param);
  uint32_t add_array(Array array);
  Value new_value(Type type) { return {value_count++, type}; }
};

// Calls `visit` on every instruction, each before those nested in it.
template <class Visit>
void walk(const Block& block, Visit&& visit) {
  for (const Instr& instr : block.instrs) {
    visit(instr);
    for (const Block& nested : instr.blocks) walk(nested, visit);
  }
}

template <class Visit>
void walk(const Kernel& kernel, Visit&& visit) {
  walk(kernel.body, visit);
  if (kernel.reduction) walk(kernel.reduction->combine, visit);
}

// The instruction that defines each value, by id; null for the params of a block.
std::vector<const Instr*> definitions(const Kernel& kernel);

}  // namespace freshet::ir
