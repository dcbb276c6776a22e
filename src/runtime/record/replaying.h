// Checks a call against the one that a script expects (execute/replay.h). That one passed every
// check, so the same kernel on the same values needs none.
#pragma once

#include <cstring>

#include "runtime/record/arguments.h"

namespace freshet::runtime {

// Whether the argument is what the cue's use had. Remembers it, if its address will do next time.
__attribute__((noinline)) inline bool learn_cue(const Script& script, Cue& cue,
                                                const brook::detail::Argument& argument) {
  const View* view = argument.view;
  if (view == nullptr || view->instances() != 0) return false;
  const Stream& stream = *view->stream;
  if (stream.value != cue.value || !holds_declared_type(argument, stream)) return false;
  const uint32_t box = script.graph.uses[&cue - script.cues.data()].view;
  const bool was_whole = box == graph::kNone || script.graph.views[box].is_whole();
  if (view != &stream)
    return was_whole ? view->is_whole : script.graph.views[box].box == view->box();
  if (!was_whole) return false;
  cue.view = view;
  cue.element_type = argument.bytes;
  return true;
}

// Whether the recorder would bind the value as it did for the script.
inline bool answers_cue(const Script& script, Cue& cue, const brook::detail::Argument& argument) {
  const Value& value = *cue.value;
  if (value.tenure != cue.tenure || !value.marks.is_empty()) return false;
  const bool is_known = argument.view == cue.view && argument.bytes == cue.element_type;
  if (!(is_known && cue.view != nullptr) && !learn_cue(script, cue, argument)) return false;
  if (cue.writes && (value.references != 1 || value.is_worth_storing)) return false;
  if (!cue.is_on_host) return true;
  return cue.writes ? argument.view->stream->was_downloaded : !value.was_read;
}

// False, with nothing recorded, if it is another call.
inline bool follow_script(Replay& replay, const Kernel& kernel, Arguments arguments) {
  Replay::Cursor& cursor = replay.cursor();
  if (arguments.size() != kernel.argument_count() || *cursor.routine != &kernel.routine())
    return false;
  for (const auto [number, bytes, offset] : kernel.scalars()) {
    const brook::detail::Argument& argument = arguments[number];
    if (argument.view != nullptr || argument.data == nullptr || argument.bytes != bytes)
      return false;
    std::memcpy(reinterpret_cast<std::byte*>(cursor.scalars) + offset, argument.data, bytes);
  }
  const std::span<const Kernel::Operand> operands = kernel.operands();
  const std::span cues(cursor.cue, operands.size());
  __builtin_prefetch(cursor.cue[Script::kSpareCues].view);  // by which its engine is found
  for (size_t i = 0; i < cues.size(); i++) {
    __builtin_prefetch(cursor.cue[i + Script::kSpareCues].value, 1);
    if (!answers_cue(replay.script(), cues[i], arguments[operands[i].argument])) return false;
  }
  uint32_t number = cursor.number;
  for (const Cue& cue : cues) {
    if (!cue.is_first) continue;
    Value& value = *cue.value;
    value.number = number++;
    value.references++;
    if (!cue.writes) continue;
    value.is_pending = true;
    if (cue.is_on_host)
      arguments[operands[&cue - cues.data()].argument].view->stream->was_downloaded = false;
  }
  cursor = {cursor.routine + 1, cursor.cue + cues.size(),
            cursor.scalars + kernel.routine().scalar_words, number};
  return true;
}

inline bool replay_call(Engine& engine, const Kernel& kernel, Arguments arguments) {
  Queue& queue = engine.queue;
  if (!queue.replay().is_under_way()) {
    if (!queue.may_replay() || arguments.size() != kernel.argument_count() ||
        kernel.outputs().empty()) {
      return false;
    }
    const View* result = arguments[kernel.outputs()[0].argument].view;
    if (result == nullptr || result->stream->engine != &engine ||
        !queue.replay().begin(result->stream->value)) {
      return false;
    }
  }
  if (follow_script(queue.replay(), kernel, arguments)) return true;
  queue.stop_replaying(true);
  return false;
}

}  // namespace freshet::runtime
