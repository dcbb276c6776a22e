// Tells the tapes that are recording what a program does. No lock may be held.
//
// Each of these comes before the deed, whose inputs a tape may have to keep, and only if
// is_taping(). Whatever else gives a stream new contents must be noted here too.
#pragma once

#include <atomic>
#include <string_view>

#include "runtime/record/arguments.h"
#include "runtime/streams/transfers.h"

namespace freshet::grad {
class Code;
}

namespace freshet::runtime {

inline std::atomic<uint32_t> existing_tapes = 0;
inline std::atomic<uint32_t> recording_tapes = 0;

inline bool is_taping() { return recording_tapes.load(std::memory_order_relaxed) > 0; }
inline bool has_tapes() { return existing_tapes.load(std::memory_order_relaxed) > 0; }

namespace taping {

// Whether any of them records this thread.
bool is_on_here();

// The arguments have been checked, and have no Scalars.
void note_call(Kernel& kernel, Arguments arguments, const plan::Shape& space);
// After a call that has filled this stream, and was noted as one that reads it (grad/counters.h).
void note_places(Stream& places);
void note_collective(grad::Code& code, const graph::Collective& meaning, Arguments arguments);
void note_assign(View& to, View& from);
void note_reshape(Stream& to, View& from);
void note_birth(Stream& stream);
// The cell of a Scalar that is part of an expression.
void note_cell(Stream& cell);
// `how` continues "a value...". Tapes that have stopped hear of Scalars too, since a target may yet
// be made from them.
void note_leak(View& view, std::string_view how, bool is_cell = false);
// Of a stream's memory. What another library owns is a source as it stands when it is first used.
enum class Owner : bool { Freshet, Other };
// Another library may read it from now on, and perhaps change it.
void note_loan(View& view, bool may_change, Owner owner);

// This one does the deed itself.
using Upload = void(View& view, const void* from);
void upload(View& view, const void* from, Upload* how);

}  // namespace taping

inline void assign_on_tapes(View& to, View& from) {
  if (is_taping()) taping::note_assign(to, from);
  assign(to, from);
}

inline void upload_on_tapes(View& view, const void* from, taping::Upload* how = upload) {
  is_taping() ? taping::upload(view, from, how) : how(view, from);
}

}  // namespace freshet::runtime
