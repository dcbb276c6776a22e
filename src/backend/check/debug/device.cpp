#include "backend/check/debug/device.h"

#include <fmt/format.h>

#include <atomic>
#include <charconv>
#include <cstdlib>
#include <cstring>

#include "backend/check/debug/inspector.h"
#include "backend/host/device.h"
#include "backend/host/float_environment.h"
#include "backend/host/memory.h"

namespace freshet::backend::check::debug {
namespace {

constexpr uint64_t kDefaultRounds = uint64_t{1} << 25;

std::atomic<bool> was_opened = false;

uint64_t max_rounds() {
  const char* setting = std::getenv("FRESHET_DEBUG_ROUNDS");
  if (setting == nullptr || *setting == '\0') return kDefaultRounds;
  const char* end = setting + std::strlen(setting);
  uint64_t rounds = 0;
  if (std::from_chars(setting, end, rounds).ptr != end || rounds == 0) {
    throw Error(fmt::format("FRESHET_DEBUG_ROUNDS is '{}'; use a positive count", setting));
  }
  return rounds;
}

class DebugProgram final : public Program {
 public:
  DebugProgram(host::Queue& queue, const plan::Launch& launch, const Conditions& conditions)
      : queue_(queue), interpreter_(launch.kernels.front()), conditions_(conditions) {}

  void run(plan::Steps steps, Order /*order*/) override {
    queue_.wait(queue_.end());
    const host::StandardFloats floats;
    Inspector inspector(interpreter_, conditions_);
    interpreter_.run(steps.front(), &inspector);
    inspector.publish();
  }

 private:
  host::Queue& queue_;
  Interpreter interpreter_;
  const Conditions& conditions_;
};

class DebugDevice final : public host::HostDevice {
 public:
  Traits traits() const override { return {.is_interpreter = true}; }

  plan::Variant choose(const plan::Launch& /*launch*/, plan::Steps /*steps*/) const override {
    return {};
  }

  std::unique_ptr<Program> build(const plan::Launch& launch, const plan::Variant& /*variant*/,
                                 Effort /*effort*/) override {
    return std::make_unique<DebugProgram>(queue(), launch, conditions_);
  }

  // A stream that was never written gets its zeros just before the first kernel that reads it.
  void zero(Address to, uint64_t bytes) override {
    HostDevice::zero(to, bytes);
    conditions_.blanks.emplace_back(host::pointer_to(to), bytes);
  }

  Ticket submit() override {
    conditions_.blanks.clear();
    return HostDevice::submit();
  }

 private:
  Conditions conditions_{max_rounds()};
};

}  // namespace

bool is_requested() {
  const char* setting = std::getenv("FRESHET_DEBUG");
  return setting != nullptr && *setting != '\0' && std::strcmp(setting, "0") != 0;
}

std::unique_ptr<Device> open_device() {
  auto device = std::make_unique<DebugDevice>();
  was_opened = true;
  return device;
}

size_t conclude(size_t unasked_failures, size_t asked_failures) {
  return was_opened ? print_summary(unasked_failures, asked_failures) : 0;
}

}  // namespace freshet::backend::check::debug
