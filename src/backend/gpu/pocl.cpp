#include "backend/gpu/pocl.h"

#include <map>
#include <utility>

#include "ir/analysis/operands.h"

namespace freshet::backend::gpu {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;
using ir::Values;

// Finds the values that may be used beyond a barrier, by numbering the stretches between those.
class Survivors {
 public:
  explicit Survivors(const ir::Kernel& code)
      : stretch_of_(code.value_count), survives_(code.value_count) {
    visit(code.body);
  }

  bool contains(Value value) const { return survives_[value.id]; }

 private:
  void visit(const ir::Block& block) {
    define(block.params);
    for (const Instr& instr : block.instrs) {
      use(instr.args);
      // A loop's later trips come after its barriers.
      if (instr.op == Op::Barrier || (instr.op == Op::Loop && ir::contains(instr, Op::Barrier)))
        stretch_++;
      for (const ir::Block& inner : instr.blocks) visit(inner);
      define(instr.results);
    }
    use(block.yields);
  }

  void define(const Values& values) {
    for (const Value value : values) stretch_of_[value.id] = stretch_;
  }

  void use(const Values& values) {
    for (const Value value : values) {
      if (stretch_of_[value.id] != stretch_) survives_[value.id] = true;
    }
  }

  std::vector<uint32_t> stretch_of_;
  std::vector<bool> survives_;
  uint32_t stretch_ = 0;
};

// Stores each survivor where it is made, and loads it wherever it is used.
class Keeper {
 public:
  explicit Keeper(ir::Kernel& code) : code_(code), survivors_(code) {}

  void rewrite(ir::Block& block) {
    std::vector<Instr> instrs = std::exchange(block.instrs, {});
    keep(block.params, block);
    for (Instr& instr : instrs) {
      if (instr.op == Op::Const && survivors_.contains(instr.result())) {
        constants_[instr.result().id] = instr.bits;
        continue;
      }
      fetch(instr.args, block);
      for (ir::Block& inner : instr.blocks) rewrite(inner);
      const Values results = instr.results;
      block.instrs.push_back(std::move(instr));
      keep(results, block);
    }
    fetch(block.yields, block);
  }

 private:
  void keep(const Values& values, ir::Block& block) {
    for (const Value value : values) {
      if (!survivors_.contains(value)) continue;
      const uint32_t slot = array_for(value.type);
      places_[value.id] = code_.arrays[slot].length++;
      const Value index = constant(ir::Type::I32, places_[value.id], block);
      block.instrs.push_back({.op = Op::ArrayStore, .slot = slot, .args = {index, value}});
    }
  }

  void fetch(Values& values, ir::Block& block) {
    for (Value& value : values) {
      if (!survivors_.contains(value)) continue;
      if (const auto known = constants_.find(value.id); known != constants_.end()) {
        value = constant(value.type, known->second, block);
        continue;
      }
      const Value index = constant(ir::Type::I32, places_.at(value.id), block);
      value = code_.new_value(value.type);
      block.instrs.push_back({.op = Op::ArrayLoad,
                              .slot = array_for(value.type),
                              .args = {index},
                              .results = {value}});
    }
  }

  Value constant(ir::Type type, uint64_t bits, ir::Block& block) {
    block.instrs.push_back({.op = Op::Const, .bits = bits, .results = {code_.new_value(type)}});
    return block.instrs.back().result();
  }

  uint32_t array_for(ir::Type type) {
    const auto [entry, is_new] = arrays_.try_emplace(type);
    if (is_new) entry->second = code_.add_array({type, 0});
    return entry->second;
  }

  ir::Kernel& code_;
  Survivors survivors_;
  std::map<ir::Type, uint32_t> arrays_;
  std::map<uint32_t, uint32_t> places_;     // by value, in the array of its type
  std::map<uint32_t, uint64_t> constants_;  // by value: these are made anew instead
};

}  // namespace

bool must_resume(const schedule::ThreadKernel& threads, const schedule::Limits& limits) {
  return limits.is_pocl && ir::contains(threads.code.body, Op::Barrier);
}

schedule::ThreadKernel made_resumable(schedule::ThreadKernel threads) {
  Keeper(threads.code).rewrite(threads.code.body);
  return threads;
}

}  // namespace freshet::backend::gpu
