// Calls that look for NaNs and infinities. They are ordinary nodes, so the planner fuses, sweeps
// and batches them with the calls that they follow, and nothing waits for them.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "ir/non_finite.h"
#include "runtime/execute/queue.h"

namespace freshet::runtime::nan {

// Their routines, which must outlive a device's plans.
class ProbeCode {
 public:
  explicit ProbeCode(bool is_interpreted) : is_interpreted_(is_interpreted) {}

  const graph::Routine& staining(const ir::Reals& reals, ir::FloatMode mode);
  const graph::Routine& flagging(const ir::Reals& reals, ir::FloatMode mode);

 private:
  using Make = ir::Kernel (*)(const ir::Reals&, ir::FloatMode);
  struct Known {
    Make make;
    ir::Reals reals;
    graph::Routine routine;
  };

  const graph::Routine& find(Make make, const ir::Reals& reals, ir::FloatMode mode);

  bool is_interpreted_;
  std::deque<Known> known_;
};

// Runs under the engine's lock.
class Probes {
 public:
  static constexpr uint32_t kFlagsInALine = 1024;

  // All of a value, or a box of it.
  struct Subject {
    Value& value;
    const graph::View* view;
    const ir::Reals& reals;
    ir::FloatMode mode;
  };

  Probes(ProbeCode& code, Queue& queue, Store& store) : code_(code), queue_(queue), store_(store) {}
  Probes(const Probes&) = delete;
  Probes& operator=(const Probes&) = delete;
  ~Probes();

  // What it holds goes to a flag of its own, whose number is returned.
  size_t flag(const Subject& subject);
  // What it holds goes to some flag. Large values of one shape leave it in a *stain*, a byte for
  // each element, since a map can be part of a sweep and a reduction cannot.
  void watch(const Subject& subject);
  uint64_t stain_bytes() const { return stain_bytes_; }

  // After the last probe: the flags, in lines of U32, which the next flush stores.
  std::span<Value* const> close();

 private:
  void update(const graph::Routine& routine, const Subject& subject, Value*& result,
              const graph::View* result_view);

  ProbeCode& code_;
  Queue& queue_;
  Store& store_;
  std::map<std::pair<uint32_t, ir::Extents>, Value*> stains_;  // by shape
  uint64_t stain_bytes_ = 0;
  std::vector<Value*> lines_;
  size_t flags_ = 0;
};

}  // namespace freshet::runtime::nan
