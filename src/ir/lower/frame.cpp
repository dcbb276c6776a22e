// Variables and calls.
#include "ir/lower/frame.h"

#include "ir/lower/intrinsics.h"
#include "ir/lower/scalars.h"

namespace freshet::ir::lowering {
namespace {

bool needs_arrays(const lang::Variable& variable) {
  return has_array(variable.type) && (variable.is_indexed || variable.is_global ||
                                      variable.type->scalar_count > kMaxSlotsOfArray);
}

}  // namespace

void Frame::bind(const lang::Variable& variable, Place place) {
  places_.insert_or_assign(&variable, std::move(place));
}

void Frame::define(const lang::Variable& variable, const Values& first,
                   std::optional<uint32_t> input) {
  bind(variable, allocate(variable, first));
  if (input) inputs_[&variable] = *input;
}

Place Frame::allocate(const lang::Variable& variable, const Values& first) {
  if (variable.is_shared) return Place::in_shared_arrays(emit_, variable.type);
  if (needs_arrays(variable)) return Place::in_arrays(emit_, variable.type, first);
  return variable.is_global ? Place::of_values(variable.type, first)
                            : Place::in_slots(emit_, variable.type, first);
}

std::optional<Place> Frame::precompute(const lang::Variable& variable) {
  if (const auto known = constants_.find(&variable); known != constants_.end())
    return known->second;
  const auto bits = emit_.precompute([&] { return evaluate(*variable.initialiser); });
  if (!bits) return std::nullopt;
  if (needs_arrays(variable))
    return constants_.emplace(&variable, Place::of_table(emit_, variable.type, *bits))
        .first->second;
  Values values;
  for (const ScalarPart& part : scalars_of(variable.type))
    values.push_back(emit_.shared(part.type, (*bits)[values.size()]));
  return constants_.emplace(&variable, Place::of_values(variable.type, std::move(values)))
      .first->second;
}

const Place& Frame::global(const lang::Variable& variable) {
  if (!precompute(variable)) {
    // It needs the device's own mathematical functions.
    emit_.in_prologue([&] {
      constants_.emplace(&variable, allocate(variable, evaluate(*variable.initialiser)));
    });
  }
  return constants_.at(&variable);
}

void Frame::declare(const lang::Variable& variable) {
  if (variable.is_shared) return define(variable, {});
  const lang::Expr* initialiser = variable.initialiser;
  if (needs_arrays(variable) && !variable.is_assigned && initialiser != nullptr &&
      initialiser->is_constant) {
    if (const std::optional<Place> table = precompute(variable)) return bind(variable, *table);
  }
  const Values first = initialiser != nullptr ? evaluate(*initialiser) : emit_.unset(variable.type);
  // A switch defines the variables of all its cases beforehand.
  if (const auto place = places_.find(&variable); place != places_.end())
    return place->second.store(emit_, first);
  define(variable, first);
}

Values Frame::run(const lang::Function& function) {
  result_ = Place::in_slots(emit_, function.result, emit_.zeros(function.result)).slots();
  with_target(lang::Stmt::Kind::Return, [&] { execute(*function.body); });
  return emit_.get(result_);
}

std::optional<uint32_t> Frame::input_of(const lang::Variable* variable) const {
  const auto found = inputs_.find(variable);
  return found == inputs_.end() ? std::nullopt : std::optional(found->second);
}

// Arrays are passed by reference. Outputs are copied in, and back afterwards.
Values Frame::call(const lang::Expr& expr) {
  Frame callee(emit_, constants_);
  std::vector<std::pair<const lang::Variable*, Place>> outputs;
  for (size_t i = 0; i < expr.operands.size(); ++i) {
    const lang::Variable& param = *expr.callee->params[i];
    const lang::Expr* argument = expr.operands[i];
    if (param.type->is_array()) {
      callee.bind(param, place_of(*argument));
    } else if (param.is_result()) {
      const Place& place = outputs.emplace_back(&param, place_of(*argument)).second;
      callee.define(param, convert(place.load(emit_), param.type));
      if (param.param == lang::ParamKind::Vout)
        callee.connect(param, sinks_.at(argument->variable));
    } else {
      const Values values = convert(evaluate(*argument), param.type);
      while (argument->kind == lang::Expr::Kind::Convert) argument = argument->operands.front();
      callee.define(param, values, input_of(lang::root_of(*argument)));
    }
  }
  Values result = callee.run(*expr.callee);
  emit_.locate(expr.location);
  for (const auto& [param, place] : outputs) {
    if (param->is_assigned) place.store(emit_, convert(callee.load(*param), place.type()));
  }
  return result;
}

Values Frame::intrinsic(const lang::Expr& expr) {
  std::vector<Values> operands;
  std::vector<Place> outputs;
  for (const lang::Expr* argument : expr.operands) {
    if (operands.size() < expr.intrinsic->operands) {
      operands.push_back(evaluate(*argument));
    } else {
      outputs.push_back(place_of(*argument));
    }
  }
  emit_.locate(expr.location);
  const std::vector<Values> results = lower_intrinsic(emit_, expr.intrinsic->intrinsic, operands);
  for (size_t i = 0; i < outputs.size(); ++i)
    outputs[i].store(emit_, convert(results[i + 1], outputs[i].type()));
  // As lround does, an intrinsic may give integers by way of floats.
  return convert(results.front(), expr.type);
}

}  // namespace freshet::ir::lowering
