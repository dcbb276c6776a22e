#include "runtime/record/exceptions.h"

#include <array>

#include "freshet/exceptions.h"
#include "runtime/streams/engines.h"

namespace freshet::runtime {

void throw_errors(Arguments arguments) {
  Marks errors;
  errors.inherit(take_raised());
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
  for (Engine* engine : open_engines()) {
    Lock lock(engine->mutex);
    engine->downloads.wait(lock, nullptr);
  }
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
