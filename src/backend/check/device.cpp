#include "backend/host/device.h"

#include "backend/check/debug/device.h"
#include "backend/check/interpreter.h"
#include "backend/survey.h"

namespace freshet::backend {
namespace check {
namespace {

// Instructions that the interpreter gets through in about 100 microseconds.
constexpr uint64_t kBriefCost = 10000;

class CheckProgram final : public host::HostProgram {
 public:
  CheckProgram(host::Queue& queue, const plan::Launch& launch)
      : HostProgram(queue, launch),
        interpreter_(launch.kernels.front()),
        cost_(host::instance_cost(*launch.kernels.front(), [](const ir::Instr&) { return 1; })) {}

 private:
  bool is_brief(plan::Steps steps) const override {
    return steps.front().space.count() <= kBriefCost / cost_;
  }

  void execute(plan::Steps steps) override { interpreter_.run(steps.front()); }

  Interpreter interpreter_;
  uint64_t cost_;
};

class CheckDevice final : public host::HostDevice {
 public:
  Traits traits() const override { return {.is_interpreter = true}; }

  plan::Variant choose(const plan::Launch& /*launch*/, plan::Steps /*steps*/) const override {
    return {};
  }

  std::unique_ptr<Program> build(const plan::Launch& launch, const plan::Variant& /*variant*/,
                                 Effort /*effort*/) override {
    if (launch.kind != plan::LaunchKind::Map && launch.kind != plan::LaunchKind::Group) {
      throw std::logic_error("the interpreter runs calls singly");
    }
    return std::make_unique<CheckProgram>(queue(), launch);
  }
};

std::unique_ptr<Device> open_device() {
  return debug::is_requested() ? debug::open_device() : std::make_unique<CheckDevice>();
}

}  // namespace
}  // namespace check

Survey survey_check() {
  return {.devices = {{.name = "Freshet interpreter",
                       .details = "one instance at a time, for checking results",
                       .open = check::open_device}}};
}

}  // namespace freshet::backend
