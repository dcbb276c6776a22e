#include "lower/instance.h"

#include <algorithm>
#include <array>

#include "ir/evaluate.h"
#include "ir/lower/lower.h"
#include "ir/verify.h"

namespace freshet::ir {
namespace {

using Bits = std::vector<uint64_t>;

constexpr std::array<uint64_t, kMaxRank> kPosition = {3, 5, 0, 0};
constexpr uint64_t kUndefined = 0x5a;

class Instance {
 public:
  Instance(const Kernel& kernel, Arguments& arguments)
      : kernel_(kernel), arguments_(arguments), values_(kernel.value_count) {
    for (const Array& array : kernel.arrays) {
      arrays_.push_back(array.space == Space::Constant ? array.contents
                                                       : Bits(array.length, kUndefined));
    }
    for (const Param& param : kernel.params) {
      Numbers& numbers = arguments[param.name];
      numbers.resize(std::max(numbers.size(), param.layout.fields.size()));
    }
  }

  // Returns the Exit that was taken, if any.
  const Instr* run(const Block& block) {
    for (const Instr& instr : block.instrs) {
      const Bits args = get(instr.args);
      if (instr.op == Op::Exit) {
        if (args[0] != 0) return &instr;
      } else {
        set(instr.results, perform(instr, args));
      }
    }
    return nullptr;
  }

 private:
  Bits get(const Values& values) const {
    Bits bits;
    for (const Value value : values) bits.push_back(values_[value.id]);
    return bits;
  }

  void set(const Values& values, const Bits& bits) {
    for (size_t i = 0; i < values.size(); ++i) values_[values[i].id] = bits.at(i);
  }

  size_t length(const Instr& instr) {
    const Param& param = kernel_.params[instr.slot];
    return arguments_[param.name].size() / param.layout.fields.size();
  }

  double& field(const Instr& instr, Value index = {}) {
    const Param& param = kernel_.params[instr.slot];
    const int64_t element = index ? as_integer(index.type, values_[index.id]) : 0;
    const size_t clamped = std::min<size_t>(std::max<int64_t>(element, 0), length(instr) - 1);
    return arguments_[param.name].at(clamped * param.layout.fields.size() + instr.field);
  }

  Bits perform(const Instr& instr, Bits args) {
    switch (instr.op) {
      case Op::Const: return {instr.bits};
      case Op::If: {
        const Block& arm = instr.blocks[args[0] != 0 ? 0 : 1];
        run(arm);
        return get(arm.yields);
      }
      case Op::Loop:
        for (const Block& body = instr.blocks[0];; args = get(body.yields)) {
          set(body.params, args);
          if (const Instr* exit = run(body)) return get({exit->args.begin() + 1, exit->args.end()});
        }
      case Op::ArrayLoad: return {arrays_[instr.slot].at(args[0])};
      case Op::ArrayStore: return {arrays_[instr.slot].at(args[0]) = args[1]};
      case Op::Position: return {kPosition[instr.field]};
      case Op::Extent: return {instr.field == 0 ? length(instr) : 1};
      case Op::Scalar:
      case Op::Read: return {real_bits(instr.result().type, field(instr))};
      case Op::Gather:
      case Op::ScatterRead: return {real_bits(instr.result().type, field(instr, instr.args[0]))};
      case Op::Write:
      case Op::Scatter:
        field(instr, instr.op == Op::Scatter ? instr.args[1] : Value()) =
            as_real(Type::F64, evaluate(Op::Convert, Type::F64, instr.args[0].type, args[0]));
        return {};
      default:
        args.resize(3);
        return {evaluate(instr.op, instr.result().type, instr.args.at(0).type, args[0], args[1],
                         args[2])};
    }
  }

  const Kernel& kernel_;
  Arguments& arguments_;
  Bits values_;
  std::vector<Bits> arrays_;
};

}  // namespace

Arguments run_instance(const Kernel& kernel, Arguments arguments) {
  verify(kernel, "lower");
  Instance(kernel, arguments).run(kernel.body);
  return arguments;
}

Numbers output_of(const std::string& source, Arguments arguments) {
  return run_instance(lower_source(source), std::move(arguments)).at("o");
}

size_t count(const Kernel& kernel, Op op) {
  size_t total = 0;
  walk(kernel, [&](const Instr& instr) { total += instr.op == op ? 1 : 0; });
  return total;
}

}  // namespace freshet::ir
