#include "api/exceptions.h"

#include <array>

#include "freshet/exceptions.h"

namespace freshet::runtime {
namespace {

// A plain pointer, since static streams are used after thread-local objects have gone.
thread_local Marks* own_failures = nullptr;

}  // namespace

void note_failure(const MarkRef& mark) {
  if (!uses_exceptions) return;
  if (own_failures == nullptr) own_failures = new Marks;
  own_failures->add(mark);
}

void throw_errors(Arguments arguments) {
  Marks errors;
  if (const std::unique_ptr<Marks> own(std::exchange(own_failures, nullptr)); own) {
    errors.inherit(*own);
  }
  for (const brook::detail::Argument& argument : arguments) {
    if (argument.view == nullptr) continue;
    const Stream& stream = *argument.view->stream;
    const Lock lock(stream.engine->mutex);
    if (!stream.value->marks.has_error()) continue;
    errors.inherit(std::exchange(stream.value->marks, {}));
  }
  if (!errors.has_error()) return;
  const brook::BRerror code = errors.take_error();
  std::string text = errors.take_log();
  text.pop_back();  // the last newline
  throw Exception(code, text);
}

View* or_throw(View* made, View* parent) {
  try {
    throw_if_wanted(std::array<brook::detail::Argument, 2>{{{made}, {parent}}});
  } catch (const Exception&) {
    if (made != nullptr) release(*made);
    throw;
  }
  return made;
}

}  // namespace freshet::runtime

bool freshet::use_exceptions(bool is_on) { return runtime::uses_exceptions.exchange(is_on); }
