// The types of a module's kernels, for bindings.
#include <algorithm>

#include "api/module_state.h"
#include "freshet/embedding.h"
#include "lang/load.h"
#include "lang/tree.h"
#include "runtime/process/large_stack.h"
#include "runtime/record/kernel.h"

namespace freshet::embedding {
namespace {

Role role_of(lang::ParamKind kind) {
  switch (kind) {
    case lang::ParamKind::Constant: return Role::Constant;
    case lang::ParamKind::Input: return Role::Input;
    case lang::ParamKind::Output: return Role::Output;
    case lang::ParamKind::Gather: return Role::Gather;
    case lang::ParamKind::Scatter: return Role::Scatter;
    case lang::ParamKind::Reduce: return Role::Target;
    default: return Role::Vout;
  }
}

detail::FileType as_stored(const lang::Type& type) {
  if (type.is_array()) {
    detail::FileType array = as_stored(*type.element);
    array.shape.insert(array.shape.begin(), type.length);
    return array;
  }
  if (type.is_struct()) {
    detail::FileType record{'R', type.size, {}, {}, std::string(type.name), 0};
    for (const lang::Member& member : type.members) {
      detail::FileType& field = record.members.emplace_back(as_stored(*member.type));
      field.name = member.name;
      field.offset = member.offset;
    }
    return record;
  }
  const lang::Scalar scalar = type.packed.value_or(type.scalar);
  const char kind = scalar == lang::Scalar::Bool        ? 'b'
                    : is_real(scalar) || type.is_half() ? 'f'
                    : is_signed(scalar)                 ? 'i'
                                                        : 'u';
  return {kind, size_of(scalar), std::vector(type.is_vector() ? 1 : 0, type.width), {}, "", 0};
}

Signature signature_from(const lang::Function& function) {
  Signature signature{std::string(function.name), std::string(function.entry), {}, {}};
  for (const lang::Variable* param : function.params) {
    const lang::Type& element = *param->element();
    signature.parameters.push_back({std::string(param->name), role_of(*param->param),
                                    std::string(element.name), as_stored(element),
                                    rank_of(param->type)});
  }
  if (const lang::Type& result = *function.result; !result.is_void()) {
    signature.parameters.push_back(
        {"return", Role::Output, std::string(result.name), as_stored(result), 0});
  }
  return signature;
}

const lang::Function* function_for(const lang::Module& module, std::string_view entry) {
  const auto found = std::ranges::find(module.functions, entry, &lang::Function::entry);
  return found != module.functions.end() ? &*found : nullptr;
}

}  // namespace

std::vector<Signature> signatures_in(const Module& module) {
  std::vector<Signature> all;
  for (const lang::KernelSignature& kernel : module.state().signatures) {
    if (kernel.type_params.empty()) {
      all.push_back(signature_from(*function_for(*module.state().checked, kernel.entry)));
      continue;
    }
    Signature& generic =
        all.emplace_back(Signature{kernel.name, kernel.entry, kernel.type_params, {}});
    for (const lang::ParamSignature& param : kernel.params)
      generic.parameters.push_back({param.name, role_of(param.kind), param.type, {}, param.rank});
  }
  return all;
}

Signature signature_of(const Kernel& kernel) {
  brook::detail::Kernel& declared = kernel.transient_declaration();
  if (!kernel) throw Exception(brook::BR_ERROR_KERNEL, runtime::Kernel::of(declared).failure());
  const std::shared_ptr<const lang::Module> extended = runtime::with_large_stack(
      [&] { return lang::load_with_entry(*lang::load(declared.module->source), declared.name); });
  return signature_from(*function_for(*extended, declared.name));
}

std::vector<detail::FileType> structs_in(const Module& module) {
  std::vector<detail::FileType> structs;
  for (const lang::Type& type : module.state().checked->types) {
    if (type.is_struct() && !type.name.empty()) structs.push_back(as_stored(type));
  }
  return structs;
}

bool waits(const Kernel& kernel) {
  const runtime::Kernel& loaded = runtime::Kernel::of(kernel.transient_declaration());
  return !loaded.failure().empty() || loaded.logging() != nullptr;
}

}  // namespace freshet::embedding
