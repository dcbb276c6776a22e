#include "ir/print.h"

#include <fmt/format.h>

#include <array>

#include <utility>

#include "ir/evaluate.h"

namespace freshet::ir {
namespace {

constexpr std::array kRoleNames = {"scalar",  "input",  "output", "gather",
                                   "scatter", "target", "buffer"};
constexpr std::array kSpaceNames = {"private", "shared", "constant"};
constexpr std::array kFloatModeNames = {"", " strict-float", " fast-math"};

class Printer {
 public:
  explicit Printer(const Kernel& kernel) : kernel_(kernel), numbers_(kernel.value_count) {}

  std::string print() {
    put("kernel {}{}\n", kernel_.name, kFloatModeNames[static_cast<size_t>(kernel_.float_mode)]);
    if (kernel_.group_size != 0) put("group {}\n", kernel_.group_size);
    for (size_t slot = 0; slot < kernel_.params.size(); slot++) param(slot);
    for (size_t slot = 0; slot < kernel_.arrays.size(); slot++) array(slot);
    put("body");
    block(kernel_.body, 0);
    if (const auto& reduction = kernel_.reduction) {
      put("\nreduce");
      for (const uint32_t target : reduction->targets) put(" @{}", target);
      if (reduction->box) put(" in @{}", *reduction->box);
      if (reduction->commutative) put(" commutative");
      block(reduction->combine, 0);
    }
    put("\n");
    return std::move(text_);
  }

 private:
  template <class... Args>
  void put(fmt::format_string<Args...> format, Args&&... args) {
    text_ += fmt::format(format, std::forward<Args>(args)...);
  }

  void param(size_t slot) {
    const Param& param = kernel_.params[slot];
    put("param @{} {} {}", slot, kRoleNames[static_cast<size_t>(param.role)], param.name);
    for (uint32_t axis = 0; axis < param.rank; axis++) put("[]");
    put(": {} bytes", param.layout.size);
    for (Field field : param.layout.fields) put(", {} at {}", name_of(field.type), field.offset);
    put("\n");
  }

  void array(size_t slot) {
    const Array& array = kernel_.arrays[slot];
    put("array @{} {} {}[{}]", slot, kSpaceNames[static_cast<size_t>(array.space)],
        name_of(array.type), array.length);
    for (uint64_t bits : array.contents) constant(array.type, bits);
    put("\n");
  }

  void constant(Type type, uint64_t bits) {
    if (is_float(type)) {
      put(" {}", as_real(type, bits));
    } else if (is_signed(type)) {
      put(" {}", as_integer(type, bits));
    } else {
      put(" {}", bits);
    }
  }

  void define(const Values& values) {
    const char* separator = "";
    for (Value value : values) {
      numbers_[value.id] = ++count_;
      put("{}%{}: {}", std::exchange(separator, ", "), count_, name_of(value.type));
    }
  }

  void use(const Values& values) {
    for (Value value : values) put(" %{}", value.id < numbers_.size() ? numbers_[value.id] : 0);
  }

  void block(const Block& body, size_t depth) {
    if (!body.params.empty()) {
      put(" (");
      define(body.params);
      put(")");
    }
    put(" {{\n");
    for (const Instr& instr : body.instrs) instruction(instr, depth + 1);
    if (!body.yields.empty()) {
      put("{:{}}yield", "", 2 * depth + 2);
      use(body.yields);
      put("\n");
    }
    put("{:{}}}}", "", 2 * depth);
  }

  void instruction(const Instr& instr, size_t depth) {
    put("{:{}}", "", 2 * depth);
    define(instr.results);
    put("{}{}", instr.results.empty() ? "" : " = ", info(instr.op).name);
    const bool is_located = info(instr.op).effect > Effect::Library && instr.blocks.empty();
    if (is_located && instr.op != Op::Exit) put(" @{}.{}", instr.slot, instr.field);
    if (instr.op == Op::Const) {
      constant(instr.result().type, instr.bits);
    } else if (instr.bits != 0) {
      put(" #{}", instr.bits);
    }
    use(instr.args);
    for (const Block& nested : instr.blocks) block(nested, depth);
    put("\n");
  }

  const Kernel& kernel_;
  std::vector<uint32_t> numbers_;
  uint32_t count_ = 0;
  std::string text_;
};

}  // namespace

std::string print(const Kernel& kernel) { return Printer(kernel).print(); }

}  // namespace freshet::ir
