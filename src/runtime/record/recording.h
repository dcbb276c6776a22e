// What one tape has seen: a program over values, and which of those each stream names.
//
// It holds no stream of the program's. Those that it has seen bear a flag, by which a new stream at
// the address of an old one is told from that.
#pragma once

#include <thread>

#include "grad/checkpoints.h"
#include "runtime/profile/sites.h"
#include "runtime/record/arguments.h"

namespace freshet::runtime {

// The caller holds `tapes_mutex()`, and no engine's lock.
class Recording {
 public:
  explicit Recording(uint64_t budget);

  bool knows(const Stream& stream) const;
  void forget(const Stream& stream) { entries_.erase(&stream); }

  // As in taping.h.
  void note_call(grad::Code& code, Arguments arguments, const plan::Shape& space,
                 grad::Step::Kind kind = grad::Step::Kind::Call, bool is_exclusive = false,
                 profile::Site site = {});
  void note_places(Stream& places);
  void note_transfer(grad::Step::Kind kind, View& to, View& from);
  void note_birth(Stream& stream) { entry_of(stream).is_young = true; }
  void note_upload(Stream& stream);
  void note_leak(Stream& stream, std::string_view how);
  void note_loan(Stream& stream);
  // From now on the stream's contents are a constant.
  void note_stop(Stream& stream);

  // The steps between these two get the rule.
  struct Opening {
    std::vector<grad::Operand> inputs;
    uint32_t steps;
    uint32_t leaks;
    uint32_t values;
  };
  Opening open_rule(std::span<View* const> inputs);
  void close_rule(const Opening& opening, std::span<View* const> outputs, grad::Rule rule,
                  profile::Site site);

  // The value that it names, which is a new one if it has none yet.
  uint32_t value_of(Stream& stream);
  // The one that it counts with as a source. None if that was overwritten unread.
  uint32_t first_value_of(Stream& stream);

  const grad::Program& program() const { return program_; }
  grad::Checkpoints& checkpoints() { return checkpoints_; }

  enum class State : uint8_t { Recording, Stopped, Resumed };  // the last, for its own thread alone
  State state = State::Stopped;
  std::thread::id thread;
  bool is_busy = false;   // with a derivative, which reads its program without the lock
  bool may_fail = false;  // some call is only checked as it runs

 private:
  struct Entry {
    uint32_t first = graph::kNone;
    uint32_t current = graph::kNone;
    bool is_young = false;  // and nothing has read it yet, or written all of it
    bool is_lent = false;   // the host may change it until it is next used
  };

  Entry& entry_of(Stream& stream);
  uint32_t add_value(const Stream& stream);
  void follow_roamer(Stream& stream, Entry& entry);
  uint32_t before_writes(std::span<const grad::Operand> parts, uint32_t last,
                         uint32_t first_step) const;
  grad::Step begin_step(grad::Step::Kind kind, grad::Code* code, const plan::Shape& space);
  grad::Operand reading(View& view);
  // Of a view that is written and not read.
  grad::Operand passing_on(View& view);
  void block_side_effects(const Opening& opening, uint32_t first_result,
                          std::span<const grad::Operand> seen);
  // `views` has the streams of those operands that are written, and null for the others.
  void end_step(grad::Step step, std::span<View* const> views);

  grad::Program program_;
  grad::Checkpoints checkpoints_;
  std::unordered_map<const Stream*, Entry> entries_;
  std::vector<View*> written_;
  uint32_t turn_ = 0;
  uint32_t steps_in_turn_ = 0;
  std::vector<const grad::Code*> kernels_in_turn_;
  uint64_t largest_space_ = 0;
};

// Guards all tapes, and the list of them.
Mutex& tapes_mutex();
std::vector<std::shared_ptr<Recording>>& all_tapes();
// Under that.
void set_state(Recording& tape, Recording::State state);
// Those that record this thread.
std::vector<std::shared_ptr<Recording>> tapes_here();

// While one exists, the tapes of other threads do not record this one.
class Unheard {
 public:
  Unheard();
  ~Unheard();
  Unheard(const Unheard&) = delete;
  Unheard& operator=(const Unheard&) = delete;
};

}  // namespace freshet::runtime
