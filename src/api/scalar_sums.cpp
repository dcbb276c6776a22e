// A running sum that starts from a Scalar. The scan takes a plain number, so under a tape a second
// call gives the results the Scalar's derivative, and leaves their bits alone.
#include <fmt/format.h>

#include "freshet/collectives.h"
#include "freshet/tape.h"
#include "runtime/record/declarations.h"
#include "runtime/record/handles.h"
#include "runtime/record/taping.h"
#include "runtime/streams/elements.h"

namespace freshet {
namespace {

brook::detail::Kernel& linking_kernel(const AnyScalar& initial) {
  const brook::detail::Component component = initial.component();
  const uint32_t count = initial.bytes() / component.bytes;
  std::string body;
  for (uint32_t i = 0; i < count; i++) {
    body += fmt::format("if (zero{0} == 0) sums{0} -= zero{0};\n",
                        count > 1 ? fmt::format("[{}]", i) : "");
  }
  const std::string source = fmt::format(
      "kernel void exclusive_sum({0} initial, out {0} sums<>) {{\n"
      "{0} zero = stop_gradient(initial) - initial;\n{1}}}",
      runtime::type_name(component, count), body);
  return runtime::declare_kernel(runtime::declare_module(source, brook::detail::kStrictFloat),
                                 "exclusive_sum");
}

}  // namespace

void detail::sum_from(View* items, View* results, const AnyScalar& initial) {
  const brook::detail::Component component = initial.component();
  const bool has_derivative = component.kind == brook::detail::Component::kReal &&
                              component.bytes >= sizeof(float) && runtime::taping::is_on_here();
  std::string plain(initial.bytes(), '\0');
  (has_derivative ? stop_gradient(initial) : initial).read(plain.data());
  scan(nullptr, items, results, plain.data(), nullptr, 0);
  if (has_derivative && results != nullptr)
    runtime::call_with(linking_kernel(initial), initial, runtime::handle_of(results));
}

}  // namespace freshet
