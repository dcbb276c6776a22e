#include "runtime/streams/nan_finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime/nan/autopsy.h"
#include "runtime/process/large_stack.h"
#include "runtime/streams/engines.h"

namespace freshet::runtime {
namespace {

using graph::kNone;
using nan::Journal;

// A stretch ends with a graph if it can, so that a loop's plans still recur.
constexpr size_t kEnoughJournalled = 900;
constexpr size_t kMostJournalled = 8192;
// Beyond the size of the streams themselves.
constexpr uint64_t kSpareCheckpointBytes = 64 << 20;
constexpr uint64_t kStreamsOnRanks = 16;  // as large as the largest

constexpr int kAsTheEnvironmentSays = -1;
std::atomic<int> sought_by_program = kAsTheEnvironmentSays;

ir::NonFinite sought_by_environment() {
  const char* setting = std::getenv("FRESHET_FIND_NANS");
  const std::string_view text = setting != nullptr ? setting : "";
  if (text.empty() || text == "0") return 0;
  if (text == "1") return ir::kNan | ir::kInfinity;
  if (text == "only") return ir::kNan;
  refuse_to_run(fmt::format("FRESHET_FIND_NANS is '{}'; use 1, only or 0", text));
}

// Whatever its type: the upper word of a double that is not finite is no finite float either.
bool may_be_non_finite(std::span<const std::byte> data) {
  for (; data.size() >= sizeof(uint32_t); data = data.subspan(sizeof(uint32_t))) {
    uint32_t word = 0;
    std::memcpy(&word, data.data(), sizeof word);
    if (ir::non_finite(ir::Type::F32, word) != 0) return true;
  }
  return false;
}

}  // namespace

void seek_non_finite(ir::NonFinite sought) {
  sought_by_program = sought;
  for (Engine* engine : open_engines()) {
    Lock lock(engine->mutex);
    if (engine->nan_finder != nullptr) {
      engine->nan_finder->seek(lock, sought);
    } else if (sought != 0) {
      engine->flush();
      engine->queue.replay().forget();  // a script's calls would pass it by
      engine->nan_finder = new NanFinder(*engine, sought);
    }
  }
}

ir::NonFinite sought_non_finite() {
  const int chosen = sought_by_program;
  return chosen != kAsTheEnvironmentSays ? chosen : sought_by_environment();
}

NanFinder::Stretch::Stretch(Engine& engine, nan::ProbeCode& code)
    : journal(engine.queue, engine.store, engine.ledger),
      probes(code, engine.queue, engine.store) {}

NanFinder::NanFinder(Engine& engine, ir::NonFinite sought)
    : engine_(engine), sought_(sought), code_(engine.traits.is_interpreter) {}

void NanFinder::seek(Lock& lock, ir::NonFinite sought) {
  check(lock);
  engine_.flush();
  engine_.queue.replay().forget();
  sought_ = sought;
  has_met_hosts_nan_ = false;
}

const nan::Anatomy& NanFinder::anatomy_of(const graph::Routine& routine, const plan::Shape& space,
                                          std::span<const Binding> bindings) {
  if (const auto known = anatomies_.find(routine.id); known != anatomies_.end())
    return known->second;
  std::vector<plan::Shape> shapes;
  for (const Binding& binding : bindings)
    shapes.push_back(binding.view != nullptr ? binding.view->box.shape : space);
  run_with_large_stack(
      [&] { anatomies_.try_emplace(routine.id, routine, shapes, engine_.traits.is_interpreter); });
  return anatomies_.at(routine.id);
}

void NanFinder::before_call(const graph::Routine& routine, const plan::Shape& space,
                            std::span<const Binding> bindings) {
  if (sought_ == 0) return;
  if (stretch_ == nullptr) stretch_ = std::make_unique<Stretch>(engine_, code_);
  const nan::Anatomy& anatomy = anatomy_of(routine, space, bindings);
  stretch_->journal.begin(
      {&routine, &anatomy, space, engine_.ledger.stats.calls, ++turns_[anatomy.name]}, bindings);
}

void NanFinder::after_call(std::span<const Binding> bindings, const std::byte* scalars) {
  if (sought_ == 0) return;
  stretch_->journal.end(bindings, scalars);
  const Journal::Call& call = stretch_->journal.calls.back();
  for (size_t port = 0; port < bindings.size(); port++) {
    const ir::Reals& reals = call.anatomy->ports[port];
    if (bindings[port].writes == nullptr || reals.is_empty()) continue;
    stretch_->probes.watch(
        {*bindings[port].writes, bindings[port].view, reals, call.routine->float_mode});
  }
}

// Ranks must all check after the same call, so they go by nothing but the calls: neither by when
// their graphs run, nor by when their streams die.
void NanFinder::check_if_due(Lock& lock) {
  if (stretch_ == nullptr) return;
  const Journal& journal = stretch_->journal;
  const bool is_on_ranks = engine_.distributor != nullptr;
  const bool is_good_moment = is_on_ranks || engine_.queue.is_empty();
  const uint64_t streams = is_on_ranks ? kStreamsOnRanks * journal.largest_bytes()
                                       : engine_.ledger.live_bytes - journal.checkpoint_bytes();
  const uint64_t held = std::max(journal.checkpoint_bytes(), stretch_->probes.stain_bytes());
  if (journal.calls.size() >= (is_good_moment ? kEnoughJournalled : kMostJournalled) ||
      held > streams + kSpareCheckpointBytes) {
    check(lock);
  }
}

void NanFinder::note_download(Lock& lock, std::span<const std::byte> data, bool is_write) {
  if (stretch_ != nullptr && (is_write || may_be_non_finite(data))) check(lock);
}

// Other threads may record calls meanwhile. Those begin the next stretch, which waits its turn.
void NanFinder::check(Lock& lock) {
  if (stretch_ == nullptr || is_checking_) return;
  const std::unique_ptr<Stretch> stretch = std::move(stretch_);
  stretch->journal.close();
  is_checking_ = true;
  try {
    const std::vector<ir::NonFinite> flags = fetch_flags(lock, stretch->probes);
    if (std::ranges::any_of(flags, [&](ir::NonFinite flag) { return (flag & sought_) != 0; }))
      investigate(lock, stretch->journal);
  } catch (...) {  // an interruption
    is_checking_ = false;
    throw;
  }
  is_checking_ = false;
}

std::vector<std::byte> NanFinder::fetch(Lock& lock, Value& value) {
  std::vector<std::byte> bytes(value.bytes);
  engine_.downloads.run(lock, {nullptr, Store::snapshot(&value), bytes.data()});
  return bytes;
}

std::vector<ir::NonFinite> NanFinder::fetch_flags(Lock& lock, nan::Probes& probes) {
  const std::span<Value* const> lines = probes.close();
  for (Value* line : lines) line->is_for_host = true;  // so that they come together
  std::vector<ir::NonFinite> flags;
  for (Value* line : lines) {
    const std::vector<std::byte> words = fetch(lock, *line);
    for (size_t at = 0; at < words.size(); at += sizeof(uint32_t))
      flags.push_back(std::to_integer<ir::NonFinite>(words[at]));
  }
  return flags;
}

std::vector<NanFinder::Findings> NanFinder::survey(Lock& lock, const Journal& journal) {
  std::vector<Findings> findings(journal.calls.size());
  std::vector<std::pair<ir::NonFinite*, size_t>> awaited;  // with the number of a flag
  std::map<uint32_t, size_t> flags_of_wholes;              // by slot
  nan::Probes probes(code_, engine_.queue, engine_.store);
  nan::Rerun rerun(journal, engine_.queue, engine_.store);
  const auto probe = [&](const Journal::Call& call, size_t port, uint32_t slot) {
    const std::optional<graph::View>& view = call.uses[port].view;
    const bool is_whole = !view || view->is_whole();
    if (is_whole && flags_of_wholes.contains(slot)) return flags_of_wholes[slot];
    const size_t flag = probes.flag({rerun[slot], view ? &*view : nullptr,
                                     call.anatomy->ports[port], call.routine->float_mode});
    return is_whole ? flags_of_wholes[slot] = flag : flag;
  };
  for (size_t i = 0; i < journal.calls.size(); i++) {
    const Journal::Call& call = journal.calls[i];
    const auto probe_all = [&](uint32_t Journal::Use::* side, bool ir::Usage::* matters,
                               ir::NonFinite& found) {
      for (size_t port = 0; port < call.uses.size(); port++) {
        if (call.uses[port].*side != kNone && call.routine->ports[port].usage.*matters &&
            !call.anatomy->ports[port].is_empty()) {
          awaited.emplace_back(&found, probe(call, port, call.uses[port].*side));
        }
      }
    };
    findings[i].given = call.anatomy->non_finite_in_scalars(call.scalar_block());
    probe_all(&Journal::Use::reads, &ir::Usage::reads, findings[i].given);
    rerun.step();
    probe_all(&Journal::Use::writes, &ir::Usage::writes, findings[i].stored);
    engine_.note_recorded();
  }
  const std::vector<ir::NonFinite> flags = fetch_flags(lock, probes);
  for (const auto& [found, flag] : awaited) *found |= flags[flag];
  return findings;
}

void NanFinder::investigate(Lock& lock, const Journal& journal) {
  const std::vector<Findings> findings = survey(lock, journal);
  bool is_accounted_for = false;
  for (size_t call = 0; call < findings.size(); call++) {
    const auto [given, stored] = findings[call];
    const auto is_news = [&](ir::NonFinite in, ir::NonFinite out) {
      if ((out & sought_) == 0) return false;
      const bool is_known = has_met_hosts_nan_ && (in & ir::kNan) != 0;
      is_accounted_for |= is_known;
      return !is_known;
    };
    // Each verdict narrows the search, and the call may have more to answer for.
    while (is_news(given, stored) && judge(lock, journal, call, given & sought_)) {
      is_accounted_for = true;
      if (has_met_hosts_nan_) break;
    }
  }
  if (is_accounted_for || sought_ == 0) return;
  report_error(fmt::format(
      "one of calls {} to {} made a NaN or an infinity, but not when they ran again; it "
      "may depend on a race, or on the order of atomics",
      journal.calls.front().number, journal.calls.back().number));
}

// False if the call stores nothing that is sought this time.
bool NanFinder::judge(Lock& lock, const Journal& journal, size_t call, ir::NonFinite given) {
  nan::Evidence evidence{journal.calls[call], {}, sought_, given};
  nan::Rerun rerun(journal, engine_.queue, engine_.store);
  for (size_t i = 0; i <= call; i++) {
    rerun.step();
    engine_.note_recorded();
  }
  for (const Journal::Use& use : evidence.call.uses) {
    for (const uint32_t slot : {use.reads, use.writes}) {
      if (slot != kNone && !evidence.contents.contains(slot))
        evidence.contents[slot] = fetch(lock, rerun[slot]);
    }
  }
  std::optional<nan::Verdict> verdict;
  run_with_large_stack([&] { verdict = nan::examine(std::move(evidence)); });
  if (!verdict) return false;
  if (verdict->is_made) {
    report_error(std::move(verdict->text));
    return true;
  }
  std::fflush(stdout);
  const Mark warning(brook::BR_ERROR_WARNING, std::move(verdict->text), Harm::None);
  if (verdict->kind == ir::kInfinity) sought_ &= ir::kNan;
  has_met_hosts_nan_ |= verdict->kind == ir::kNan;
  return true;
}

// No stream carries it, so the program's results stay as they would have been.
void NanFinder::report_error(std::string text) {
  sought_ = 0;
  std::fflush(stdout);
  make_mark(brook::BR_ERROR_KERNEL, std::move(text));
}

}  // namespace freshet::runtime
