#include "backend/cpu/emit/copies.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "backend/cpu/emit/arithmetic.h"
#include "ir/analysis/operands.h"

namespace freshet::backend::cpu {
namespace {

using ir::Instr;
using ir::Op;

// Fewer are not worth a loop.
constexpr size_t kMinMoves = 16;

bool is_in_array(const Instr& access) {
  return access.op == Op::ArrayLoad || access.op == Op::ArrayStore || access.op == Op::ArrayAtomic;
}

bool share_storage(const Instr& a, const Instr& b) {
  return is_in_array(a) == is_in_array(b) && a.slot == b.slot;
}

bool share_element(const Instr& a, const Instr& b) {
  return share_storage(a, b) && std::ranges::equal(indices_of(a), indices_of(b));
}

bool convert_alike(const Instr* a, const Instr* b) {
  return a->op == b->op && a->args[0].type == b->args[0].type &&
         a->result().type == b->result().type;
}

ir::Value stored_by(const Instr& store) { return store.args[is_in_array(store) ? 1 : 0]; }

class CopyFinder {
 public:
  explicit CopyFinder(const ir::Kernel& kernel) : kernel_(kernel) {
    visit(kernel.body);
    // Outputs are stored last of all.
    std::optional<uint32_t> copied_output;
    for (const Instr& instr : kernel.body.instrs) {
      const std::optional<Copy> move = instr.op == Op::Write ? move_by(instr) : std::nullopt;
      if (!move) continue;
      if (move->load->op == Op::Read) {
        // An output may be in the place of any input, which must then survive it.
        if (!stays_in_place(*move) || copied_output.value_or(instr.slot) != instr.slot) continue;
        copied_output = instr.slot;
      }
      extend(*move);
    }
    std::ranges::stable_partition(open_, [](const Copy& c) { return c.load->op == Op::Read; });
    close_all();
  }

  std::vector<Copy> take() { return std::move(found_); }

 private:
  void visit(const ir::Block& block) {
    for (const Instr& instr : block.instrs) {
      if (is_pure(instr.op) || instr.op == Op::Write) continue;
      const bool stores = instr.op == Op::ArrayStore || instr.op == Op::Scatter;
      if (stores) {
        visit_store(instr);
      } else if (instr.op == Op::ArrayLoad) {
        close([&](const Copy& copy) { return share_storage(*copy.stores[0], instr); });
        unchanged_[instr.slot].insert(&instr);
      } else {
        close_all();
        if (instr.op == Op::Loop) unchanged_.clear();
        for (const ir::Block& nested : instr.blocks) visit(nested);
      }
    }
    close_all();
  }

  // A copy stands where its last store does, so no store may be put off past one to the same cell.
  void visit_store(const Instr& store) {
    if (is_in_array(store)) unchanged_.erase(store.slot);
    const std::optional<Copy> move = move_by(store);
    close([&](const Copy& copy) {
      if (!share_storage(*copy.stores[0], store)) return share_storage(*copy.load, store);
      return !move || !share_element(*copy.stores[0], store) ||
             move->cells[0].second <= copy.cells.back().second;
    });
    if (move) extend(*move);
  }

  std::optional<uint32_t> cell_of(const Instr& access) const {
    if (!is_in_array(access)) return access.field;
    const ir::Array& array = kernel_.arrays[access.slot];
    const Instr* index = definitions_[access.args[0].id];
    const bool is_plain = array.space != ir::Space::Shared && array.type != ir::Type::Bool &&
                          index != nullptr && index->op == Op::Const && index->bits < array.length;
    return is_plain ? std::optional<uint32_t>(index->bits) : std::nullopt;
  }

  size_t size_of(const Instr& access) const {
    return is_in_array(access) ? kernel_.arrays[access.slot].length
                               : kernel_.params[access.slot].layout.fields.size();
  }

  // Whether it would load the same now.
  bool is_repeatable(const Instr& load) const {
    if (load.op != Op::ArrayLoad)
      return load.op == Op::Read || load.op == Op::Scalar || load.op == Op::Gather;
    const auto loads = unchanged_.find(load.slot);
    return loads != unchanged_.end() && loads->second.contains(&load);
  }

  std::optional<Copy> move_by(const Instr& store) const {
    std::vector<const Instr*> conversions;
    const Instr* load = definitions_[stored_by(store).id];
    while (load != nullptr &&
           (load->op == Op::Convert || load->op == Op::ToHalf || load->op == Op::FromHalf)) {
      conversions.insert(conversions.begin(), load);
      load = definitions_[load->args[0].id];
    }
    if (load == nullptr || !is_repeatable(*load) ||
        std::max(size_of(*load), size_of(store)) <= kMaxUnrolledCells)
      return std::nullopt;
    const std::optional<uint32_t> from = cell_of(*load);
    const std::optional<uint32_t> to = cell_of(store);
    if (!from || !to) return std::nullopt;
    return Copy{load, std::move(conversions), {&store}, {{*from, *to}}};
  }

  bool stays_in_place(const Copy& move) const {
    const ir::Layout& from = kernel_.params[move.load->slot].layout;
    const ir::Layout& to = kernel_.params[move.stores[0]->slot].layout;
    return from == to && move.cells[0].first == move.cells[0].second;
  }

  void extend(const Copy& move) {
    const auto known = std::ranges::find_if(open_, [&](const Copy& copy) {
      return share_element(*copy.load, *move.load) &&
             share_element(*copy.stores[0], *move.stores[0]) &&
             copy.load->result().type == move.load->result().type &&
             std::ranges::equal(copy.conversions, move.conversions, convert_alike);
    });
    if (known == open_.end()) return open_.push_back(move);
    known->stores.push_back(move.stores[0]);
    known->cells.push_back(move.cells[0]);
  }

  void close(const std::function<bool(const Copy&)>& ends) {
    for (const Copy& copy : open_) {
      if (ends(copy) && copy.cells.size() >= kMinMoves) found_.push_back(copy);
    }
    std::erase_if(open_, ends);
  }

  void close_all() {
    close([](const Copy&) { return true; });
  }

  const ir::Kernel& kernel_;
  std::vector<const Instr*> definitions_ = definitions(kernel_);
  std::map<uint32_t, std::set<const Instr*>> unchanged_;  // by array: loads since its last store
  std::vector<Copy> open_;
  std::vector<Copy> found_;
};

std::vector<uint32_t> count_uses(const ir::Kernel& kernel) {
  std::vector<uint32_t> uses(kernel.value_count);
  for (const ir::Value value : kernel.body.yields) uses[value.id]++;
  for (const Instr& instr : kernel.body.instrs) {
    for (const ir::Value value : operands_within(instr)) uses[value.id]++;
  }
  if (kernel.reduction) {
    const auto count = [&](const Instr& instr) {
      for (const ir::Value value : operands_within(instr)) uses[value.id]++;
    };
    std::ranges::for_each(kernel.reduction->combine.instrs, count);
  }
  return uses;
}

}  // namespace

Copies::Copies(const ir::Kernel& kernel) {
  std::vector<Copy> copies = CopyFinder(kernel).take();
  if (copies.empty()) return;
  const std::vector<const Instr*> defined = definitions(kernel);
  std::vector<uint32_t> uses = count_uses(kernel);
  for (Copy& copy : copies) {
    for (const Instr* store : copy.stores) {
      replaced_.insert(store);
      ir::Value value = stored_by(*store);
      for (size_t left = copy.conversions.size(); --uses[value.id] == 0; left--) {
        replaced_.insert(defined[value.id]);
        if (left == 0) break;
        value = defined[value.id]->args[0];
      }
    }
    if (const Instr* last = copy.stores.back(); last->op == Op::Write) {
      to_outputs_.push_back(std::move(copy));
    } else {
      by_last_store_.emplace(last, std::move(copy));
    }
  }
}

const Copy* Copies::at(const Instr& store) const {
  const auto found = by_last_store_.find(&store);
  return found == by_last_store_.end() ? nullptr : &found->second;
}

void emit_copy(const Gang& gang, const Copy& copy, const Cells& from, const Cells& to,
               const Reg& mask) {
  Assembler& code = gang.code;
  std::vector<uint64_t> offsets;
  for (const auto& [source, target] : copy.cells)
    offsets.insert(offsets.end(), {from.offset(source), to.offset(target)});
  // Named for its contents, since all the functions of a module share their tables.
  const size_t hash = std::hash<std::string>()(fmt::format("{}", offsets));
  const Reg table = code.constant_table(fmt::format("offsets{:x}", hash), kInt, offsets);

  gang.for_each_active_lane(mask, [&](const Reg& lane) {
    const Reg source = from.first(lane);
    const Reg target = to.first(lane);
    code.repeat(long_constant(0), long_constant(offsets.size()), 2, [&](const Reg& at) {
      const auto place = [&](const Reg& first, uint64_t end) {
        const Reg entry = code.element_at(table, code.op("add", at, end), sizeof(uint32_t));
        return code.advance(first, code.resize(code.load(kInt, entry), kLong, false));
      };
      Reg value = code.op("freeze", code.load(form_of(copy.load->result().type), place(source, 0)));
      for (const Instr* conversion : copy.conversions)
        value = emit_arithmetic(gang, *conversion, {{{value}}});
      code.store(value, place(target, 1));
    });
  });
}

}  // namespace freshet::backend::cpu
