// The untyped layer of freshet::Scalar.
#include <algorithm>
#include <array>
#include <stdexcept>

#include "runtime/record/element_types.h"
#include "runtime/record/exceptions.h"
#include "runtime/record/handles.h"
#include "runtime/record/scalars.h"

namespace freshet {
namespace {

using runtime::Expression;

// A sum that grows in a loop is stored whenever it comes to this.
constexpr uint32_t kMaxExpressionSize = 32;

void require_of_scalar(bool holds, const char* rule) {
  if (!holds) throw std::invalid_argument(std::string("freshet::AnyScalar: ") + rule);
}

const Expression& present(const AnyScalar& scalar) {
  require_of_scalar(scalar.expression() != nullptr, "the handle is empty");
  return runtime::expression_of(scalar);
}

ir::Type number_in(const AnyScalar& scalar) {
  require_of_scalar(runtime::is_number(present(scalar)), "an operand is not a number");
  return present(scalar).type;
}

ir::Type common_type_of(std::span<const AnyScalar> operands) {
  const ir::Type type = number_in(operands[0]);
  for (const AnyScalar& operand : operands)
    require_of_scalar(number_in(operand) == type, "the operands differ in type");
  return type;
}

void keep_small(std::span<const AnyScalar> operands) {
  const auto size_of = [](const AnyScalar& operand) { return present(operand).size; };
  for (const AnyScalar& operand : operands) runtime::as_operand(present(operand));
  while (true) {
    uint32_t size = 0;
    for (const AnyScalar& operand : operands) size += size_of(operand);
    if (size < kMaxExpressionSize) return;
    runtime::store(present(*std::ranges::max_element(operands, {}, size_of)));
  }
}

AnyScalar convert_to(ir::Type type, const AnyScalar& number) {
  return runtime::operation_on(ir::Op::Convert, type, {&number, 1});
}

ir::Op op_for(AnyScalar::Operation operation) {
  using enum ir::Op;
  constexpr std::array kOps = {Add,  Sub,   Mul,   Div,   Rem,  Neg,  Abs,   Min,   Max,
                               And,  Or,    Xor,   Not,   Shl,  Shr,  Fma,   Sqrt,  Floor,
                               Ceil, Trunc, Round, Exp,   Exp2, Log,  Log2,  Log10, Pow,
                               Sin,  Cos,   Tan,   Asin,  Acos, Atan, Atan2, Sinh,  Cosh,
                               Tanh, Erf,   Log1p, Expm1, Eq,   Ne,   Lt,    Le,    Select};
  static_assert(kOps.size() == static_cast<size_t>(AnyScalar::Operation::Select) + 1);
  require_of_scalar(static_cast<size_t>(operation) < kOps.size(), "no such operation");
  return kOps[static_cast<size_t>(operation)];
}

// A stream that shows the errors, so that asking it clears none of the Scalar's.
brook::stream bearer_of_errors(const Expression& expression) {
  brook::stream bearer = runtime::stream_beside(nullptr, 1, {});
  const runtime::Marks errors = runtime::errors_of(expression);
  const runtime::Lock lock(bearer.view()->stream->engine->mutex);
  bearer.view()->stream->value->marks.inherit(errors);
  return bearer;
}

}  // namespace

AnyScalar::AnyScalar(Component component, const void* data, size_t bytes) : AnyScalar() {
  require_of_scalar(data != nullptr && bytes > 0, "there is no value");
  require_of_scalar(!runtime::number_type(component) || bytes % component.bytes == 0,
                    "the value is not made of such components");
  *this = runtime::plain_scalar(component, data, bytes);
}

AnyScalar AnyScalar::of(const brook::stream& element) {
  require_of_scalar(element.view() != nullptr, "the stream was never declared");
  const runtime::Stream& source = *element.view()->stream;
  brook::stream cell = runtime::stream_beside(element.view(), source.element_bytes, {});
  made_of(source.component, cell.view());
  cell.assign(element);
  return runtime::stored_scalar(std::move(cell));
}

AnyScalar AnyScalar::apply(Operation operation, const AnyScalar& a, const AnyScalar& b,
                           const AnyScalar& c) {
  const ir::Op op = op_for(operation);
  std::array given = {a, b, c};
  const std::span operands = std::span(given).first(ir::info(op).arity);
  const ir::Type type = common_type_of(operands.subspan(op == ir::Op::Select ? 1 : 0));
  require_of_scalar(is_float(type) || op < ir::Op::Fma || op >= ir::Op::Eq,
                    "only floats and doubles have this operation");
  require_of_scalar(!is_float(type) || op < ir::Op::And || op >= ir::Op::Fma,
                    "only integers have this operation");
  keep_small(operands);
  if (op == ir::Op::Select) {
    number_in(a);
    given[0] = convert_to(ir::Type::Bool, a);
  } else if (op >= ir::Op::Eq) {
    return convert_to(ir::Type::U8, runtime::operation_on(op, ir::Type::Bool, operands));
  }
  return runtime::operation_on(op, type, operands);
}

AnyScalar AnyScalar::vector(const AnyScalar* parts, size_t count) {
  require_of_scalar(parts != nullptr && count >= 2 && count <= 4, "a vector has 2 to 4 components");
  common_type_of({parts, count});
  keep_small({parts, count});
  return runtime::vector_of({parts, count});
}

AnyScalar AnyScalar::converted(Component to) const {
  const std::optional<ir::Type> type = runtime::number_type(to);
  require_of_scalar(type.has_value(), "it can be converted only to a number");
  if (number_in(*this) == *type) return *this;
  keep_small({this, 1});
  return convert_to(*type, *this);
}

AnyScalar AnyScalar::member(Component component, size_t offset, size_t bytes) const {
  const Expression& whole = runtime::as_operand(present(*this));
  const size_t unit = runtime::number_type(component) ? component.bytes : 1;
  require_of_scalar(bytes > 0 && bytes <= whole.bytes && offset <= whole.bytes - bytes &&
                        (offset | bytes | whole.bytes) % unit == 0,
                    "it has no such member");
  require_of_scalar(whole.is_leaf() || runtime::number_type(component) == whole.type,
                    "the member has another type");
  return runtime::member_of(*this, component, offset, bytes);
}

AnyScalar::Component AnyScalar::component() const { return present(*this).component; }
size_t AnyScalar::bytes() const { return present(*this).bytes; }

bool AnyScalar::read(void* to) const {
  const runtime::Marks errors = runtime::read_scalar(present(*this), to);
  errors.report();
  runtime::throw_if_wanted(nullptr);
  return !errors.has_error();
}

brook::stream AnyScalar::stream() const {
  return runtime::stream_holding(runtime::as_operand(present(*this)));
}

brook::BRerror AnyScalar::error() const { return bearer_of_errors(present(*this)).error(); }
const char* AnyScalar::errorLog() const { return bearer_of_errors(present(*this)).errorLog(); }

}  // namespace freshet
