// A kernel's parameters: what is read before its body and written after.
#include "ir/lower/function.h"

#include "ir/lower/frame.h"
#include "ir/lower/scalars.h"

namespace freshet::ir::lowering {
namespace {

using lang::ParamKind;

Role role_of(ParamKind kind, Pushes pushes) {
  switch (kind) {
    case ParamKind::Constant: return Role::Scalar;
    case ParamKind::Input: return Role::Input;
    case ParamKind::Output: return pushes == Pushes::Counted ? Role::Input : Role::Output;
    case ParamKind::Gather: return Role::Gather;
    case ParamKind::Scatter: return Role::Scatter;
    default: return Role::Output;
  }
}

Values to_stored(Emitter& emit, const lang::Type* type, Values values) {
  const std::vector<ScalarPart> parts = scalars_of(type);
  for (size_t i = 0; i < values.size(); ++i) values[i] = emit.to_stored(parts[i].stored, values[i]);
  return values;
}

Values from_stored(Emitter& emit, const lang::Type* type, Values values) {
  const std::vector<ScalarPart> parts = scalars_of(type);
  for (size_t i = 0; i < values.size(); ++i) values[i] = emit.from_stored(parts[i].type, values[i]);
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

// Builds a function's code into one block. If the block has params, they are two partial results,
// and it yields their fold.
class Code {
 public:
  Code(const lang::Module& module, const lang::Function& function, Pushes pushes, Kernel& kernel)
      : function_(function),
        pushes_(pushes),
        emit_(kernel, module.sources, pushes != Pushes::Counted),
        frame_(emit_, constants_) {}

  void build(Block& block, Checks checks = Checks::Off) {
    if (checks == Checks::On) emit_.enable_checks();
    emit_.build(block, [&] {
      for (uint32_t slot = 0; slot < function_.params.size(); ++slot) receive(slot, block.params);
      return deliver(frame_.run(function_));
    });
  }

 private:
  void receive(uint32_t slot, const Values& partial_results) {
    const lang::Variable& param = *function_.params[slot];
    emit_.locate(param.location);
    if (param.type->is_array()) return frame_.bind(param, Place::of_param(param.type, slot));
    if (param.param == ParamKind::Vout) return open_sink(param, slot);
    const bool is_input = param.param == ParamKind::Input;
    Values fields;
    if (!partial_results.empty() && param.param != ParamKind::Constant) {
      const auto later = partial_results.begin() + std::ssize(partial_results) / 2;
      fields =
          is_input ? Values(later, partial_results.end()) : Values(partial_results.begin(), later);
    } else {
      fields = read_fields(emit_, slot);
    }
    fields = from_stored(emit_, param.type, fields);
    // In an array, what becomes of each field of a target could not be followed.
    if (param.param == ParamKind::Reduce && partial_results.empty() &&
        fields.size() <= kMaxSlotsOfArray)
      return frame_.bind(param, Place::in_slots(emit_, param.type, fields));
    frame_.define(param, fields, is_input ? std::optional(slot) : std::nullopt);
  }

  void open_sink(const lang::Variable& param, uint32_t slot) {
    const bool is_stored = pushes_ == Pushes::Stored;
    const Value first = is_stored ? emit_.read(slot, 0) : emit_.number(Type::U32, 0);
    Sink sink{emit_.add_slots({first})};
    if (is_stored) {
      sink.scatter = emit_.kernel().add_param({.name = std::string(param.name) + "_pushed",
                                               .role = Role::Scatter,
                                               .layout = layout_of(param.type),
                                               .rank = 2});
    }
    frame_.define(param, emit_.zeros(param.type));
    frame_.connect(param, sink);
    // What the Output ends up holding: the count, or the offset as it was.
    tallies_[slot] = is_stored ? emit_.add_slots({first}) : sink.cursor;
  }

  Values deliver(const Values& result) {
    std::vector<Values> outputs(function_.params.size());
    for (uint32_t slot = 0; slot < outputs.size(); ++slot) {
      const lang::Variable& param = *function_.params[slot];
      const Role role = emit_.kernel().params[slot].role;
      if (role == Role::Target) return to_stored(emit_, param.type, frame_.load(param));
      if (param.param == ParamKind::Vout) {
        outputs[slot] = {emit_.get(tallies_.at(slot))};
      } else if (role == Role::Output) {
        outputs[slot] = to_stored(emit_, param.type, frame_.load(param));
      }
    }
    outputs.push_back(to_stored(emit_, function_.result, result));
    for (uint32_t slot = 0; slot < outputs.size(); ++slot) {
      if (slot < function_.params.size()) emit_.locate(function_.params[slot]->location);
      for (uint32_t field = 0; field < outputs[slot].size(); ++field)
        emit_.write(slot, field, outputs[slot][field]);
    }
    return {};
  }

  const lang::Function& function_;
  Pushes pushes_;
  Emitter emit_;
  Constants constants_;
  Frame frame_;
  std::map<uint32_t, Emitter::Slot> tallies_;  // by parameter
};

Kernel with_params_of(const lang::Function& function, Pushes pushes, FloatMode float_mode) {
  Kernel kernel{.name = std::string(function.name),
                .float_mode = float_mode,
                .group_size = function.group_size};
  for (const lang::Variable* param : function.params) {
    kernel.add_param({.name = std::string(param->name),
                      .role = role_of(*param->param, pushes),
                      .layout = param->param == ParamKind::Vout ? Layout::of(Type::U32)
                                                                : layout_of(param->element()),
                      .rank = lang::rank_of(param->type)});
  }
  if (!function.result->is_void())
    kernel.add_param({"return", Role::Output, layout_of(function.result)});
  return kernel;
}

}  // namespace

Kernel lower_function(const lang::Module& module, const lang::Function& function, Pushes pushes,
                      FloatMode float_mode, Checks checks) {
  Kernel kernel = with_params_of(function, pushes, float_mode);
  Code(module, function, pushes, kernel).build(kernel.body, checks);
  return kernel;
}

Kernel lower_whole_reduction(const lang::Module& module, const lang::Function& function,
                             FloatMode float_mode) {
  Kernel kernel = with_params_of(function, Pushes::None, float_mode);
  const uint32_t input_slot = function.position_of(ParamKind::Input);
  const lang::Variable& input = *function.params[input_slot];
  Emitter emit(kernel, module.sources);
  emit.locate(function.location);
  emit.build(kernel.body, [&] {
    Values values = read_fields(emit, input_slot);
    if (input.narrow == nullptr || !input.type->is_numeric()) return values;
    values = from_stored(emit, input.narrow, values);
    for (Value& value : values) value = emit.convert(type_of(input.type->scalar), value);
    return to_stored(emit, input.type, values);
  });

  Reduction reduction{{function.position_of(ParamKind::Reduce)}};
  kernel.params[reduction.target()].role = Role::Target;
  for (int side = 0; side < 2; ++side) {
    for (const Value field : kernel.body.yields)
      reduction.combine.params.push_back(kernel.new_value(field.type));
  }
  Code(module, function, Pushes::None, kernel).build(reduction.combine);
  kernel.reduction = std::move(reduction);
  return kernel;
}

}  // namespace freshet::ir::lowering
