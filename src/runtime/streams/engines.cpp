#include "runtime/streams/engines.h"

#include <algorithm>
#include <cstdlib>

#include "backend/check/debug/device.h"
#include "runtime/execute/faults.h"
#include "runtime/process/fork.h"
#include "runtime/profile/profiler.h"
#include "runtime/ranks/distributor.h"
#include "runtime/streams/nan_finder.h"
#include "runtime/streams/shutdown.h"

namespace freshet::runtime {
namespace {

struct Known {
  backend::Choice choice;
  Engine* engine = nullptr;
};

struct Table {
  std::mutex mutex;
  std::vector<Known> devices;

  unsigned number_of(backend::Choice choice) {
    const size_t number = std::ranges::find(devices, choice, &Known::choice) - devices.begin();
    if (number == devices.size()) devices.push_back({choice});
    return number;
  }

  Known& at(unsigned number) {
    if (number >= devices.size()) refuse_to_run("a device was used that getDevices never gave");
    return devices[number];
  }
};

Table& table() {
  refuse_if_forked_child();
  note_use_of_devices();
  static auto& all = *new Table;  // outlives static streams
  return all;
}

template <class Work>
auto or_refuse(Work&& work) {
  try {
    return work();
  } catch (const backend::Error& error) {
    refuse_to_run(error.what());
  }
}

Engine* open_engine(backend::Choice choice) {
  const auto [backend, entry] = choice;
  const PlanMode mode = plan_mode();
  if (!profile::is_requested()) {
    return new Engine(with_faults(entry->open()), backend->name, entry->name, mode);
  }
  auto profiler = std::make_unique<profile::Profiler>();
  auto* engine = new Engine(with_faults(profiler->open(*entry, backend->name, mode)), backend->name,
                            entry->name, mode);
  engine->ledger.profiler = profiler.release();
  return engine;
}

// Only the streams of the first device that a program uses are split.
void distribute(Engine& engine, World& world) {
  using split::TreeKind;
  if (world.ranks() == 1 && world.mode != SplitMode::Always) return;
  const TreeKind trees = engine.traits.is_interpreter   ? TreeKind::Interpreter
                         : engine.backend_name == "cpu" ? TreeKind::Cpu
                                                        : TreeKind::Gpu;
  engine.distributor = new Distributor(world, trees, *engine.device, engine.timeline, engine.store,
                                       engine.queue, engine.ledger);
}

// The ranks of one machine take its GPUs in turn.
backend::Choice own_default_device() {
  const World* world = World::current();
  const backend::Choice usual = backend::default_device();
  if (world == nullptr || !usual.entry->is_gpu || std::getenv("BRT_ADAPTER") != nullptr)
    return usual;
  std::vector<backend::Choice> gpus = backend::devices_of_type("cal");
  std::erase_if(gpus, [&](backend::Choice each) {
    return !each.entry->is_gpu || each.backend != usual.backend;
  });
  return gpus[world->place_on_machine % gpus.size()];
}

constexpr unsigned kUnchosen = UINT32_MAX;
thread_local unsigned chosen_number = kUnchosen;
thread_local Engine* chosen_engine = nullptr;

}  // namespace

std::vector<unsigned> device_numbers(std::string_view type) {
  const std::lock_guard lock(table().mutex);
  std::vector<unsigned> numbers;
  for (backend::Choice choice : or_refuse([&] { return backend::devices_of_type(type); })) {
    numbers.push_back(table().number_of(choice));
  }
  return numbers;
}

backend::Choice device_with_number(unsigned number) {
  const std::lock_guard lock(table().mutex);
  return table().at(number).choice;
}

unsigned device_number_of(const Engine& engine) {
  const std::lock_guard lock(table().mutex);
  return std::ranges::find(table().devices, &engine, &Known::engine) - table().devices.begin();
}

unsigned current_device() {
  if (chosen_number == kUnchosen) {
    const std::lock_guard lock(table().mutex);
    chosen_number = table().number_of(or_refuse(own_default_device));
  }
  return chosen_number;
}

void use_device(unsigned number) {
  chosen_number = number;
  chosen_engine = nullptr;
}

Engine& current_engine() {
  if (chosen_engine != nullptr) return *chosen_engine;
  const unsigned number = current_device();
  const std::lock_guard lock(table().mutex);
  Known& known = table().at(number);
  if (known.engine == nullptr) {
    const ir::NonFinite sought = sought_non_finite();
    World* const world = World::current();
    // The debugger must see the program's own kernels, so each rank then runs them whole.
    const bool is_split = world != nullptr && !backend::check::debug::is_requested() &&
                          std::ranges::none_of(table().devices, &Known::engine);
    known.engine = or_refuse([&] { return open_engine(known.choice); });
    if (sought != 0) known.engine->nan_finder = new NanFinder(*known.engine, sought);
    if (is_split) distribute(*known.engine, *world);
    bar_in_children(known.engine->mutex);
    quiesce_at_exit();
  }
  watch_thread_end();
  chosen_engine = known.engine;
  return *chosen_engine;
}

std::vector<Engine*> open_engines() {
  if (!has_used_devices()) return {};
  const std::lock_guard lock(table().mutex);
  std::vector<Engine*> engines;
  for (const Known& known : table().devices) {
    if (known.engine != nullptr) engines.push_back(known.engine);
  }
  return engines;
}

}  // namespace freshet::runtime
