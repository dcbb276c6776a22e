#include "backend/cpu/group/regions.h"

#include <algorithm>
#include <set>
#include <utility>

#include "backend/cpu/group/keeping.h"
#include "ir/dead_code.h"
#include "ir/verify.h"

namespace freshet::backend::cpu {
namespace {

using ir::Op;
using ir::Type;

// An instance takes part if each of these cells holds what is wanted.
struct Condition {
  uint32_t cell;
  bool wanted;
};
using Mask = std::vector<Condition>;

// Values of the source, and those whose cells they go to.
struct Moves {
  ir::Values from;
  ir::Values to;
};

// How many times each value is used, by id.
using Uses = std::map<uint32_t, uint32_t>;

void count_uses(const ir::Instr& instr, Uses& uses) {
  for (const ir::Value arg : instr.args) uses[arg.id]++;
  for (const ir::Block& block : instr.blocks) {
    for (const ir::Instr& nested : block.instrs) count_uses(nested, uses);
    for (const ir::Value yield : block.yields) uses[yield.id]++;
  }
}

class Splitter : public TurnRewriter {
 public:
  Splitter(const ir::Kernel& kernel, ir::Builder& builder, const GroupLayout& layout)
      : TurnRewriter(kernel, builder, layout), keeping_(kernel) {
    for (const ir::Instr& instr : kernel.body.instrs) count_uses(instr, uses_);
  }

  // Its yields go to `receivers`. Those that are common are returned.
  ir::Values append(const ir::Block& block, const ir::Values& receivers, const Mask& mask,
                    const ir::Instr* loop = nullptr) {
    for (const ir::Instr& instr : block.instrs) {
      if (instr.op == Op::Barrier) {
        end_region(mask);
      } else if (instr.op == Op::Exit) {
        append_exit(instr, *loop, mask);
      } else if (!waits(instr)) {
        append_plain(instr);
      } else if (instr.op == Op::If) {
        append_if(instr, mask);
      } else {
        append_loop(instr, mask);
      }
    }
    end_region(mask, moves(block.yields, receivers));
    return mapped(common_part(block.yields, receivers));
  }

 private:
  void append_plain(const ir::Instr& instr) {
    const bool is_pure = ir::is_pure(instr.op);
    if (is_pure && keeping_.is_common(instr.result())) {
      bind(instr.results, rewrite(instr));
      return;
    }
    declare(instr.results);
    if (!is_pure || !keeping_.is_recomputed(instr.result())) region_.push_back(&instr);
  }

  void append_if(const ir::Instr& instr, const Mask& mask) {
    const ir::Value condition = instr.args[0];
    if (keeping_.is_common(condition)) {
      end_region(mask);
      const auto arm = [&](size_t which) {
        return [&, which] { return append(instr.blocks[which], instr.results, mask); };
      };
      receive(instr.results, builder().branch(mapped(condition), arm(0), arm(1)));
      return;
    }
    const uint32_t taken = new_cell(Type::Bool);
    const std::array<uint32_t, 2> flags = {new_flag(), new_flag()};
    end_region(mask, {condition}, [&] {
      store(taken, mapped(condition));
      builder().branch(
          mapped(condition), [&] { return raise(flags[0]); }, [&] { return raise(flags[1]); });
    });
    for (size_t which = 0; which < 2; which++) {
      builder().when(is_raised(flags[which]), [&] {
        append(instr.blocks[which], instr.results, with(mask, {taken, which == 0}));
      });
    }
    receive(instr.results, {});
  }

  // A loop whose instances may part ways ends its mask with a cell that says which are still in it.
  void append_loop(const ir::Instr& instr, const Mask& mask) {
    const ir::Block& body = instr.blocks[0];
    const Moves entry = moves(instr.args, body.params);
    Mask inner = mask;
    if (keeping_.parts_ways(instr)) {
      inner.push_back({new_cell(Type::Bool), true});
      end_region(mask, entry.from, [&] {
        apply(entry);
        store(inner.back().cell, builder().boolean(true));
      });
    } else {
      end_region(mask, entry);
    }
    const auto step = [&](const ir::Values& carried) {
      receive(body.params, carried);
      return append(body, body.params, inner, &instr);
    };
    receive(instr.results, builder().loop(mapped(common_part(instr.args, body.params)), step));
  }

  void append_exit(const ir::Instr& instr, const ir::Instr& loop, const Mask& mask) {
    const ir::Value condition = instr.args[0];
    const ir::Values values(instr.args.begin() + 1, instr.args.end());
    const Moves results = moves(values, loop.results);
    if (keeping_.is_common(condition)) {
      end_region(mask);
      builder().when(mapped(condition), [&] { end_region(mask, results); });
      builder().exit(mapped(condition), mapped(common_part(values, loop.results)));
      return;
    }
    const uint32_t some_stay = new_flag();
    end_region(mask, instr.args, [&] {
      const auto leave = [&] {
        apply(results);
        store(mask.back().cell, builder().boolean(false));
        return ir::Values{};
      };
      builder().branch(mapped(condition), leave, [&] { return raise(some_stay); });
    });
    builder().exit(builder().apply(Op::Not, {is_raised(some_stay)}), {});
  }

  void end_region(const Mask& mask, const Moves& last = {}) {
    if (!region_.empty() || !last.from.empty()) end_region(mask, last.from, [&] { apply(last); });
  }

  // `finish` runs after the region's instructions, and may use the values that it says it `needs`.
  void end_region(const Mask& mask, const ir::Values& needs, const std::function<void()>& finish) {
    const std::vector<const ir::Instr*> region = std::exchange(region_, {});
    Uses inside;
    for (const ir::Instr* instr : region) count_uses(*instr, inside);
    for (const ir::Value value : needs) inside[value.id]++;
    const auto run = [&] {
      at_hand_.clear();
      for (const ir::Instr* instr : region) {
        Uses used;
        count_uses(*instr, used);
        for (const auto& [id, count] : used) {
          if (outer_.contains(id)) fetch(outer_[id]);
        }
        bind(instr->results, rewrite(*instr));
        for (const ir::Value result : instr->results) {
          at_hand_.insert(result.id);
          if (uses_[result.id] > inside[result.id]) store(cell_of(result), mapped(result));
        }
      }
      for (const ir::Value value : needs) fetch(value);
      finish();
    };
    for_each_turn([&] {
      const ir::Value condition = takes_part(mask);
      condition ? builder().when(condition, run) : run();
    });
  }

  ir::Value takes_part(const Mask& mask) {
    ir::Value all = is_member();
    for (const auto [cell, wanted] : mask) {
      const ir::Value holds = wanted ? load(cell) : builder().apply(Op::Not, {load(cell)});
      all = all ? builder().apply(Op::And, {all, holds}) : holds;
    }
    return all;
  }

  void fetch(ir::Value value) {
    if (keeping_.is_common(value) || !at_hand_.insert(value.id).second) return;
    if (!keeping_.is_recomputed(value)) return bind({value}, {load(cell_of(value))});
    for (const ir::Value arg : definition(value).args) fetch(arg);
    bind({value}, rewrite(definition(value)));
  }

  uint32_t cell_of(ir::Value value) {
    if (!cells_.contains(value.id)) cells_[value.id] = new_cell(value.type);
    return cells_[value.id];
  }

  // Values that enter or leave a block travel in the IR if they are common, and else in cells.
  ir::Values common_part(const ir::Values& from, const ir::Values& to) const {
    ir::Values part;
    for (size_t i = 0; i < to.size(); i++) {
      if (keeping_.is_common(to[i])) part.push_back(from[i]);
    }
    return part;
  }

  Moves moves(const ir::Values& from, const ir::Values& to) const {
    Moves needed;
    for (size_t i = 0; i < to.size(); i++) {
      if (keeping_.is_common(to[i]) || from[i] == to[i]) continue;
      needed.from.push_back(from[i]);
      needed.to.push_back(to[i]);
    }
    return needed;
  }

  void apply(const Moves& moves) {
    for (size_t i = 0; i < moves.to.size(); i++) store(cell_of(moves.to[i]), mapped(moves.from[i]));
  }

  void receive(const ir::Values& values, const ir::Values& common) {
    bind(common_part(values, values), common);
    declare(values);
  }

  void declare(const ir::Values& values) {
    for (const ir::Value value : values) outer_[value.id] = value;
  }

  static Mask with(Mask mask, Condition condition) {
    mask.push_back(condition);
    return mask;
  }

  // A flag tells the group whether any of its instances raised it. It starts lowered.
  uint32_t new_flag() {
    const uint32_t flag = builder().kernel().add_array({Type::Bool, 1, ir::Space::Shared});
    builder().array_store(flag, zero(), builder().boolean(false));
    return flag;
  }
  ir::Values raise(uint32_t flag) {
    builder().array_store(flag, zero(), builder().boolean(true));
    return {};
  }
  ir::Value is_raised(uint32_t flag) { return builder().array_load(flag, zero()); }
  ir::Value zero() { return builder().integer(Type::I32, 0); }

  Keeping keeping_;
  Uses uses_;
  std::map<uint32_t, ir::Value> outer_;   // the values so far that Keeping speaks of
  std::vector<const ir::Instr*> region_;  // not yet appended
  std::set<uint32_t> at_hand_;            // values that the current turn has fetched or made
  std::map<uint32_t, uint32_t> cells_;    // by value
};

}  // namespace

ir::Kernel split_at_barriers(const ir::Kernel& kernel, const GroupLayout& layout) {
  ir::Kernel result = ir::without_code(kernel);
  result.group_size = layout.lanes;
  ir::Builder builder(result);
  Splitter(kernel, builder, layout).append(kernel.body, {}, {});
  ir::remove_dead_code(result);
  ir::verify(result, "splitting at barriers");
  return result;
}

}  // namespace freshet::backend::cpu
