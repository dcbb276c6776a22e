#include "runtime/record/scalars.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "ir/evaluate.h"
#include "runtime/memory/no_data.h"
#include "runtime/record/call.h"
#include "runtime/record/declarations.h"
#include "runtime/record/element_types.h"
#include "runtime/record/formula.h"
#include "runtime/record/handles.h"
#include "runtime/record/taping.h"
#include "runtime/record/timing.h"
#include "runtime/streams/elements.h"
#include "runtime/streams/transfers.h"

namespace freshet::runtime {
namespace {

using brook::detail::Argument;
using brook::detail::Component;

// Past this it is a recurrence, such as t += dt, each turn of which would need a new kernel.
constexpr uint32_t kMaxGeneration = 2;
// Of all the Scalars of one call, so that their cells fit among its operands.
constexpr uint32_t kMaxFormulaSize = 48;

brook::stream new_cell(Engine& engine, Component component, size_t bytes) {
  const long long one = 1;
  return brook::stream::adopt(made_of(component, create_stream(engine, bytes, 1, &one)));
}

// Of the handle's type, or else of the kernel's.
brook::stream cell_for(const AnyScalar& target, const ir::Layout& layout, Engine& engine) {
  if (const Expression* old = target.expression())
    return new_cell(engine, old->component, old->bytes);
  return new_cell(engine, component_in(layout), layout.size);
}

template <class Visit>
void for_each_cell(const Expression& expression, const Visit& visit) {
  const Expression& current = expression.current();
  if (current.kind == Expression::Kind::Stored) visit(*current.cell.view()->stream);
  for (const AnyScalar& operand : current.operands) {
    if (operand.expression() != nullptr) for_each_cell(*operand.expression(), visit);
  }
}

Engine& engine_of(const Expression& expression) {
  Engine* engine = nullptr;
  for_each_cell(expression, [&](const Stream& cell) { engine = cell.engine; });
  return engine != nullptr ? *engine : current_engine();
}

std::string element_in(Stream& cell, Marks& errors) {
  std::string element(cell.element_bytes, '\0');
  if (is_timing()) note_read(cell);
  download(cell, element.data());
  const Lock lock(cell.engine->mutex);
  errors.inherit(cell.value->marks);
  if (cell.value->marks.is_spoiled())
    fill_with_no_data(std::as_writable_bytes(std::span(element)), cell.component);
  return element;
}

bool holds_every_value_of(ir::Type to, ir::Type from) {
  if (is_float(to) || to == from) return true;
  return size_of(to) > size_of(from) && (is_signed(to) || !is_signed(from));
}

bool is_combined_with(const ir::Kernel& kernel, uint32_t slot) {
  bool is_used = false;
  if (!kernel.reduction) return false;
  ir::walk(kernel.reduction->combine, [&](const ir::Instr& instr) {
    is_used |= instr.op == ir::Op::Scalar && instr.slot == slot;
  });
  return is_used;
}

class ScalarCall {
 public:
  ScalarCall(brook::detail::Kernel& declared, Arguments given, bool may_store)
      : declared_(declared),
        kernel_(Kernel::of(declared)),
        engine_(engine_for(given)),
        given_(given),
        may_store_(may_store) {}

  void run(const brook::detail::Region* region) {
    const std::span<const ir::Param> params = kernel_.lowered().params;
    arguments_.assign(given_.begin(), given_.end());
    AnyScalar* target = nullptr;
    brook::stream result;
    for (uint32_t slot = 0; slot < params.size(); slot++) {
      if (!is_scalar_handle(given_[slot])) continue;
      if (params[slot].role == ir::Role::Scalar) {
        pass(*scalar_in(given_[slot]).expression(), params[slot], slot);
        continue;
      }
      target = &scalar_in(given_[slot]);
      result = cell_for(*target, params[slot].layout, engine_);
      arguments_[slot] = brook::detail::argument(result);
    }
    for (const Argument& added : formula_.arguments()) arguments_.push_back(at_hand(added));
    Kernel& form = formula_.terms().empty() ? kernel_ : kernel_.computing(formula_.terms());
    brook::detail::Kernel declared{declared_.module, declared_.name, &form};
    if (is_timing()) {
      timed_call(declared, arguments_, region);
    } else {
      region != nullptr ? call_over(*region, declared, arguments_) : call(declared, arguments_);
    }
    if (target != nullptr) target->rebind(stored_scalar(std::move(result)));
  }

 private:
  void pass(const Expression& given, const ir::Param& param, uint32_t slot) {
    const Expression* value = may_store_ ? &as_operand(given) : &given.current();
    const std::span<const ir::Field> fields = param.layout.fields;
    const bool converts = is_number(*value) && fields.size() == 1;
    auto* plain = static_cast<std::byte*>(memory_.allocate(param.layout.size, sizeof(uint64_t)));
    std::memset(plain, 0, param.layout.size);
    arguments_[slot] = {nullptr, plain, param.layout.size};
    if (value->kind == Expression::Kind::Plain || is_combined_with(kernel_.lowered(), slot) ||
        (converts && !holds_every_value_of(fields[0].type, value->type))) {
      return pass_by_value(*value, param, converts, plain);
    }
    if (may_store_ && !value->is_leaf() &&
        (value->generation > kMaxGeneration || size_ + value->size > kMaxFormulaSize)) {
      value = &store(*value);
    }
    value->was_passed = true;
    size_ += value->size;
    for (uint32_t field = 0; field < fields.size(); field++) {
      const auto [type, offset] = fields[field];
      uint32_t term = formula_.add(*value, converts ? value->type : type, offset);
      if (converts && type != value->type) term = formula_.add({ir::Op::Convert, type, {term}});
      formula_.add({ir::Op::Write, type, {term, slot, field}});
    }
  }

  // Waits for it. Its cells are still given to the kernel, which so inherits their errors.
  void pass_by_value(const Expression& value, const ir::Param& param, bool converts,
                     std::byte* to) {
    uint64_t bits = 0;
    const Marks errors = read_scalar(value, converts ? static_cast<void*>(&bits) : to);
    for (uint32_t at = 0; errors.has_error() && at < value.bytes; at += size_of(value.type))
      formula_.add(value, value.type, at);
    if (!converts) return;
    const ir::Type type = param.layout.fields[0].type;
    const uint64_t converted = ir::evaluate(ir::Op::Convert, type, value.type, bits);
    std::memcpy(to, &converted, size_of(type));
    if (is_float(type) || errors.has_error()) return;
    const auto number = [](ir::Type of, uint64_t its_bits) {
      return is_signed(of) ? std::to_string(ir::as_integer(of, its_bits))
                           : std::to_string(its_bits);
    };
    if (number(type, converted) == number(value.type, bits)) return;
    throw BadCall(brook::BR_ERROR_INVALID_PARAMATER,
                  fmt::format("argument '{}' is {}, which type {} cannot hold", param.name,
                              number(value.type, bits), scalar_name(type)));
  }

  // A cell of another device is copied to this one.
  Argument at_hand(const Argument& added) {
    if (added.view == nullptr || added.view->stream->engine == &engine_) return added;
    Stream& cell = *added.view->stream;
    const brook::stream& copy =
        copies_.emplace_back(new_cell(engine_, cell.component, cell.element_bytes));
    assign_on_tapes(*copy.view(), cell);
    return brook::detail::argument(copy);
  }

  brook::detail::Kernel& declared_;
  Kernel& kernel_;
  Engine& engine_;
  Arguments given_;
  bool may_store_;
  Formula formula_;
  uint32_t size_ = 0;
  std::array<std::byte, 1024> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::vector<Argument> arguments_{&memory_};
  std::vector<brook::stream> copies_;
};

// The kernel that stores its constant, which is a number or a vector.
brook::detail::Kernel& storing_kernel(const Expression& value) {
  const std::string source =
      fmt::format("kernel void scalar({0} value, out {0} cell<>) {{ cell = value; }}",
                  type_name(value.component, value.bytes / value.component.bytes));
  return declare_kernel(declare_module(source, brook::detail::kDefaultFloat), "scalar");
}

const Expression& replace_by_cell(const Expression& value) {
  const AnyScalar cell = stored_scalar(stream_holding(value));
  if (value.generation > kMaxGeneration) cell.expression()->generation = kMaxGeneration + 1;
  Expression* none = nullptr;
  if (value.stored.compare_exchange_strong(none, cell.expression())) retain(cell.expression());
  return value.current();
}

}  // namespace

void call_with_scalars(brook::detail::Kernel& declared, Arguments arguments,
                       const brook::detail::Region* region) {
  ScalarCall(declared, arguments, true).run(region);
}

void spoil_scalar(const ir::Param& param, AnyScalar& target, Engine& engine, const Marks& errors) {
  brook::stream cell = cell_for(target, param.layout, engine);
  {
    const Lock lock(engine.mutex);
    cell.view()->stream->value->marks.inherit(errors);
  }
  target = stored_scalar(std::move(cell));
}

brook::stream stream_holding(const Expression& expression) {
  const Expression& value = expression.current();
  brook::stream cell = new_cell(engine_of(value), value.component, value.bytes);
  if (is_taping()) taping::note_birth(*cell.view()->stream);
  if (value.kind == Expression::Kind::Stored &&
      value.bytes == value.cell.view()->stream->element_bytes) {
    made_of(value.cell.view()->stream->component, cell.view());
    assign_on_tapes(*cell.view(), *value.cell.view());
    made_of(value.component, cell.view());
  } else if (value.kind == Expression::Kind::Plain || !number_type(value.component) ||
             value.bytes > 4 * value.component.bytes) {
    std::string element(value.bytes, '\0');
    const bool is_plain = value.kind == Expression::Kind::Plain;
    if (is_plain) element = value.plain;
    const Marks errors = is_plain ? Marks() : read_scalar(value, element.data());
    upload_on_tapes(*cell.view(), element.data());
    const Lock lock(cell.view()->stream->engine->mutex);
    cell.view()->stream->value->marks.inherit(errors);
  } else {
    const AnyScalar handle = handle_of(value);
    const std::array arguments = {brook::detail::argument(handle), brook::detail::argument(cell)};
    ScalarCall(storing_kernel(value), arguments, false).run(nullptr);
  }
  return cell;
}

const Expression& store(const Expression& expression) {
  const Expression& value = expression.current();
  return value.is_leaf() ? value : replace_by_cell(value);
}

const Expression& with_cell(const Expression& expression) {
  const Expression& value = expression.current();
  for (const AnyScalar& operand : value.operands) {
    if (operand.expression() != nullptr && may_hold_reals(*operand.expression()))
      with_cell(*operand.expression());
  }
  const Expression& stored =
      value.kind == Expression::Kind::Stored ? value : replace_by_cell(value);
  if (is_taping()) taping::note_cell(*stored.cell.view()->stream);
  return stored;
}

const Expression& as_operand(const Expression& expression) {
  return is_taping() && may_hold_reals(expression) && taping::is_on_here() ? with_cell(expression)
                                                                           : expression.current();
}

Marks read_scalar(const Expression& expression, void* to) {
  if (has_tapes() && may_hold_reals(expression)) {
    for_each_cell(as_operand(expression), [](Stream& cell) {
      taping::note_leak(cell, "was read from a Scalar by the host", true);
    });
  }
  const Expression& asked = expression.current();
  // The NaN finder sees only what a device computes.
  const bool is_watched =
      !asked.is_leaf() && is_float(asked.type) && engine_of(asked).nan_finder != nullptr;
  const Expression& value = asked.needs_device || is_watched ? store(expression) : asked;
  Marks errors;
  if (value.kind == Expression::Kind::Plain) {
    std::memcpy(to, value.plain.data(), value.bytes);
    return errors;
  }
  for_each_cell(value, [](const Stream& cell) {
    const Lock lock(cell.engine->mutex);
    cell.value->is_for_host = true;  // so that they come together
  });
  const std::span bytes(static_cast<std::byte*>(to), value.bytes);
  if (value.kind == Expression::Kind::Stored) {
    std::memcpy(to, &element_in(*value.cell.view()->stream, errors)[value.offset], value.bytes);
  } else {
    Formula formula;
    std::vector<uint32_t> results;
    const uint32_t step = size_of(value.type);
    for (uint32_t offset = 0; offset < value.bytes; offset += step)
      results.push_back(formula.add(value, value.type, offset));
    std::vector<std::string> elements;
    for (const Argument& argument : formula.arguments()) {
      if (argument.view != nullptr) elements.push_back(element_in(*argument.view->stream, errors));
    }
    const std::vector<uint64_t> bits = formula.evaluate(elements);
    for (size_t i = 0; i < results.size(); i++)
      std::memcpy(&bytes[i * step], &bits[results[i]], step);
  }
  // A comparison has seen NaNs, as it would have in plain variables. A bool must stay 0 or 1.
  if (errors.has_error() && (value.kind == Expression::Kind::Stored || value.type != ir::Type::U8))
    fill_with_no_data(bytes, value.component);
  return errors;
}

Marks errors_of(const Expression& expression) {
  Marks errors;
  for_each_cell(expression, [&](const Stream& cell) {
    const Lock lock(cell.engine->mutex);
    errors.inherit(cell.value->marks);
  });
  return errors;
}

}  // namespace freshet::runtime
