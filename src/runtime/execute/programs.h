// The code that one device has built, and the decision when a merged kernel is worth building.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "backend/device.h"
#include "graph/routine.h"
#include "runtime/execute/builders.h"
#include "runtime/profile/absence.h"

namespace freshet::runtime {

// Why a merged kernel or a batch is wanted.
struct Merger {
  std::span<const graph::Routine* const> parts;  // what would run instead
  double seconds_saved;                          // this time, by a rough estimate
  bool is_whole_graph;                           // so that no other launch needs the parts
  bool is_urgent;                                // since the parts would need far more memory
  bool ends_turn;                                // of a loop that waits for it
  // Whether a part can run without compiling.
  std::function<bool(const graph::Routine&)> is_cached;
};

class Programs {
 public:
  static constexpr size_t kMaxKernelsInBatch = 32;

  // If `eager`, every merged kernel is built at once.
  Programs(backend::Device& device, bool eager);

  // Null if the effort does not suffice. Throws Error, each time, for code that cannot be built.
  backend::Program* single(const graph::Routine& routine, plan::Steps steps,
                           backend::Effort effort);

  // These return null if the parts should run singly, for now or for good.
  backend::Program* merged(const graph::Routine& routine, plan::Steps steps, const Merger& merger);
  // The steps' kernels index `routines`, and are renumbered for the program that is returned.
  backend::Program* batch(std::span<const graph::Routine* const> routines,
                          std::span<plan::Step> steps, const Merger& merger) {
    return shared(plan::LaunchKind::Batch, routines, steps, merger);
  }
  backend::Program* chain(std::span<const graph::Routine* const> routines,
                          std::span<plan::Step> steps, const Merger& merger) {
    return shared(plan::LaunchKind::Chain, routines, steps, merger);
  }

  // For a few turns after a loop's kernel is sent to the compiler: see rehearsal.cpp.
  bool is_rehearsing() const { return rehearsals_left_ > 0; }
  // Why `merged` has just returned null.
  profile::Absence absence_of(const graph::Routine& routine) const;

  // Waits for what is compiling in the background, and starts no more of it.
  void stop_background_work() { builders_.stop(); }
  // No queued work may use them.
  void clear();

 private:
  struct Build {
    plan::Variant variant;
    std::unique_ptr<backend::Program> program;
    std::shared_ptr<Builders::Job> coming;
    std::string failure;
    bool is_uncached = false;
  };
  struct Entry {
    plan::Launch launch;  // with no kernels until it is first looked for
    std::list<Build> builds;
    double seconds_forgone = 0;
    bool is_promising = false;  // so that it is built if the program goes on
    bool was_compiled = false;  // in this process
    uint32_t stand_ins = 0;     // merged kernels compiled at once in place of this one

    bool holds_code() const;
  };
  struct Batch {
    std::vector<const graph::Routine*> routines;
    Entry entry;

    bool serves(std::span<const graph::Routine* const> wanted) const;
    void renumber(std::span<const graph::Routine* const> wanted, std::span<plan::Step> steps) const;
  };

  Build& build_for(Entry& entry, plan::Steps steps);
  std::unique_ptr<backend::Program> make(const Entry& entry, const Build& build,
                                         backend::Effort effort) const;
  void attempt(const Entry& entry, Build& build, backend::Effort effort);
  static void note_absence(Entry& entry, const Merger& merger);
  bool is_worth_a_look(const Entry& entry, const Merger& merger);
  backend::Program* consider(Entry& entry, plan::Steps steps, const Merger& merger);
  bool replaces_owed_compiles(const Merger& merger);
  static void collect(Build& build);
  backend::Program* shared(plan::LaunchKind kind, std::span<const graph::Routine* const> routines,
                           std::span<plan::Step> steps, const Merger& merger);
  Batch& batch_with(plan::LaunchKind kind, std::span<const graph::Routine* const> routines);

  backend::Device& device_;
  bool eager_;
  std::unordered_map<uint32_t, Entry> entries_;                      // by routine
  std::map<std::pair<uint32_t, size_t>, double> forgone_by_sweeps_;  // by first routine and calls
  size_t trim_at_ = 8192;
  uint32_t rehearsals_left_ = 0;
  std::list<Batch> batches_;  // most recently made first
  std::vector<const graph::Routine*> distinct_parts_;
  Builders builders_;  // last, since its threads use the entries
};

}  // namespace freshet::runtime
