#include "backend/check/bytecode.h"

#include <algorithm>
#include <span>
#include <utility>

#include "ir/implied.h"

namespace freshet::backend::check {
namespace {

using ir::Op;

std::vector<Register> registers_of(const ir::Values& values) {
  std::vector<Register> registers;
  for (const ir::Value value : values) registers.push_back(value.id);
  return registers;
}

Kind kind_of(Op op) {
  if (ir::info(op).effect <= ir::Effect::Library) return Kind::Compute;
  return op >= Op::Barrier && op <= Op::Ballot ? Kind::Meet : Kind::Access;
}

class Flattener {
 public:
  explicit Flattener(Bytecode& bytecode) : registers_(bytecode.registers), unset_(bytecode.unset) {}

  Listing listing(const ir::Block& block) {
    add_block(block, nullptr);
    return {std::exchange(codes_, {}), registers_of(block.params), registers_of(block.yields)};
  }

 private:
  struct OpenLoop {
    const ir::Values& results;
    std::vector<size_t> exits;
  };

  void add_block(const ir::Block& block, OpenLoop* loop) {
    for (const ir::Instr& instr : block.instrs) {
      switch (instr.op) {
        case Op::Const: add_constant(instr); break;
        case Op::If: add_if(instr); break;
        case Op::Loop: add_loop(instr); break;
        case Op::Exit: add_exit(instr, *loop); break;
        default: add_simple(instr);
      }
    }
  }

  void add_constant(const ir::Instr& instr) {
    registers_[instr.result().id] = instr.bits;
    if (instr.field == ir::kImplied) unset_.push_back({instr.result().id, instr.location});
  }

  void add_simple(const ir::Instr& instr) {
    Code code{
        .kind = kind_of(instr.op),
        .op = instr.op,
        .arg_count = static_cast<uint8_t>(instr.args.size()),
        .slot = instr.slot,
        .field = instr.field,
        .atomic = static_cast<ir::Atomic>(instr.bits),
        .stands_for_refused_write =
            (instr.op == Op::Scatter || instr.op == Op::ScatterRead) && instr.bits == ir::kImplied,
        .location = instr.location};
    for (size_t i = 0; i < instr.args.size(); i++) code.args.at(i) = instr.args[i];
    if (!instr.results.empty()) {
      code.result = instr.result().id;
      code.type = instr.result().type;
    }
    codes_.push_back(code);
  }

  void add_if(const ir::Instr& instr) {
    const size_t to_else = add_jump(Kind::JumpUnless, instr);
    add_block(instr.blocks[0], nullptr);
    add_moves(instr.results, instr.blocks[0].yields);
    const size_t to_end = add_jump(Kind::Jump, instr);
    land(to_else);
    add_block(instr.blocks[1], nullptr);
    add_moves(instr.results, instr.blocks[1].yields);
    land(to_end);
  }

  void add_loop(const ir::Instr& instr) {
    const ir::Block& body = instr.blocks[0];
    OpenLoop loop{instr.results};
    add_moves(body.params, instr.args);
    const size_t top = codes_.size();
    add_block(body, &loop);
    // The next values may be a permutation of the present ones, so they go through spares.
    ir::Values spares;
    for (const ir::Value param : body.params) {
      spares.push_back({static_cast<Register>(registers_.size()), param.type});
      registers_.push_back(0);
    }
    add_moves(spares, body.yields);
    add_moves(body.params, spares);
    codes_[add_jump(Kind::Repeat, instr)].slot = top;
    for (const size_t exit : loop.exits) land(exit);
  }

  void add_exit(const ir::Instr& instr, OpenLoop& loop) {
    const size_t to_stay = add_jump(Kind::JumpUnless, instr);
    add_moves(loop.results, std::span(instr.args).subspan(1));
    loop.exits.push_back(add_jump(Kind::Jump, instr));
    land(to_stay);
  }

  void add_moves(const ir::Values& to, std::span<const ir::Value> from) {
    for (size_t i = 0; i < to.size(); i++) {
      codes_.push_back({.kind = Kind::Move, .result = to[i].id, .args = {from[i]}});
    }
  }

  size_t add_jump(Kind kind, const ir::Instr& origin) {
    const ir::Value condition = kind == Kind::JumpUnless ? origin.args[0] : ir::Value();
    codes_.push_back({.kind = kind, .args = {condition}, .location = origin.location});
    return codes_.size() - 1;
  }

  void land(size_t jump) { codes_[jump].slot = codes_.size(); }

  std::vector<uint64_t>& registers_;
  std::vector<Unset>& unset_;
  std::vector<Code> codes_;
};

}  // namespace

std::span<const ir::Value> Code::subscripts() const {
  const uint32_t stored = op == Op::Scatter ? 1 : 0;
  return std::span(args).first(arg_count).subspan(op == Op::ScatterAtomic ? value_count(atomic)
                                                                          : stored);
}

Bytecode flatten(const ir::Kernel& kernel) {
  Bytecode bytecode;
  bytecode.registers.resize(kernel.value_count);
  Flattener flattener(bytecode);
  bytecode.body = flattener.listing(kernel.body);
  if (kernel.reduction) bytecode.combine = flattener.listing(kernel.reduction->combine);
  return bytecode;
}

}  // namespace freshet::backend::check
