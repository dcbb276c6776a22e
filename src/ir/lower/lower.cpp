// A kernel's parameters: what is read before its body and written after.
#include "ir/lower/lower.h"

#include <algorithm>

#include "ir/lower/frame.h"
#include "ir/lower/scalars.h"

namespace freshet::ir {
namespace {

using lang::ParamKind;
using lowering::Emitter;

Role role_of(ParamKind kind) {
  switch (kind) {
    case ParamKind::Constant: return Role::Scalar;
    case ParamKind::Input: return Role::Input;
    case ParamKind::Output: return Role::Output;
    case ParamKind::Gather: return Role::Gather;
    case ParamKind::Scatter: return Role::Scatter;
    default: return Role::Target;
  }
}

Values as_stored(Emitter& emit, Values values) {
  for (Value& value : values) value = emit.convert(lowering::stored_type(value.type), value);
  return values;
}

Values from_stored(Emitter& emit, const lang::Type* type, Values values) {
  const std::vector<lowering::ScalarPart> parts = lowering::scalars_of(type);
  for (size_t i = 0; i < values.size(); ++i) values[i] = emit.convert(parts[i].type, values[i]);
  return values;
}

Values read_fields(Builder& builder, uint32_t slot) {
  const Param& param = builder.kernel().params[slot];
  Values values;
  for (uint32_t field = 0; field < param.layout.fields.size(); ++field) {
    values.push_back(param.role == Role::Scalar ? builder.scalar(slot, field)
                                                : builder.read(slot, field));
  }
  return values;
}

// Builds the function's code into `block`. In a reduction, the block's params are the two partial
// results and it yields the fold.
void lower_code(const lang::Module& module, const lang::Function& function, Kernel& kernel,
                Block& block) {
  Emitter emit(kernel, module.sources);
  lowering::Constants constants;
  lowering::Frame frame(emit, constants);
  const auto later = block.params.begin() + std::ssize(block.params) / 2;

  emit.build(block, [&] {
    for (uint32_t slot = 0; slot < function.params.size(); ++slot) {
      const lang::Variable& param = *function.params[slot];
      emit.locate(param.location);
      if (param.type->is_array()) {
        frame.bind(param, lowering::Place::of_param(param.type, slot));
        continue;
      }
      const bool is_input = param.param == ParamKind::Input;
      Values fields;
      if (function.is_reduction && param.param != ParamKind::Constant) {
        fields = is_input ? Values(later, block.params.end()) : Values(block.params.begin(), later);
      } else {
        fields = read_fields(emit, slot);
      }
      frame.define(param, from_stored(emit, param.type, fields),
                   is_input ? std::optional(slot) : std::nullopt);
    }

    frame.run(function);

    std::vector<Values> outputs(function.params.size());
    for (uint32_t slot = 0; slot < outputs.size(); ++slot) {
      const lang::Variable& param = *function.params[slot];
      if (param.param == ParamKind::Reduce) return as_stored(emit, frame.load(param));
      if (param.param == ParamKind::Output) outputs[slot] = as_stored(emit, frame.load(param));
    }
    for (uint32_t slot = 0; slot < outputs.size(); ++slot) {
      emit.locate(function.params[slot]->location);
      for (uint32_t field = 0; field < outputs[slot].size(); ++field)
        emit.write(slot, field, outputs[slot][field]);
    }
    return Values();
  });
}

void lower_reduction(const lang::Module& module, const lang::Function& function, Kernel& kernel) {
  const auto slot_of = [&](Role role) {
    return static_cast<uint32_t>(std::ranges::find(kernel.params, role, &Param::role) -
                                 kernel.params.begin());
  };
  Emitter emit(kernel, module.sources);
  emit.locate(function.location);
  kernel.body.yields = read_fields(emit, slot_of(Role::Input));

  Reduction reduction{slot_of(Role::Target)};
  for (int side = 0; side < 2; ++side) {
    for (const Value field : kernel.body.yields)
      reduction.combine.params.push_back(kernel.new_value(field.type));
  }
  lower_code(module, function, kernel, reduction.combine);
  kernel.reduction = std::move(reduction);
}

}  // namespace

Kernel lower(const lang::Module& module, std::string_view kernel_name, FloatMode float_mode) {
  const auto function = std::ranges::find(module.functions, kernel_name, &lang::Function::name);
  if (function == module.functions.end() || !function->is_callable_by_host()) {
    throw lang::CompileError("there is no kernel named '" + std::string(kernel_name) +
                             "' that the host can call");
  }
  Kernel kernel{.name = std::string(kernel_name), .float_mode = float_mode};
  for (const lang::Variable* param : function->params) {
    kernel.add_param({.name = std::string(param->name),
                      .role = role_of(*param->param),
                      .layout = lowering::layout_of(lang::element_of(param->type)),
                      .rank = lang::rank_of(param->type)});
  }
  if (function->is_reduction) {
    lower_reduction(module, *function, kernel);
  } else {
    lower_code(module, *function, kernel, kernel.body);
  }
  return kernel;
}

Kernel lower_source(std::string_view source, std::string_view kernel_name, FloatMode float_mode) {
  const std::shared_ptr<const lang::Module> module = lang::load(source);
  std::string_view last;
  for (const lang::Function& function : module->functions) {
    if (function.is_callable_by_host()) last = function.name;
  }
  return lower(*module, kernel_name.empty() ? last : kernel_name, float_mode);
}

}  // namespace freshet::ir
