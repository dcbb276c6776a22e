// The threads that share a piece of work, each with its own runner.
#pragma once

#include <algorithm>
#include <span>

#include "backend/cpu/runner.h"
#include "support/numbers.h"

namespace freshet::backend::cpu {

// Work is counted in simple instructions of one instance. A thread does about 50 a nanosecond.
inline constexpr uint64_t kWorkPerMicrosecond = 50'000;

class Team {
 public:
  // The calling thread alone.
  explicit Team(Runner& runner) : runners_(&runner, 1) {}
  Team(std::span<Runner> runners, ThreadPool& pool) : runners_(runners), pool_(&pool) {}

  // The same threads, taking all work to be this many times as long as it is said to be.
  Team weighted(uint64_t weight) const {
    Team team = *this;
    team.weight_ = weight;
    return team;
  }

  Runner& leader() const { return runners_.front(); }

  // Calls `job(runner, first, count)` on runs of the items, which take `work` in all.
  template <class Job>
  void share(uint64_t items, uint64_t work, const Job& job) const {
    const uint64_t shares = share_count(items, work * weight_);
    if (shares <= 1) return job(leader(), 0, items);
    const auto start = [&](uint64_t index) {
      return items / shares * index + std::min(index, items % shares);
    };
    const auto task = [&](uint32_t thread, uint64_t index) {
      job(runners_[thread], start(index), start(index + 1) - start(index));
    };
    pool_->run(shares, std::ref(task));
  }

 private:
  // A share must outweigh handing it over. Long work is cut finer than one share a thread, so
  // that uneven instances and busy processors even out.
  uint64_t share_count(uint64_t items, uint64_t work) const {
    constexpr uint64_t kLeastShare = 8 * kWorkPerMicrosecond;
    constexpr uint64_t kLeastExtraShare = 100 * kWorkPerMicrosecond;
    constexpr uint64_t kMaxSharesPerThread = 32;
    const uint64_t threads = runners_.size();
    if (threads == 1 || work < 2 * kLeastShare) return 1;
    const uint64_t rounds =
        std::clamp<uint64_t>(work / threads / kLeastExtraShare, 1, kMaxSharesPerThread);
    return std::min({items, work / kLeastShare, rounds * threads});
  }

  std::span<Runner> runners_;
  ThreadPool* pool_ = nullptr;
  uint64_t weight_ = 1;
};

}  // namespace freshet::backend::cpu
