#include "runtime/streams/stats.h"

#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "backend/cache.h"
#include "runtime/process/failures.h"
#include "runtime/streams/engines.h"

namespace freshet::runtime {
namespace {

struct Counter {
  const char* name;
  uint64_t Stats::* member;
};

constexpr std::array kCounters = {
    Counter{"calls", &Stats::calls},
    Counter{"launches", &Stats::launches},
    Counter{"compiles", &Stats::compiles},
    Counter{"bytes_uploaded", &Stats::bytes_uploaded},
    Counter{"bytes_downloaded", &Stats::bytes_downloaded},
    Counter{"bytes_stored", &Stats::bytes_stored},
    Counter{"transfers", &Stats::transfers},
    Counter{"device_allocations", &Stats::device_allocations},
    Counter{"peak_device_bytes", &Stats::peak_device_bytes},
    Counter{"plans_made", &Stats::plans_made},
    Counter{"plans_replayed", &Stats::plans_replayed},
    Counter{"calls_fused", &Stats::calls_fused},
    Counter{"calls_swept", &Stats::calls_swept},
    Counter{"calls_inlined", &Stats::calls_inlined},
    Counter{"calls_recomputed", &Stats::calls_recomputed},
    Counter{"calls_lifted", &Stats::calls_lifted},
    Counter{"calls_factored", &Stats::calls_factored},
    Counter{"calls_in_rows", &Stats::calls_in_rows},
    Counter{"calls_restricted", &Stats::calls_restricted},
    Counter{"calls_chained", &Stats::calls_chained},
    Counter{"calls_replayed", &Stats::calls_replayed},
    Counter{"calls_run_ahead", &Stats::calls_run_ahead},
    Counter{"merges_failed", &Stats::merges_failed},
    Counter{"exchanges", &Stats::exchanges},
    Counter{"bytes_exchanged", &Stats::bytes_exchanged},
};

// That of the device that took most calls.
std::string_view busiest_backend() {
  const Engine* busiest = nullptr;
  for (const Engine* engine : open_engines()) {
    if (busiest == nullptr || engine->ledger.stats.calls > busiest->ledger.stats.calls) {
      busiest = engine;
    }
  }
  return busiest != nullptr ? busiest->backend_name : "none";
}

}  // namespace

Stats total_stats() {
  Stats total = {};
  for (Engine* engine : open_engines()) {
    const Lock lock(engine->mutex);
    for (const Counter& counter : kCounters) {
      total.*counter.member += engine->ledger.stats.*counter.member;
    }
  }
  total.compiles = backend::cache::misses();
  return total;
}

void write_stats_file() {
  const char* path = std::getenv("FRESHET_STATS");
  if (path == nullptr || *path == '\0') return;
  const Stats stats = total_stats();
  nlohmann::ordered_json json = {{"backend", busiest_backend()}};
  for (const Counter& counter : kCounters) json[counter.name] = stats.*counter.member;
  write_report("FRESHET_STATS", path, json.dump() + '\n');
}

}  // namespace freshet::runtime
