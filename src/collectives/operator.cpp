#include "collectives/operator.h"

#include <fmt/core.h>

#include <algorithm>

#include "collectives/folding.h"
#include "collectives/scalars.h"
#include "ir/passes/scatter_guard.h"
#include "lang/load.h"
#include "lang/tree.h"
#include "runtime/process/fork.h"
#include "runtime/process/large_stack.h"
#include "runtime/record/kernel.h"

namespace freshet::collectives {
namespace {

using lang::ParamKind;
using lang::Scalar;
using lang::Type;

// The parts of an operator's program that depend on where it comes from.
struct Origin {
  std::string source;
  brook::detail::FloatMode float_mode = brook::detail::kDefaultFloat;
  std::vector<Operator::Extra> extras;
  std::string extra_params;
  std::string extra_args;
  std::string fold;  // statements that fold freshet_later into freshet_earlier
  LoneOps lone_ops;
};

Operator::Element element_of(const Type& type) {
  // A host's bool is known only as an unsigned byte.
  const Scalar scalar = type.scalar == Scalar::Bool ? Scalar::UChar : type.scalar;
  return {std::string(type.name), type.size,
          type.is_numeric() ? lang::numeric_type(scalar, type.width) : nullptr};
}

// The kernels with which rounded_scan.br keeps these members from drifting.
std::string spell_rests(std::span<const ScalarAt> sums) {
  std::string take_up;
  std::string rest_of;
  for (const ScalarAt& sum : sums) {
    take_up += fmt::format("later{0} += rest{0};\n", sum.path);
    rest_of += fmt::format("rest{0} = freshet_rounding_error(earlier{0}, later{0}, folded{0});\n",
                           sum.path);
  }
  return fmt::format(R"(
kernel freshet_Result freshet_take_up(freshet_Result later, freshet_Result rest) {{
  {}return later;
}}
kernel freshet_Result freshet_rest_of(freshet_Result earlier, freshet_Result later,
                                      freshet_Result folded) {{
  freshet_Result rest = {{}};
  {}return rest;
}}
)",
                     take_up, rest_of);
}

// The scalars of a freshet_Running that tiles tell each other.
std::vector<ScalarAt> scalars_of_running(std::span<const ScalarAt> all,
                                         std::span<const ScalarAt> sums) {
  std::vector<ScalarAt> scalars;
  for (const ScalarAt& scalar : all) scalars.push_back({".value" + scalar.path, scalar.type});
  for (const ScalarAt& sum : sums) scalars.push_back({".rest" + sum.path, sum.type});
  return scalars;
}

Operator assemble(const Origin& origin, const Type& item, const Type& result) {
  const std::vector<ScalarAt> scalars = scalars_of(result);
  const uint32_t words = words_of(scalars);
  bool rounds = false;
  std::vector<ScalarAt> sums;
  for (size_t i = 0; i < scalars.size(); i++) {
    const std::optional<ir::Op> op = origin.lone_ops.at(i);
    if (!is_real(scalars[i].type->scalar) || op == ir::Op::Min || op == ir::Op::Max) continue;
    rounds = true;
    if (op == ir::Op::Add) sums.push_back(scalars[i]);
  }
  const std::vector<ScalarAt> posted = rounds ? scalars_of_running(scalars, sums) : scalars;

  std::string source =
      fmt::format(R"({}
#line 1 "<scan>"
#define FRESHET_OP_PARAMS {}
#define FRESHET_OP_ARGS {}
#define FRESHET_WORDS {}
#define FRESHET_HAS_SUMS {:d}
typedef {} freshet_Item;
typedef {} freshet_Result;
#include <freshet/std/detail/{}scan.br>
kernel freshet_Result freshet_fold(freshet_Result freshet_earlier,
                                   freshet_Result freshet_later FRESHET_OP_PARAMS) {{
  {}
  return freshet_earlier;
}}
)",
                  origin.source, origin.extra_params, origin.extra_args, words_of(posted),
                  !sums.empty(), item.name, result.name, rounds ? "rounded_" : "", origin.fold);
  if (!sums.empty()) source += spell_rests(sums);
  if (words <= Tile::kMaxWords) {
    source += spell_packing(rounds ? "freshet_Running" : "freshet_Result", posted);
  }
  return {.program = Program::of(std::move(source), origin.float_mode),
          .item = element_of(item),
          .result = element_of(result),
          .rounds = rounds,
          .words = words,
          .posted_words = words_of(posted),
          .extras = origin.extras};
}

const lang::Function* find_entry(const lang::Module& module, std::string_view entry) {
  const auto found = std::ranges::find(module.functions, entry, &lang::Function::entry);
  return found != module.functions.end() ? &*found : nullptr;
}

// Declares one more extra and returns its name. A number keeps the type that the host gave it, and
// is converted by the call.
std::string add_extra(Origin& origin, const lang::Variable& param,
                      const detail::TypedArgument& given) {
  const Type* type = lang::element_of(param.type);
  const Type* hosts = numeric_type_of(given.component, given.argument.bytes);
  if (hosts != nullptr && hosts->width == type->width) type = hosts;
  const uint32_t rank = param.param == ParamKind::Gather ? rank_of(param.type) : 0;
  std::string name = fmt::format("freshet_extra{}", origin.extras.size());
  origin.extras.push_back({std::string(param.name), element_of(*type), rank});
  origin.source += fmt::format("\ntypedef {} {}_t;", type->name, name);
  origin.extra_params += fmt::format(", {0}_t {0}", name);
  for (uint32_t axis = 0; axis < rank; axis++) origin.extra_params += "[]";
  origin.extra_args += ", " + name;
  return name;
}

// As a format for the earlier value and the later one. Empty if it has none.
std::string_view spelling_of(ir::Op op) {
  switch (op) {
    case ir::Op::Add: return "{} + {}";
    case ir::Op::Mul: return "{} * {}";
    case ir::Op::And: return "{} & {}";
    case ir::Op::Or: return "{} | {}";
    case ir::Op::Xor: return "{} ^ {}";
    case ir::Op::Min: return "freshet_min({}, {})";
    case ir::Op::Max: return "freshet_max({}, {})";
    default: return "";
  }
}

// Nothing unless every scalar has a plain operation of its own.
std::optional<std::string> spell_fold(const Type& result, const LoneOps& ops) {
  const std::vector<ScalarAt> scalars = scalars_of(result);
  std::string statements;
  for (size_t i = 0; i < scalars.size(); i++) {
    const std::string_view spelling = ops[i] ? spelling_of(*ops[i]) : "";
    if (spelling.empty()) return std::nullopt;
    const std::string earlier = "freshet_earlier" + scalars[i].path;
    statements += fmt::format(
        "{} = {};\n", earlier,
        fmt::format(fmt::runtime(spelling), earlier, "freshet_later" + scalars[i].path));
  }
  return statements;
}

// The reduction makes the terms, so the scan needs only its way to combine them.
Operator over_terms(Origin origin, const lang::Function& function, const Type& item,
                    const Type& result) {
  const std::optional<std::string> fold = spell_fold(result, origin.lone_ops);
  if (!fold) {
    refuse(
        fmt::format("'{}' folds a term of its input in a way that a scan cannot take apart; "
                    "compute the terms with a kernel, and scan those",
                    function.name));
  }
  origin.fold = *fold;
  Operator made = assemble(origin, result, result);
  made.item = element_of(item);
  made.has_terms = true;
  return made;
}

Operator from_reduction(const brook::detail::Kernel& declared, const ir::Kernel& lowered,
                        std::span<const detail::TypedArgument> extras) {
  const std::string_view entry = declared.name;
  const std::shared_ptr<const lang::Module> module = runtime::with_large_stack([&] {
    auto loaded = lang::load(declared.module->source);
    return find_entry(*loaded, entry) != nullptr ? loaded : lang::load_with_entry(*loaded, entry);
  });
  const lang::Function& function = *find_entry(*module, entry);
  if (!function.is_reduction) refuse(fmt::format("'{}' is not a reduce kernel", entry));
  if (std::ranges::count(function.params, ParamKind::Input, &lang::Variable::param) > 1) {
    refuse(
        fmt::format("'{}' has several inputs, but a scan has one; compute the terms with a "
                    "kernel, and scan those",
                    entry));
  }
  if (function.params.size() != extras.size() + 2) {
    refuse(fmt::format("'{}' takes {} constants and gathers, and was given {}", entry,
                       function.params.size() - 2, extras.size()));
  }

  const auto param_of = [&](ParamKind kind) {
    return *std::ranges::find(function.params, kind, &lang::Variable::param);
  };
  const lang::Variable& input = *param_of(ParamKind::Input);
  const Type& result = *param_of(ParamKind::Reduce)->type;
  const Folding folding = runtime::with_large_stack([&] { return Folding::of(lowered); });
  Origin origin{.source = declared.module->source,
                .float_mode = declared.module->float_mode,
                .lone_ops = folding.lone_ops};
  if (!folding.takes_items_whole || !same_type(input.type, &result)) {
    return over_terms(origin, function, *input.element(), result);
  }

  std::string arguments;
  for (const lang::Variable* param : function.params) {
    if (!arguments.empty()) arguments += ", ";
    arguments += param->param == ParamKind::Input ? "freshet_later"
                 : param->param == ParamKind::Reduce
                     ? "freshet_earlier"
                     : add_extra(origin, *param, extras[origin.extras.size()]);
  }
  const std::string_view template_arguments = entry.substr(std::min(entry.find('<'), entry.size()));
  origin.fold =
      spell_fold(result, origin.lone_ops)
          .value_or(fmt::format("{}{}({});", function.name, template_arguments, arguments));
  if (!ir::has_checks(lowered)) return assemble(origin, *input.element(), result);
  // Only the reduction itself makes its checks, so each item goes through it first.
  Operator made = assemble(origin, result, result);
  made.item = element_of(*input.element());
  made.has_terms = true;
  return made;
}

// Each is made once, for what it is made from and the types that go with that.
const Operator& remembered(const void* from, std::vector<const Type*> types,
                           const std::function<Operator()>& make) {
  static runtime::ForkSafeMutex mutex;
  static auto& known = *new std::map<std::pair<const void*, std::vector<const Type*>>, Operator>;
  const std::lock_guard lock(mutex);
  const std::pair key(from, std::move(types));
  const auto found = known.find(key);
  return found != known.end() ? found->second : known.emplace(key, make()).first->second;
}

}  // namespace

void Operator::Element::require_of(const Operand& operand) const {
  const uint32_t given_bytes = operand.element_bytes();
  const Type* given = numeric_type_of(operand.view->stream->component, given_bytes);
  if (given != nullptr && numeric != nullptr && given != numeric) {
    refuse(
        fmt::format("'{}' holds {}, but the operator takes {}", operand.name, given->name, name));
  }
  if (given_bytes != bytes) {
    refuse(fmt::format("'{}' has elements of {} bytes, but the operator's {} has {}", operand.name,
                       given_bytes, name, bytes));
  }
}

void Operator::Extra::check(const Job& job, const Argument& given) const {
  if ((rank > 0) != (given.data == nullptr)) {
    refuse(fmt::format("'{}' must be {}", name, rank > 0 ? "a stream" : "a plain value"));
  }
  if (rank == 0) {
    if (given.bytes == element.bytes) return;
    refuse(fmt::format("'{}' has {} bytes, but the operator's {} has {}", name, given.bytes,
                       element.name, element.bytes));
  }
  const Operand gather{name, given.view};
  job.check(gather);
  element.require_of(gather);
  if (gather.count() == 0) refuse(fmt::format("'{}' is empty", name));
  const plan::Extents& extents = given.view->shape.extents;
  if (std::any_of(extents.begin() + rank, extents.end(), [](uint32_t n) { return n > 1; })) {
    refuse(fmt::format("'{}' has shape {}, but the operator gives it only {} of its subscripts",
                       name, runtime::describe(given.view->shape), rank));
  }
}

void require_room(const Type& item, const Type& result) {
  if (item.width != result.width) {
    refuse(fmt::format("{} cannot be summed into {}", item.name, result.name));
  }
  if (!is_real(result.scalar) && (is_real(item.scalar) || item.size > result.size)) {
    refuse(fmt::format("{} cannot be summed into {}, which cannot hold every item", item.name,
                       result.name));
  }
}

const Operator& Operator::sum(const Type& item, const Type& result) {
  require_room(item, result);
  return remembered(nullptr, {&item, &result}, [&] {
    return assemble({.fold = "freshet_earlier += freshet_later;",
                     .lone_ops = LoneOps(result.width, ir::Op::Add)},
                    item, result);
  });
}

const Operator& Operator::of(brook::detail::Kernel& reduction,
                             std::span<const detail::TypedArgument> extras) {
  const runtime::Kernel& kernel = runtime::Kernel::of(reduction);
  if (!kernel.failure().empty()) throw runtime::BadCall(brook::BR_ERROR_KERNEL, kernel.failure());
  std::vector<const Type*> types;
  for (const detail::TypedArgument& extra : extras) {
    types.push_back(numeric_type_of(extra.component, extra.argument.bytes));
  }
  return remembered(&kernel, std::move(types),
                    [&] { return from_reduction(reduction, kernel.lowered(), extras); });
}

}  // namespace freshet::collectives
