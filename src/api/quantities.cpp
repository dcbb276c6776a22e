#include "api/quantities.h"

#include <fmt/format.h>

#include "runtime/record/element_types.h"
#include "runtime/record/handles.h"
#include "runtime/record/scalars.h"
#include "runtime/record/tape_machine.h"
#include "runtime/streams/transfers.h"

namespace freshet::api {
namespace {

using brook::detail::Component;

// Of its elements.
struct QuantityType {
  explicit QuantityType(const Quantity& quantity) {
    if (quantity.is_scalar()) {
      component = quantity.scalar().component();
      bytes = quantity.scalar().bytes();
    } else if (const runtime::View* view = quantity.stream().view()) {
      shape = view->shape;
      component = view->stream->component;
      bytes = view->stream->element_bytes;
    }
  }
  QuantityType(const ir::Shape& its_shape, Component its_component, uint32_t its_bytes)
      : shape(its_shape), component(its_component), bytes(its_bytes) {}

  bool is_real() const {
    return component.kind == Component::kReal && component.bytes >= sizeof(float);
  }
  bool is_number() const { return runtime::number_type(component) && bytes == component.bytes; }
  std::string name() const {
    const std::string element = runtime::element_name(component, bytes);
    return shape.count() == 1 ? element
                              : fmt::format("{} of {}", runtime::describe(shape), element);
  }

  ir::Shape shape;
  Component component = {};
  uint32_t bytes = 1;
};

}  // namespace

Place::Place(const Quantity& quantity)
    : stream_(quantity.stream()), is_scalar_(quantity.is_scalar()) {
  const QuantityType type(quantity);
  component_ = type.component;
  bytes_ = type.bytes;
  if (is_scalar_) {
    const runtime::Expression& stored = runtime::with_cell(*quantity.scalar().expression());
    stream_ = stored.cell;
    offset_ = stored.offset;
  }
  form_ = runtime::form_of(*view().stream).with(view().shape);
}

grad::Held Place::derivative_from(const Quantity& given, const std::string& name) const {
  if (!given.is_scalar() && !given.is_stream()) return nullptr;
  const QuantityType wanted(form_.shape, component_, bytes_);
  const bool converts = given.is_scalar() && QuantityType(given).is_number() && wanted.is_number();
  const Quantity suited = converts ? Quantity(given.scalar().converted(component_)) : given;
  const QuantityType type(suited);
  const bool is_typed =
      type.component.kind != Component::kOpaque && component_.kind != Component::kOpaque;
  if (!type.shape.is_congruent(wanted.shape) || type.bytes != bytes_ ||
      (is_typed && code_of(type.component) != code_of(component_))) {
    throw grad::NoDerivative(
        fmt::format("{} is {}, but must be {}", name, type.name(), wanted.name()));
  }
  if (wanted.shape.count() == 0) return nullptr;
  const brook::stream source = suited.is_scalar() ? suited.scalar().stream() : suited.stream();
  runtime::TapeMachine machine;
  if (!is_member()) return machine.copy(grad::all_of(runtime::held_copy_of(*source.view())), form_);
  std::string element(form_.element_bytes, '\0');
  runtime::download(*source.view(), &element[offset_]);
  grad::Held cell = machine.zeros(form_);
  runtime::upload(*runtime::stream_in(*cell).view(), element.data());
  return cell;
}

Quantity Place::quantity_from(const grad::Held& contents) const {
  const grad::Held given = contents != nullptr ? contents : runtime::TapeMachine().zeros(form_);
  const brook::stream& stream = runtime::stream_in(*given);
  if (!is_scalar_) return stream;
  return runtime::member_of(runtime::stored_scalar(stream), component_, offset_, bytes_);
}

void require_floats(const Quantity& quantity, const std::string& name) {
  const runtime::View* view = quantity.stream().view();
  if (!quantity.is_scalar() && (view == nullptr || !view->stream->is_valid))
    throw grad::NoDerivative(name +
                             " was never declared, or comes from a bad declaration or domain");
  const QuantityType type(quantity);
  if (type.is_real() || type.component.kind == Component::kOpaque) return;
  throw grad::NoDerivative(
      fmt::format("{} is {}, and only floats and doubles have derivatives", name, type.name()));
}

Quantity one_like(const Quantity& loss) {
  const QuantityType type(loss);
  if (type.is_real() && type.is_number() && type.shape.count() == 1) return Scalar<double>(1);
  throw grad::NoDerivative(fmt::format(
      "the loss is {}, not one number; sum it, or give vjp() a cotangent for it", type.name()));
}

Quantity zeros_like(const Quantity& quantity) {
  const QuantityType type(quantity);
  brook::stream zeros = runtime::stream_beside(quantity.stream().view(), type.bytes, type.shape);
  made_of(type.component, zeros.view());
  return quantity.is_scalar() ? Quantity(runtime::stored_scalar(std::move(zeros))) : zeros;
}

AnyScalar whole_cell(const AnyScalar& scalar) {
  const runtime::Expression& stored = runtime::with_cell(*scalar.expression());
  if (stored.bytes == stored.cell.view()->stream->element_bytes) return runtime::handle_of(stored);
  return runtime::stored_scalar(runtime::stream_holding(stored));
}

void spoil(const Quantity& quantity, const runtime::Marks& errors) {
  const brook::stream& handle =
      quantity.is_scalar() ? runtime::expression_of(quantity.scalar()).cell : quantity.stream();
  const runtime::Lock lock(handle.view()->stream->engine->mutex);
  handle.view()->stream->value->marks.inherit(errors);
}

}  // namespace freshet::api
