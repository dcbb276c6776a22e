#include "runtime/ranks/world.h"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "backend/clock.h"
#include "backend/host/threads.h"
#include "freshet/exceptions.h"
#include "runtime/process/failures.h"
#include "runtime/process/fork.h"
#include "runtime/process/settings.h"
#include "runtime/profile/profiler.h"
#include "runtime/ranks/launcher.h"
#include "runtime/ranks/sentry.h"
#include "support/plugins.h"

namespace freshet::runtime {
namespace {

std::mutex joining;
bool has_decided = false;
World* joined = nullptr;

// Under the launcher of another MPI, each process takes itself for the whole world.
void require_no_other_ranks() {
  if (launched_processes() == 1) return;
  throw std::runtime_error(fmt::format(
      "the launcher started {} processes, but MPI sees only this one; set FRESHET_MPI to the "
      "launcher's family, or give srun the right --mpi",
      launched_processes()));
}

// Whether the launcher's other processes will wait for this one. It has no say on a bad setting.
bool is_awaited() {
  const char* setting = std::getenv("FRESHET_SPLIT");
  const bool asks = setting != nullptr && *setting != '\0' && setting != std::string_view("off");
  return asks && launched_processes() > 1 && !descends_from_a_rank();
}

}  // namespace

World::World(SplitMode its_mode, std::span<const std::byte> communicator)
    : mode(its_mode),
      takes_device_pointers(mpi_takes_device_pointers()),
      link(communicator, [] { part(EXIT_SUCCESS); }),
      agreement(link) {
  if (communicator.empty() && ranks() == 1) require_no_other_ranks();
  own_rank = static_cast<int>(rank());
  share_machine();
}

World* World::current() {
  const std::lock_guard lock(joining);
  if (has_decided) return joined;
  try {
    const SplitMode asked = split_mode().value_or(SplitMode::Off);
    join(asked != SplitMode::Off && descends_from_a_rank() ? SplitMode::Off : asked, {});
  } catch (const Exception&) {
    throw;
  } catch (const std::runtime_error& error) {
    refuse_to_run(fmt::format("FRESHET_SPLIT asks for ranks: {}", error.what()));
  }
  return joined;
}

void World::adopt(std::span<const std::byte> communicator) try {
  const std::lock_guard lock(joining);
  if (has_decided) throw std::runtime_error("it must come before any use of streams or ranks");
  join(split_mode().value_or(SplitMode::Auto), communicator);
} catch (const std::runtime_error& error) {
  throw Exception(brook::BR_ERROR_NOT_SUPPORTED, fmt::format("use_communicator: {}", error.what()));
}

void World::expect() {
  if (is_awaited()) post_sentry();
}

void World::join_before_exit() {
  try {
    // A program that has started MPI by itself may have ranks that never use Freshet.
    if (is_awaited() && !Link::has_mpi_started()) current();
    if (joined == nullptr) dismiss_sentry();
  } catch (const std::runtime_error& error) {
    // The others would wait for ever, unless the launcher sees a failure.
    throws_refusals = false;
    refuse_to_run(error.what());
  }
}

void World::join(SplitMode its_mode, std::span<const std::byte> communicator) {
  if (its_mode != SplitMode::Off) {
    note_use_of_devices();
    post_sentry();
    joined = new World(its_mode, communicator);
    setenv("FRESHET_SPLIT", "off", 1);  // or a child would take itself for this same rank
    const auto at_exit = [](int status, void* /*unused*/) {
      // A signal's handler may have cut MPI short. The launcher then ends the others.
      if (is_forked_child() || joined->link.is_busy()) return;
      part(static_cast<uint8_t>(status));
      joined->link.close();
    };
    on_exit(at_exit, nullptr);
  }
  has_decided = true;
}

void World::part(int status) {
  if (joined->link.has_ended()) return;
  joined->agreement.part(status);
  joined->link.note_end();
  dismiss_sentry();
}

// Ranks that may run on the same processors share them out.
void World::share_machine() {
  struct Seat {
    std::array<char, HOST_NAME_MAX + 1> machine;
    cpu_set_t processors;
  } own{};
  gethostname(own.machine.data(), HOST_NAME_MAX);
  sched_getaffinity(0, sizeof own.processors, &own.processors);
  const std::vector<Seat> seats = link.gather(own);
  uint32_t sharers = 0;
  for (uint32_t each = 0; each < ranks(); each++) {
    if (seats[each].machine != own.machine) continue;
    place_on_machine += each < rank() ? 1 : 0;
    sharers += CPU_EQUAL(&seats[each].processors, &own.processors) ? 1 : 0;
  }
  backend::host::share_processors(sharers);
}

uint64_t World::deliver(const split::Delivery& delivery, uint32_t element_bytes,
                        const std::byte* held, std::byte* wanted) {
  agreement.meet();
  const auto source = [&](split::Range range) {
    return held + (range.begin - delivery.held(rank()).begin) * element_bytes;
  };
  delivery.for_each_received(rank(), [&](uint32_t peer, split::Range range, split::Range there) {
    std::byte* const to = wanted + (there.begin - delivery.wanted(rank()).begin) * element_bytes;
    if (peer != rank()) return link.receive(to, range.count() * element_bytes, peer);
    if (to != source(range)) std::memcpy(to, source(range), range.count() * element_bytes);
  });
  uint64_t sent = 0;
  delivery.for_each_sent(rank(), [&](uint32_t peer, split::Range range) {
    link.send(source(range), range.count() * element_bytes, peer);
    sent += range.count() * element_bytes;
  });
  link.wait();
  return sent;
}

void World::deliver(const split::Delivery& delivery, uint32_t element_bytes, const std::byte* held,
                    std::byte* wanted, Ledger& ledger) {
  const int64_t start = backend::now();
  const uint64_t sent = deliver(delivery, element_bytes, held, wanted);
  ledger.stats.exchanges++;
  ledger.stats.bytes_exchanged += sent;
  if (ledger.profiler != nullptr) ledger.profiler->note_exchange(sent, start);
}

std::string World::first_of(std::string_view own) {
  agreement.meet();
  const std::vector<char> has_text = link.gather(own.empty() ? '\0' : 'y');
  const size_t first = std::ranges::find(has_text, 'y') - has_text.begin();
  if (first == ranks()) return {};
  std::array<char, 1024> text{};
  own.copy(text.data(), text.size() - 1);
  return link.gather(text)[first].data();
}

}  // namespace freshet::runtime
