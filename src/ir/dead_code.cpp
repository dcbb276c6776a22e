#include "ir/dead_code.h"

#include <unordered_map>

namespace freshet::ir {
namespace {

class Liveness {
 public:
  explicit Liveness(const Kernel& kernel)
      : kernel_(kernel),
        origins_(kernel.value_count),
        live_(kernel.value_count),
        private_stores_(kernel.arrays.size()) {
    index(kernel.body, nullptr);
    for (Value value : kernel.body.yields) need(value);
    if (kernel.reduction) {
      index(kernel.reduction->combine, nullptr);
      for (Value value : kernel.reduction->combine.yields) need(value);
    }
    while (!pending_instrs_.empty() || !pending_values_.empty()) step();
  }

  bool is_live(Value value) const { return live_[value.id]; }
  bool is_live(const Instr& instr) const { return nodes_.at(&instr).live; }

 private:
  struct Node {
    const Instr* parent;
    bool live = false;
  };
  struct Origin {
    const Instr* instr = nullptr;
    uint32_t index = 0;
    bool is_param = false;
  };

  void index(const Block& block, const Instr* parent) {
    for (uint32_t i = 0; i < block.params.size(); i++) {
      origins_[block.params[i].id] = {parent, i, true};
    }
    for (const Instr& instr : block.instrs) {
      nodes_[&instr] = {parent};
      for (uint32_t i = 0; i < instr.results.size(); i++) {
        origins_[instr.results[i].id] = {&instr, i};
      }
      if (instr.op == Op::ArrayStore && kernel_.arrays[instr.slot].space == Space::Private) {
        private_stores_[instr.slot].push_back(&instr);
      } else if (info(instr.op).effect == Effect::Mutates) {
        need(&instr);
      }
      for (const Block& nested : instr.blocks) index(nested, &instr);
    }
  }

  void need(Value value) {
    if (live_[value.id]) return;
    live_[value.id] = true;
    pending_values_.push_back(value);
  }

  void need(const Instr* instr) {
    if (instr == nullptr || nodes_[instr].live) return;
    nodes_[instr].live = true;
    pending_instrs_.push_back(instr);
  }

  void step() {
    if (!pending_instrs_.empty()) {
      const Instr* instr = pending_instrs_.back();
      pending_instrs_.pop_back();
      follow(*instr);
    } else {
      const Origin origin = origins_[pending_values_.back().id];
      pending_values_.pop_back();
      if (origin.instr != nullptr) follow(origin);
    }
  }

  void follow(const Instr& instr) {
    need(nodes_[&instr].parent);
    if (instr.op == Op::Loop) {
      for (const Instr& inner : instr.blocks[0].instrs) {
        if (inner.op == Op::Exit) need(&inner);
      }
    } else if (instr.op == Op::Exit) {
      need(instr.args[0]);
    } else {
      for (Value arg : instr.args) need(arg);
    }
    if (instr.op == Op::Fold) {
      for (Value result : instr.results) need(result);
      for (Value yield : instr.blocks[0].yields) need(yield);
    }
    if (instr.op == Op::ArrayLoad) {
      for (const Instr* store : private_stores_[instr.slot]) need(store);
      private_stores_[instr.slot].clear();
    }
  }

  void follow(const Origin& origin) {
    const Instr& instr = *origin.instr;
    need(&instr);
    if (origin.is_param && instr.op == Op::Loop) {
      need(instr.args[origin.index]);
      need(instr.blocks[0].yields[origin.index]);
    } else if (instr.op == Op::If) {
      for (const Block& arm : instr.blocks) need(arm.yields[origin.index]);
    } else if (instr.op == Op::Loop) {
      for (const Instr& inner : instr.blocks[0].instrs) {
        if (inner.op == Op::Exit) need(inner.args[origin.index + 1]);
      }
    }
  }

  const Kernel& kernel_;
  std::unordered_map<const Instr*, Node> nodes_;
  std::vector<Origin> origins_;
  std::vector<bool> live_;
  std::vector<std::vector<const Instr*>> private_stores_;
  std::vector<const Instr*> pending_instrs_;
  std::vector<Value> pending_values_;
};

// The values whose counterparts in `judges` are live, after `fixed` values that always stay.
Values survivors(const Values& values, const Values& judges, const Liveness& liveness,
                 size_t fixed = 0) {
  Values kept;
  for (size_t i = 0; i < values.size(); i++) {
    if (i < fixed || liveness.is_live(judges[i - fixed])) kept.push_back(values[i]);
  }
  return kept;
}

bool is_atomic(Op op) {
  return op == Op::ArrayAtomic || op == Op::ScatterAtomic || op == Op::Atomic;
}

void sweep(Block& block, const Instr* parent, const Liveness& liveness) {
  std::vector<Instr> kept;
  for (Instr& instr : block.instrs) {
    if (!liveness.is_live(instr)) continue;
    for (Block& nested : instr.blocks) sweep(nested, &instr, liveness);
    if (instr.op == Op::Exit) {
      instr.args = survivors(instr.args, parent->results, liveness, 1);
    } else if (instr.op == Op::If) {
      for (Block& arm : instr.blocks) arm.yields = survivors(arm.yields, instr.results, liveness);
    } else if (instr.op == Op::Loop) {
      Block& body = instr.blocks[0];
      instr.args = survivors(instr.args, body.params, liveness);
      body.yields = survivors(body.yields, body.params, liveness);
      body.params = survivors(body.params, body.params, liveness);
    }
    if (!instr.blocks.empty() || is_atomic(instr.op)) {
      instr.results = survivors(instr.results, instr.results, liveness);
    }
    kept.push_back(std::move(instr));
  }
  block.instrs = std::move(kept);
}

}  // namespace

void remove_dead_code(Kernel& kernel) {
  const Liveness liveness(kernel);
  sweep(kernel.body, nullptr, liveness);
  if (kernel.reduction) sweep(kernel.reduction->combine, nullptr, liveness);
}

}  // namespace freshet::ir
