#include "runtime/execute/faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "runtime/process/settings.h"
#include "runtime/profile/wrapped_device.h"

namespace freshet::runtime {
namespace {

enum class Operation : uint8_t { Allocation, Compile, Launch, Copy, Wait };
constexpr std::array<std::string_view, 5> kOperationNames = {"allocation", "compile", "launch",
                                                             "copy", "wait"};

// Which operations fail, counting from 1.
struct Fault {
  Operation operation;
  uint32_t first;
  uint32_t last;
};

Fault parse_fault(std::string_view setting) {
  const size_t colon = std::min(setting.find(':'), setting.size());
  const auto* name = std::ranges::find(kOperationNames, setting.substr(0, colon));
  const std::string_view range = setting.substr(std::min(colon + 1, setting.size()));
  const size_t dash = range.find('-');
  const uint32_t first = positive_number(range.substr(0, dash));
  const uint32_t last = dash == range.npos ? first : positive_number(range.substr(dash + 1));
  if (name == kOperationNames.end() || first == 0 || last < first) {
    refuse_to_run(fmt::format(
        "FRESHET_FAULT is '{}'; use allocation, compile, launch, copy or wait, and then which of "
        "them fail, as in launch:3 or allocation:2-9",
        setting));
  }
  return {static_cast<Operation>(name - kOperationNames.begin()), first, last};
}

class FaultyDevice final : public WrappedDevice {
 public:
  FaultyDevice(std::unique_ptr<backend::Device> device, Fault fault)
      : WrappedDevice(std::move(device)), fault_(fault) {}

  std::unique_ptr<backend::Program> build(const plan::Launch& launch, const plan::Variant& variant,
                                          backend::Effort effort) override {
    attempt(Operation::Compile);
    auto program = inner().build(launch, variant, effort);
    return program ? std::make_unique<FaultyProgram>(*this, std::move(program)) : nullptr;
  }
  std::unique_ptr<backend::Buffer> allocate(uint64_t bytes, backend::Place place) override {
    attempt(Operation::Allocation);
    return inner().allocate(bytes, place);
  }

  void zero(plan::Address to, uint64_t bytes) override {
    attempt(Operation::Copy);
    inner().zero(to, bytes);
  }
  void copy(const backend::Rows& rows) override {
    attempt(Operation::Copy);
    inner().copy(rows);
  }
  void copy_together(std::span<const backend::Piece> pieces) override {
    attempt(Operation::Copy);
    inner().copy_together(pieces);
  }
  void upload(plan::Address to, const void* from, uint64_t bytes, backend::Ticket idle) override {
    attempt(Operation::Copy);
    inner().upload(to, from, bytes, idle);
  }
  void download(void* to, plan::Address from, uint64_t bytes, backend::Ticket ready) override {
    attempt(Operation::Copy);
    inner().download(to, from, bytes, ready);
  }

  bool has_reached(backend::Ticket ticket) override {
    refuse_if_lost();
    return inner().has_reached(ticket);
  }
  // A wait fails when the device has faulted, which is for good.
  void wait(backend::Ticket ticket) override {
    inner().wait(ticket);
    attempt(Operation::Wait);
  }

 private:
  class FaultyProgram final : public backend::Program {
   public:
    FaultyProgram(FaultyDevice& device, std::unique_ptr<Program> program)
        : device_(device), program_(std::move(program)) {}

    void run(plan::Steps steps, backend::Order order) override {
      device_.attempt(Operation::Launch);
      program_->run(steps, order);
    }

   private:
    FaultyDevice& device_;
    std::unique_ptr<Program> program_;
  };

  void refuse_if_lost() const {
    if (is_lost_) throw backend::Error("FRESHET_FAULT made the device fail for good");
  }

  void attempt(Operation operation) {
    refuse_if_lost();
    if (operation != fault_.operation) return;
    const uint64_t number = ++attempts_;
    if (number < fault_.first || number > fault_.last) return;
    const std::string text = fmt::format("FRESHET_FAULT made {} {} fail",
                                         kOperationNames[static_cast<size_t>(operation)], number);
    if (number == fault_.first) fmt::print(stderr, "freshet: note: {}\n", text);
    if (operation == Operation::Allocation) throw backend::OutOfMemory(text);
    if (operation == Operation::Wait) is_lost_ = true;
    throw backend::Error(text);
  }

  Fault fault_;
  std::atomic<uint64_t> attempts_ = 0;
  std::atomic<bool> is_lost_ = false;
};

}  // namespace

std::unique_ptr<backend::Device> with_faults(std::unique_ptr<backend::Device> device) {
  const char* setting = std::getenv("FRESHET_FAULT");
  if (setting == nullptr || *setting == '\0') return device;
  return std::make_unique<FaultyDevice>(std::move(device), parse_fault(setting));
}

}  // namespace freshet::runtime
