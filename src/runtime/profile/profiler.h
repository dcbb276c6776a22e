// Watches one device for FRESHET_PROFILE and FRESHET_TRACE.
//
// A device that is not watched has no Profiler. The runtime then tests a null pointer once for
// each call, transfer and launch.
#pragma once

#include "backend/survey.h"
#include "runtime/process/settings.h"
#include "runtime/profile/advice.h"
#include "runtime/profile/merges.h"
#include "runtime/profile/repeats.h"
#include "runtime/profile/waits.h"

namespace freshet::runtime::profile {

class TimedDevice;

// As if FRESHET_PROFILE were set, but nothing is published.
void request();
bool is_requested();

// Lives as long as the process. Its functions run under the engine's lock.
class Profiler {
 public:
  // Opens the device. Throws Error.
  std::unique_ptr<backend::Device> open(const backend::DeviceEntry& entry,
                                        std::string_view backend_name, PlanMode mode);

  // Before these tasks are launched together.
  void note_launch(const plan::Plan& plan, const graph::Graph& graph,
                   std::span<const plan::Task> tasks, bool is_chain);
  // Before a node of a sweep's prelude.
  void note_prelude(const graph::Routine& routine);
  // Before launches that have been made before are made again, with no plan.
  void note_replay();
  // After a round of messages between ranks, for which the host has waited since `start`.
  void note_exchange(uint64_t bytes_sent, int64_t start);
  // Once the device is idle, and before its driver goes.
  void conclude(const Ledger& ledger);

  // Of all so far, while the device is idle. FRESHET_ADVICE may ask for more detail.
  std::string report(const Ledger& ledger, Detail detail);
  Detail detail() const { return detail_; }

  Record record;
  Repeats repeats{record};
  Merges merges{record};
  Waits waits{record};

 private:
  void close(const Ledger& ledger, bool needs_peak);

  TimedDevice* device_ = nullptr;
  Detail detail_ = Detail::LargestLosses;
  bool is_concluded_ = false;
};

// Writes the report and the trace that were asked for.
void publish(std::span<Profiler* const> profilers);

}  // namespace freshet::runtime::profile
