// Names the first call that makes a NaN or an infinity from finite operands.
//
// Each call is noted in a journal, and followed by probes of its results (runtime/nan). Their flags
// are fetched once for a long stretch of calls, or when data goes to the host. Only if one is set
// does the stretch run again: once with a flag for each operand, which tells the call, and once up
// to that call, whose operands go to the interpreter.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>

#include "runtime/nan/journal.h"
#include "runtime/nan/probes.h"
#include "runtime/process/mutex.h"

namespace freshet::runtime {

class Engine;

// What devices seek from now on, those that are open too. No lock may be held.
void seek_non_finite(ir::NonFinite sought);
// That, or else what FRESHET_FIND_NANS says.
ir::NonFinite sought_non_finite();

// An engine has one from when it first seeks anything. It runs under the engine's lock, and those
// functions that take the lock let go of it while they wait.
class NanFinder {
 public:
  NanFinder(Engine& engine, ir::NonFinite sought);

  void seek(Lock& lock, ir::NonFinite sought);

  // Around the recording of a call's node.
  void before_call(const graph::Routine& routine, const plan::Shape& space,
                   std::span<const Binding> bindings);
  void after_call(std::span<const Binding> bindings, const std::byte* scalars);

  // Between calls.
  void check_if_due(Lock& lock);
  // A write always checks. A result, such as a loop may wait for in every turn, only if it looks
  // bad.
  void note_download(Lock& lock, std::span<const std::byte> data, bool is_write);
  // Reports on the calls so far. After an error it seeks nothing more.
  void check(Lock& lock);

 private:
  struct Stretch {
    Stretch(Engine& engine, nan::ProbeCode& code);

    nan::Journal journal;
    nan::Probes probes;
  };
  // What one call's operands held.
  struct Findings {
    ir::NonFinite given = 0;
    ir::NonFinite stored = 0;
  };

  const nan::Anatomy& anatomy_of(const graph::Routine& routine, const plan::Shape& space,
                                 std::span<const Binding> bindings);
  std::vector<std::byte> fetch(Lock& lock, Value& value);
  std::vector<ir::NonFinite> fetch_flags(Lock& lock, nan::Probes& probes);
  std::vector<Findings> survey(Lock& lock, const nan::Journal& journal);
  void investigate(Lock& lock, const nan::Journal& journal);
  bool judge(Lock& lock, const nan::Journal& journal, size_t call, ir::NonFinite given);
  void report_error(std::string text);

  Engine& engine_;
  ir::NonFinite sought_;
  bool has_met_hosts_nan_ = false;
  bool is_checking_ = false;
  nan::ProbeCode code_;
  std::unordered_map<uint32_t, nan::Anatomy> anatomies_;  // by routine
  std::map<std::string, uint64_t> turns_;                 // by kernel
  std::unique_ptr<Stretch> stretch_;
};

}  // namespace freshet::runtime
