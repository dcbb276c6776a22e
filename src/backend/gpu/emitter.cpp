#include "backend/gpu/emitter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "backend/gpu/accesses.h"
#include "backend/gpu/arithmetic.h"
#include "backend/gpu/atomics.h"
#include "backend/gpu/pocl.h"
#include "backend/gpu/rerolling.h"
#include "backend/gpu/unrolling.h"
#include "ir/analysis/operands.h"
#include "ir/evaluate.h"
#include "ir/uniformity.h"

namespace freshet::backend::gpu {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;
using schedule::Binding;

constexpr std::string_view kEntry = "freshet_kernel";
constexpr std::string_view kComponents = "xyzw";

// Memory is accessed as u8, u32 and vectors of u32, which may alias one another, and as m16 and
// m64.
constexpr std::string_view kTypes = R"(typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef unsigned short __attribute__((may_alias)) m16;
typedef u64 __attribute__((may_alias)) m64;
typedef int i32;
typedef unsigned int u32;
typedef float f32;
)";

// Only NVIDIA's devices report a shuffle width.
constexpr std::string_view kShuffle =
    R"(asm volatile("shfl.sync.{}.b32 %0, %1, %2, 31, -1;" : "=r"({}) : "r"({}), "r"({}));)";

// (the first arguments, a barrier)
constexpr std::string_view kResumingLoop = R"(u32 reached = 0;
  do {{
    reached = resume({}get_local_id(0), (uint3)(get_group_id(0), get_group_id(1), get_group_id(2)),
                     (uint3)(get_num_groups(0), get_num_groups(1), get_num_groups(2)), reached);
    {}
  }} while (reached != ~0u);)";

// Clang, on which most OpenCL compilers are built, refuses over 256 nested brackets.
constexpr uint32_t kMaxBraces = 200;

constexpr uint32_t kSharedAlignment = 16;
constexpr uint64_t kConstantBytes = 64 << 10;  // of all of a CUDA kernel's tables

uint64_t padded_bytes_of(const ir::Array& array) {
  const uint64_t bytes = uint64_t{array.length} * size_of(array.type);
  return (bytes + kSharedAlignment - 1) / kSharedAlignment * kSharedAlignment;
}

std::string_view stored_name(const ir::Array& array) {
  return array.type == Type::Bool ? "u8" : name_of(array.type);
}

bool has_wide_result(const Instr& instr) { return size_of(instr.result().type) == 8; }

bool is_finite(const Instr& constant) {
  const Type type = constant.result().type;
  return !is_float(type) || std::isfinite(ir::as_real(type, constant.bits));
}

class Emitter {
 public:
  Emitter(const schedule::ThreadKernel& threads, const Dialect& dialect, bool requests_shared)
      : threads_(threads),
        unrolling_(threads),
        code_(threads.code),
        dialect_(dialect),
        requests_shared_(requests_shared),
        accesses_(threads, dialect_) {}

  std::string run() {
    text_ = fmt::format("{}{}{}", dialect_.prelude, kTypes, dialect_.exact_division);
    text_ += arithmetic_functions(code_);
    if (uses_doubles(code_)) text_ += fmt::format("{}typedef double f64;\n", dialect_.doubles);
    if (uses_wide_atomics(code_)) text_ += dialect_.wide_atomics;
    if (ir::contains(code_.body, Op::ToHalf) || ir::contains(code_.body, Op::FromHalf))
      text_ += dialect_.halves;
    const std::vector<Use> uses = array_uses();
    declare_tables(uses);
    declare_arguments();
    if (dialect_.resumes) {
      define_resuming_entry(uses);
    } else {
      define_entry(uses);
    }
    return std::move(text_);
  }

 private:
  enum class Use : uint8_t { None, Uniform, Varying };

  struct Parameter {
    std::string type;
    std::string name;
  };

  template <class... Args>
  void line(std::string_view pattern, const Args&... args) {
    text_.append(size_t{2} * depth_, ' ');
    text_ += fmt::vformat(pattern, fmt::make_format_args(args...));
    text_ += '\n';
  }

  void lines(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) line("{}", text);
  }

  void open(std::string_view head) {
    line("{} {{", head);
    depth_++;
  }

  void close() {
    depth_--;
    line("}}");
  }

  std::vector<Use> array_uses() const {
    const ir::Uniformity uniformity(code_);
    std::vector<Use> uses(code_.arrays.size());
    ir::walk(code_, [&](const Instr& instr) {
      if (!schedule::accesses_array(instr.op)) return;
      const Use use = uniformity.is_uniform(instr.args[0]) ? Use::Uniform : Use::Varying;
      uses[instr.slot] = std::max(uses[instr.slot], use);
    });
    return uses;
  }

  // Tables hold bits, since neither language has a literal for every float.
  void declare_tables(const std::vector<Use>& uses) {
    uint64_t room = kConstantBytes;
    for (size_t slot = 0; slot < code_.arrays.size(); slot++) {
      const ir::Array& array = code_.arrays[slot];
      if (uses[slot] == Use::None || array.space != ir::Space::Constant) continue;
      const uint64_t bytes = padded_bytes_of(array);
      const bool is_constant =
          uses[slot] == Use::Uniform && bytes <= std::min(room, schedule::kMaxTableBytes);
      room -= is_constant ? bytes : 0;
      line("{}{} a{}[{}] = {{{:#x}}};",
           is_constant ? dialect_.uniform_table : dialect_.varying_table,
           name_of(bits_type(array.type)), slot, array.length, fmt::join(array.contents, ", "));
    }
  }

  std::string element_type(const ir::Array& array) const {
    return fmt::format("{}{}", array.space == ir::Space::Shared ? dialect_.shared : "",
                       stored_name(array));
  }

  void declare_arrays(const std::vector<Use>& uses, ir::Space space) {
    const bool is_requested = space == ir::Space::Shared && requests_shared_;
    if (is_requested) line("extern __shared__ uint4 requested[];");
    uint64_t taken = 0;
    for (size_t slot = 0; slot < code_.arrays.size(); slot++) {
      const ir::Array& array = code_.arrays[slot];
      if (uses[slot] == Use::None || array.space != space) continue;
      if (is_requested) {
        line("{0}* const a{1} = ({0}*)((u8*)requested + {2});", stored_name(array), slot, taken);
        taken += padded_bytes_of(array);
      } else {
        line("{} a{}[{}];", element_type(array), slot, array.length);
      }
    }
  }

  void declare_arguments() {
    const auto& fields = threads_.argument_layout().fields;
    if (fields.empty()) return;
    open("struct Arguments");
    for (size_t i = 0; i < fields.size(); i++) line("{} s{};", name_of(fields[i].type), i);
    depth_--;
    line("}};");
  }

  std::vector<Parameter> entry_parameters() const {
    std::vector<Parameter> params;
    for (uint32_t i = 0; i < threads_.bindings.size(); i++) {
      const bool changes = threads_.bindings[i].changes();
      params.push_back(
          {fmt::format("{}u8*{}", accesses_.qualifiers(i), changes ? "" : dialect_.restrict),
           fmt::format("b{}", i)});
      if (dialect_.passes_offsets) params.push_back({"u64", fmt::format("o{}", i)});
    }
    if (!threads_.argument_layout().fields.empty()) {
      params.push_back({"const struct Arguments", "arguments"});
    }
    return params;
  }

  void open_function(const std::vector<Parameter>& params) {
    std::vector<std::string> declared;
    for (const auto& [type, name] : params) declared.push_back(fmt::format("{} {}", type, name));
    open(fmt::format("({})", fmt::join(declared, ", ")));
  }

  void open_entry() {
    line(dialect_.entry, threads_.group_size, kEntry, threads_.traits.resident_groups);
    open_function(entry_parameters());
  }

  void begin_function() {
    for (size_t i = 0; dialect_.passes_offsets && i < threads_.bindings.size(); i++) {
      line("b{0} += o{0};", i);
    }
    if (!dialect_.opening.empty()) line("{}", dialect_.opening);
    lines(accesses_.preparation());
  }

  void define_entry(const std::vector<Use>& uses) {
    open_entry();
    declare_arrays(uses, ir::Space::Shared);
    begin_function();
    declare_arrays(uses, ir::Space::Private);
    statements(code_.body, nullptr);
    close();
  }

  // See pocl.h. The function returns the number of the barrier that it has reached, or ~0 from its
  // end on. PoCL inlines any function that calls `get_local_id` and the like, so those are passed.
  void define_resuming_entry(const std::vector<Use>& uses) {
    std::vector<Parameter> params = entry_parameters();
    std::string passed;
    for (const Parameter& param : params) passed += param.name + ", ";
    for (size_t slot = 0; slot < code_.arrays.size(); slot++) {
      const ir::Array& array = code_.arrays[slot];
      if (uses[slot] == Use::None || array.space == ir::Space::Constant) continue;
      const bool is_shared = array.space == ir::Space::Shared;
      // Or PoCL 3.1 vectorises the runs of kept values, into code on which its LLVM may abort.
      params.push_back({element_type(array) + (is_shared ? "* restrict" : " volatile* restrict"),
                        fmt::format("a{}", slot)});
      // Plus a hidden zero. Or LLVM puts the address in the function, and all groups get one array.
      passed += fmt::format("a{}{}, ", slot, is_shared ? " + get_group_id(2)" : "");
    }
    params.insert(params.end(),
                  {{"u32", "thread"}, {"uint3", "group"}, {"uint3", "groups"}, {"u32", "reached"}});

    line("static __attribute__((noinline)) u32 resume");
    open_function(params);
    begin_function();
    line("goto choose; after0:;");
    statements(code_.body, nullptr);
    line("return ~0u;");
    open("choose: switch (reached)");
    for (uint32_t number = 0; number <= barriers_; number++)
      line("case {0}: goto after{0};", number);
    line("default: return ~0u;");
    close();
    close();

    open_entry();
    declare_arrays(uses, ir::Space::Shared);
    declare_arrays(uses, ir::Space::Private);
    line(kResumingLoop, passed, dialect_.barrier);
    close();
  }

  void spell_barrier() {
    if (!dialect_.resumes) return line("{}", dialect_.barrier);
    line("return {0}; after{0}:;", ++barriers_);
  }

  void define(Value value, std::string_view expression) {
    line("const {} {} = {};", name_of(value.type), spell(value), expression);
  }

  void declare(const Values& values) {
    for (Value value : values) line("{} {};", name_of(value.type), spell(value));
  }

  void assign(const Values& to, std::span<const Value> from) {
    for (size_t i = 0; i < to.size(); i++) line("{} = {};", spell(to[i]), spell(from[i]));
  }

  // Past the limit on braces, control flow is spelled with labels.
  bool needs_labels() const { return dialect_.jumps_past_declarations && depth_ >= kMaxBraces; }
  std::string new_label() { return fmt::format("l{}", labels_++); }

  // `loop` is the instruction whose block this is, if it is a Loop, and `leave` jumps out of it.
  void statements(const ir::Block& block, const Instr* loop, std::string_view leave = {}) {
    for (const Instr& instr : block.instrs) {
      switch (instr.op) {
        case Op::If: spell_if(instr); break;
        case Op::Loop: spell_loop(instr); break;
        case Op::Exit:
          open(fmt::format("if ({})", spell(instr.args[0])));
          assign(loop->results, std::span(instr.args).subspan(1));
          line("{};", leave);
          close();
          break;
        default: statement(instr); break;
      }
    }
  }

  void spell_if(const Instr& instr) {
    declare(instr.results);
    if (needs_labels()) return spell_flat_if(instr);
    for (const ir::Block& arm : instr.blocks) {
      const bool is_first = &arm == instr.blocks.data();
      if (!is_first && arm.instrs.empty() && arm.yields.empty()) break;
      open(is_first ? fmt::format("if ({})", spell(instr.args[0])) : "else");
      spell_arm(instr, arm);
      close();
    }
  }

  void spell_arm(const Instr& branch, const ir::Block& arm) {
    statements(arm, nullptr);
    assign(branch.results, arm.yields);
  }

  void spell_flat_if(const Instr& instr) {
    const std::string otherwise = new_label();
    const std::string end = new_label();
    line("if (!{}) goto {};", spell(instr.args[0]), otherwise);
    spell_arm(instr, instr.blocks[0]);
    line("goto {}; {}:;", end, otherwise);
    spell_arm(instr, instr.blocks[1]);
    line("{}:;", end);
  }

  // Carried values pass through variables of their own, so that they all change at once.
  void spell_loop(const Instr& instr) {
    const ir::Block& body = instr.blocks[0];
    declare(instr.results);
    for (size_t i = 0; i < body.params.size(); i++) {
      line("{} c{} = {};", name_of(body.params[i].type), body.params[i].id, spell(instr.args[i]));
    }
    if (needs_labels()) {
      const std::string top = new_label();
      const std::string end = new_label();
      line("{}:;", top);
      spell_trip(instr, "goto " + end);
      return line("goto {}; {}:;", top, end);
    }
    if (const uint32_t factor = unrolling_.factor(instr)) line("#pragma unroll {}", factor);
    open("for (;;)");
    spell_trip(instr, "break");
    close();
  }

  void spell_trip(const Instr& loop, std::string_view leave) {
    const ir::Block& body = loop.blocks[0];
    for (Value param : body.params) define(param, fmt::format("c{}", param.id));
    statements(body, &loop, leave);
    for (size_t i = 0; i < body.params.size(); i++) {
      line("c{} = {};", body.params[i].id, spell(body.yields[i]));
    }
  }

  // An index is in range, so adding a small constant to reach it did not wrap. Spelled apart,
  // that constant becomes part of the access instruction.
  std::string element(const Instr& access) const {
    const Instr* sum = definitions_[access.args[0].id];
    const Instr* addend =
        sum != nullptr && sum->op == Op::Add ? definitions_[sum->args[1].id] : nullptr;
    if (addend == nullptr || addend->op != Op::Const || addend->bits > UINT16_MAX) {
      return fmt::format("a{}[{}]", access.slot, spell(access.args[0]));
    }
    return fmt::format("(a{} + {})[{}]", access.slot, spell(sum->args[0]), addend->bits);
  }

  void spell_atomic_access(const Instr& instr) {
    const std::string address = instr.op == Op::Atomic
                                    ? fmt::format("b{} + {}", instr.slot, spell(instr.args[0]))
                                    : "&" + element(instr);
    const Instr* value = definitions_[instr.args[1].id];
    const bool is_zero = value != nullptr && value->op == Op::Const && value->bits == 0;
    declare(instr.results);
    lines(spell_atomic(dialect_, instr, address, is_zero));
  }

  void statement(const Instr& instr) {
    const auto arg = [&](size_t i) { return spell(instr.args[i]); };
    switch (instr.op) {
      case Op::Load: return lines(accesses_.load(instr));
      case Op::Store: return line("{}", accesses_.store(instr));
      case Op::ArrayStore: return line("{} = {};", element(instr), arg(1));
      case Op::Barrier: return spell_barrier();
      case Op::Fence: return line("{}", dialect_.fence);
      case Op::Atomic:
      case Op::ArrayAtomic: return spell_atomic_access(instr);
      case Op::Shuffle:
      case Op::ShuffleFrom:
        declare(instr.results);
        return line(kShuffle, instr.op == Op::Shuffle ? "bfly" : "idx", spell(instr.result()),
                    arg(0), arg(1));
      case Op::Const:
        if (!dialect_.hides_non_finite || is_finite(instr)) break;
        // Grids have one dimension, but the compiler cannot know.
        return define(instr.result(),
                      fmt::format("as_{}(({})({:#x}ul + {} - 1))",
                                  has_wide_result(instr) ? "double" : "float",
                                  has_wide_result(instr) ? "u64" : "u32", instr.bits,
                                  fmt::format(fmt::runtime(dialect_.group_count), 'z', 2)));
      case Op::Ballot:
        declare(instr.results);
        return line(dialect_.ballot, spell(instr.result()), arg(0));
      default: break;
    }
    define(instr.result(), expression(instr));
  }

  std::string expression(const Instr& instr) const {
    if (info(instr.op).effect <= ir::Effect::Library) {
      return spell_arithmetic(dialect_, instr, code_.float_mode);
    }
    const auto along_axis = [&](std::string_view pattern) {
      return fmt::format(fmt::runtime(pattern), kComponents[instr.field], instr.field);
    };
    switch (instr.op) {
      case Op::Scalar: return fmt::format("arguments.s{}", instr.field);
      case Op::ThreadId: return std::string(dialect_.thread_id);
      case Op::GroupId: return along_axis(dialect_.group_id);
      case Op::GroupCount: return along_axis(dialect_.group_count);
      case Op::ArrayLoad: {
        const ir::Array& array = code_.arrays[instr.slot];
        const Type held = array.space == ir::Space::Constant ? bits_type(array.type) : array.type;
        return spell_bitcast(dialect_, array.type, held, element(instr));
      }
      default: throw std::logic_error(fmt::format("a thread has no {}", info(instr.op).name));
    }
  }

  const schedule::ThreadKernel& threads_;
  Unrolling unrolling_;
  const ir::Kernel& code_;
  std::vector<const Instr*> definitions_ = ir::definitions(code_);
  Dialect dialect_;
  bool requests_shared_;  // the Shared arrays lie in one block that the launch supplies
  Accesses accesses_;
  std::string text_;
  uint32_t depth_ = 0;
  uint32_t labels_ = 0;
  uint32_t barriers_ = 0;
};

}  // namespace

bool uses_doubles(const ir::Kernel& kernel) {
  bool found = false;
  ir::walk(kernel, [&](const Instr& instr) {
    found = found || std::ranges::count(instr.results, Type::F64, &Value::type) > 0;
  });
  return found;
}

uint64_t shared_bytes_of(const ir::Kernel& kernel) {
  std::vector<bool> is_counted(kernel.arrays.size());
  uint64_t bytes = 0;
  ir::walk(kernel, [&](const Instr& instr) {
    if (!schedule::accesses_array(instr.op) || is_counted[instr.slot]) return;
    is_counted[instr.slot] = true;
    const ir::Array& array = kernel.arrays[instr.slot];
    if (array.space == ir::Space::Shared) bytes += padded_bytes_of(array);
  });
  return bytes;
}

Source emit(const schedule::ThreadKernel& scheduled, Language language,
            const schedule::Limits& limits) {
  const auto rerolled = with_copies_rerolled(scheduled);
  const schedule::ThreadKernel& threads = rerolled ? *rerolled : scheduled;
  const uint64_t shared = shared_bytes_of(threads.code);
  const bool requests = shared > limits.shared_bytes && shared <= limits.shared_bytes_on_request;
  // A kernel with a loop has little to gain, and its loads may lose by the early dialect.
  const bool starts_early = limits.starts_early && !threads.traits.instances_loop;
  const Dialect dialect = starts_early ? early_dialect(limits) : dialect_of(language, limits);
  return {.text = must_resume(threads, limits)
                      ? Emitter(made_resumable(threads), resuming_dialect(limits), false).run()
                      : Emitter(threads, dialect, requests).run(),
          .entry = std::string(kEntry),
          .fast_math = threads.code.float_mode == ir::FloatMode::Fast,
          .requested_shared_bytes = requests ? static_cast<uint32_t>(shared) : 0,
          .starts_early = starts_early};
}

}  // namespace freshet::backend::gpu
