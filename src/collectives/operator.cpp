#include "collectives/operator.h"

#include <fmt/core.h>

#include <algorithm>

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

// Writes the statements that turn each scalar of a value into words and back.
struct Packing {
  void add(const Type& type, const std::string& path) {
    for (const lang::Member& member : type.members) {
      add(*member.type, fmt::format("{}.{}", path, member.name));
    }
    if (type.is_array() || type.is_vector()) {
      const Type& part = type.is_array() ? *type.element : *lang::numeric_type(type.scalar);
      for (uint32_t i = 0; i < (type.is_array() ? type.length : type.width); i++) {
        add(part, fmt::format("{}[{}]", path, i));
      }
    } else if (type.is_numeric()) {
      add_scalar(type, path);
    }
  }

  void add_scalar(const Type& type, const std::string& path) {
    if (type.size == 8) {
      pack += fmt::format("w[{0}] = bit_cast<uint2>({2}).x; w[{1}] = bit_cast<uint2>({2}).y;\n",
                          words, words + 1, path);
      unpack += fmt::format("{} = bit_cast<{}>(uint2(w[{}], w[{}]));\n", path, type.name, words,
                            words + 1);
    } else if (type.scalar == Scalar::Float) {
      pack += fmt::format("w[{}] = bit_cast<uint>({});\n", words, path);
      unpack += fmt::format("{} = bit_cast<float>(w[{}]);\n", path, words);
    } else {
      pack += fmt::format("w[{}] = {};\n", words, path);
      unpack += fmt::format("{} = w[{}];\n", path, words);
    }
    words += type.size == 8 ? 2 : 1;
  }

  std::string pack;
  std::string unpack;
  uint32_t words = 0;
};

// The parts of an operator's program that depend on where it comes from.
struct Origin {
  std::string source;
  brook::detail::FloatMode float_mode = brook::detail::kDefaultFloat;
  std::vector<Operator::Extra> extras;
  std::string extra_params;
  std::string extra_args;
  std::string fold;  // a statement that folds freshet_later into freshet_earlier
};

Operator::Element element_of(const Type& type) {
  // A host's bool is known only as an unsigned byte.
  const Scalar scalar = type.scalar == Scalar::Bool ? Scalar::UChar : type.scalar;
  return {std::string(type.name), type.size,
          type.is_numeric() ? lang::numeric_type(scalar, type.width) : nullptr};
}

Operator assemble(const Origin& origin, const Type& item, const Type& result) {
  Packing packing;
  packing.add(result, "v");
  std::string source = fmt::format(R"({}
#line 1 "<scan>"
#define FRESHET_OP_PARAMS {}
#define FRESHET_OP_ARGS {}
#define FRESHET_WORDS {}
#include <freshet/std/detail/scan.br>
typedef {} freshet_Item;
typedef {} freshet_Result;
kernel freshet_Result freshet_fold(freshet_Result freshet_earlier,
                                   freshet_Result freshet_later FRESHET_OP_PARAMS) {{
  {};
  return freshet_earlier;
}}
)",
                                   origin.source, origin.extra_params, origin.extra_args,
                                   packing.words, item.name, result.name, origin.fold);
  if (packing.words <= Tile::kMaxWords) {
    source += fmt::format(
        "kernel void freshet_pack(freshet_Result v, out uint w[]) {{\n{}}}\n"
        "kernel void freshet_unpack(uint w[], out freshet_Result v) {{\n{}}}\n",
        packing.pack, packing.unpack);
  }
  return {Program::of(std::move(source), origin.float_mode), element_of(item), element_of(result),
          packing.words, origin.extras};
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

Operator from_reduction(const brook::detail::Kernel& declared,
                        std::span<const detail::TypedArgument> extras) {
  const std::string_view entry = declared.name;
  const std::shared_ptr<const lang::Module> module = runtime::with_large_stack([&] {
    auto loaded = lang::load(declared.module->source);
    return find_entry(*loaded, entry) != nullptr ? loaded : lang::load_with_entry(*loaded, entry);
  });
  const lang::Function& function = *find_entry(*module, entry);
  if (!function.is_reduction) refuse(fmt::format("'{}' is not a reduce kernel", entry));
  if (function.params.size() != extras.size() + 2) {
    refuse(fmt::format("'{}' takes {} constants and gathers, and was given {}", entry,
                       function.params.size() - 2, extras.size()));
  }

  Origin origin{declared.module->source, declared.module->float_mode};
  const Type* item = nullptr;
  const Type* result = nullptr;
  std::string arguments;
  for (const lang::Variable* param : function.params) {
    if (!arguments.empty()) arguments += ", ";
    if (param->param == ParamKind::Input) {
      item = param->element();
      arguments += "freshet_later";
    } else if (param->param == ParamKind::Reduce) {
      result = param->type;
      arguments += "freshet_earlier";
    } else {
      arguments += add_extra(origin, *param, extras[origin.extras.size()]);
    }
  }
  const std::string_view template_arguments = entry.substr(std::min(entry.find('<'), entry.size()));
  origin.fold = fmt::format("{}{}({})", function.name, template_arguments, arguments);
  return assemble(origin, *item, *result);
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

const Operator& Operator::sum(const Type& item, const Type& result) {
  if (item.width != result.width) {
    refuse(fmt::format("{} cannot be summed into {}", item.name, result.name));
  }
  return remembered(nullptr, {&item, &result}, [&] {
    return assemble({.fold = "freshet_earlier += freshet_later"}, item, result);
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
  return remembered(&kernel, std::move(types), [&] { return from_reduction(reduction, extras); });
}

}  // namespace freshet::collectives
