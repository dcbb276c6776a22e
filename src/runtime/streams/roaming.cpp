#include "runtime/streams/roaming.h"

#include <algorithm>
#include <vector>

#include "runtime/streams/transfers.h"

namespace freshet::runtime {
namespace {

bool is_blank(const Stream& stream) {
  const Lock lock(stream.engine->mutex);
  const Value& value = *stream.value;
  return !value.is_stored() && !value.is_pending && value.recipe == nullptr;
}

}  // namespace

bool bring_roamer(Stream& stream, Engine& engine) {
  if (!stream.roams || stream.engine == &engine) return false;
  std::vector<std::byte> contents(is_blank(stream) ? 0 : stream.value->bytes);
  if (!contents.empty()) download(stream, contents.data());
  Marks errors;
  {
    Engine& old = *stream.engine;
    Lock lock(old.mutex);
    old.downloads.let_go_of(lock, stream);
    errors.inherit(stream.value->marks);
    stream.leave();
  }
  Lock lock(engine.mutex);
  stream.enter(engine);
  if (!contents.empty()) unlocked(lock, [&] { upload(stream, contents.data()); });
  stream.value->marks.inherit(errors);
  return true;
}

bool bring_roamers(std::span<const brook::detail::Argument> arguments) {
  const auto settled = std::ranges::find_if(arguments, [](const auto& argument) {
    return argument.view != nullptr && !argument.view->stream->roams;
  });
  if (settled == arguments.end()) return false;
  bool has_moved = false;
  for (const brook::detail::Argument& argument : arguments) {
    if (argument.view != nullptr)
      has_moved |= bring_roamer(*argument.view->stream, *settled->view->stream->engine);
  }
  return has_moved;
}

}  // namespace freshet::runtime
