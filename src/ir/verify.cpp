#include "ir/verify.h"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <stdexcept>

#include "ir/builder.h"
#include "ir/print.h"

namespace freshet::ir {
namespace {

using Types = std::vector<Type>;

bool needs_floats(Op op) {
  return info(op).effect == Effect::Library || (op >= Op::Fma && op <= Op::Round);
}

class Verifier {
 public:
  Verifier(const Kernel& kernel, std::string_view pass)
      : kernel_(kernel), pass_(pass), states_(kernel.value_count) {}

  void run() {
    block(kernel_.body, nullptr);
    if (!kernel_.reduction) return;
    const Block& combine = kernel_.reduction->combine;
    block(combine, nullptr);
    Types fields;
    for (const uint32_t target : kernel_.reduction->targets) {
      for (Field field : param(target, {Role::Target}).layout.fields) fields.push_back(field.type);
    }
    require(types_of(kernel_.body.yields) == fields, "the body must yield the reduced element");
    require(types_of(combine.yields) == fields, "combine must yield the reduced element");
    require(combine.params.size() == 2 * fields.size(), "combine must take two elements");
  }

 private:
  enum class State : uint8_t { Undefined, Visible, OutOfScope };

  void require(bool holds, std::string_view rule) const {
    if (holds) return;
    throw std::logic_error(fmt::format("invalid IR after {}: {} (at {})\n{}", pass_, rule,
                                       current_ != nullptr ? info(current_->op).name : "the top",
                                       print(kernel_)));
  }

  void define(const Values& values) {
    for (Value value : values) {
      if (!value || value.id >= states_.size()) {
        throw std::logic_error(fmt::format("invalid IR after {}: a value is out of range", pass_));
      }
      require(states_[value.id] == State::Undefined, "a value is defined twice");
      states_[value.id] = State::Visible;
      scope_.push_back(value.id);
    }
  }

  void use(const Values& values) const {
    for (Value value : values) {
      require(value.id < states_.size() && states_[value.id] == State::Visible,
              "a value is used where it is not visible");
    }
  }

  void block(const Block& body, const Instr* parent) {
    const size_t outer_scope = scope_.size();
    define(body.params);
    for (const Instr& instr : body.instrs) {
      current_ = &instr;
      use(instr.args);
      const int arity = info(instr.op).arity;
      require(arity < 0 || instr.args.size() == static_cast<size_t>(arity), "wrong operand count");
      for (const Block& nested : instr.blocks) block(nested, &instr);
      current_ = &instr;
      check(instr, parent);
      define(instr.results);
    }
    use(body.yields);
    for (; scope_.size() > outer_scope; scope_.pop_back()) {
      states_[scope_.back()] = State::OutOfScope;
    }
  }

  void check(const Instr& instr, const Instr* parent) const {
    const Effect effect = info(instr.op).effect;
    if (effect <= Effect::Library) {
      arithmetic(instr);
    } else if (effect == Effect::Control) {
      control(instr, parent);
    } else {
      const bool may_nest = instr.op != Op::Write && instr.op != Op::Neighbour;
      require(may_nest || parent == nullptr, "this must be at the top level");
      access(instr);
    }
  }

  void arithmetic(const Instr& instr) const {
    require(instr.results.size() == 1, "arithmetic has one result");
    const Type result = instr.result().type;
    const Types types = types_of(instr.args);
    const auto all_are = [&](Type type) {
      return std::ranges::all_of(types, [&](Type each) { return each == type; });
    };
    switch (instr.op) {
      case Op::Const:
      case Op::Convert: return;
      case Op::Bitcast: return require(size_of(types[0]) == size_of(result), "sizes differ");
      case Op::ToHalf: return require(all_are(Type::F32) && result == Type::I16, "wrong types");
      case Op::FromHalf: return require(all_are(Type::I16) && result == Type::F32, "wrong types");
      case Op::Select: return require(types == Types{Type::Bool, result, result}, "wrong types");
      case Op::Eq:
      case Op::Ne:
      case Op::Lt:
      case Op::Le: return require(all_are(types[0]) && result == Type::Bool, "wrong types");
      default: break;
    }
    require(all_are(result), "operands and result must have one type");
    require(!needs_floats(instr.op) || is_float(result), "only floats have this operation");
    const bool is_bitwise = instr.op >= Op::And && instr.op <= Op::MulHi;
    require(!is_bitwise || !is_float(result), "floats have no bit operations");
  }

  void control(const Instr& instr, const Instr* parent) const {
    if (instr.op == Op::Loop) {
      require(instr.blocks.size() == 1, "a Loop has one block");
      const Block& body = instr.blocks[0];
      require(types_of(body.params) == types_of(instr.args), "first values do not match");
      require(types_of(body.params) == types_of(body.yields), "next values do not match");
      require(std::ranges::count(body.instrs, Op::Exit, &Instr::op) > 0, "a Loop needs an Exit");
      return;
    }
    if (instr.op == Op::Fold) {
      require(parent == nullptr && instr.blocks.size() == 1, "a Fold is at the top, with a block");
      require(types_of(instr.blocks[0].yields) == types_of(instr.args) &&
                  types_of(instr.results) == types_of(instr.args) &&
                  instr.blocks[0].params.size() == 2 * instr.args.size(),
              "a Fold makes one element of two");
      return;
    }
    require(!instr.args.empty() && instr.args[0].type == Type::Bool, "the condition is not Bool");
    if (instr.op == Op::Exit) {
      require(parent != nullptr && parent->op == Op::Loop, "an Exit must be directly in a Loop");
      require(types_of(std::span(instr.args).subspan(1)) == types_of(parent->results),
              "an Exit must give the Loop's results");
      return;
    }
    require(instr.blocks.size() == 2, "an If has two blocks");
    for (const Block& arm : instr.blocks) {
      require(types_of(arm.yields) == types_of(instr.results), "yields do not match the results");
    }
  }

  const Param& param(uint32_t slot, std::initializer_list<Role> roles) const {
    require(slot < kernel_.params.size(), "no such parameter");
    const Param& found = kernel_.params[slot];
    require(std::ranges::count(roles, found.role) > 0, "the parameter has the wrong role");
    return found;
  }

  // An access to one field, whose operands are so many values and then the indices.
  void element(const Instr& instr, std::initializer_list<Role> roles, size_t values = 0) const {
    const Param& accessed = param(instr.slot, roles);
    require(instr.field < accessed.layout.fields.size(), "no such field");
    require(instr.args.size() == accessed.rank + values, "wrong number of indices");
    require((values > 0 ? instr.args[0] : instr.result()).type ==
                accessed.layout.fields[instr.field].type,
            "the field has another type");
    for (Value index : std::span(instr.args).subspan(values)) {
      require(index.type == Type::I32 || index.type == Type::U32 || index.type == Type::I64,
              "an index must be I32, U32 or I64");
    }
  }

  void access(const Instr& instr) const {
    switch (instr.op) {
      case Op::Scalar: return element(instr, {Role::Scalar});
      case Op::Read: return element(instr, {Role::Input, Role::Output});
      case Op::Write: return element(instr, {Role::Output, Role::Target}, 1);
      case Op::Gather: return element(instr, {Role::Gather});
      case Op::Scatter: return element(instr, {Role::Scatter}, 1);
      case Op::ScatterAtomic:
        return element(instr, {Role::Scatter}, value_count(static_cast<Atomic>(instr.bits)));
      case Op::ScatterRead: return element(instr, {Role::Scatter});
      case Op::ArrayLoad:
      case Op::ArrayStore:
      case Op::ArrayAtomic:
        require(instr.slot < kernel_.arrays.size(), "no such array");
        require(instr.args[0].type == Type::I32, "an array's index must be I32");
        require((instr.results.empty() ? instr.args[1] : instr.result()).type ==
                    kernel_.arrays[instr.slot].type,
                "the array has another type");
        return;
      case Op::Print: return require(instr.slot < kernel_.messages.size(), "no such message");
      default: return;
    }
  }

  const Kernel& kernel_;
  std::string_view pass_;
  std::vector<State> states_;
  std::vector<uint32_t> scope_;
  const Instr* current_ = nullptr;
};

}  // namespace

void verify(const Kernel& kernel, std::string_view pass) { Verifier(kernel, pass).run(); }

}  // namespace freshet::ir
