// A launch of several dispatches says whether any of them was queued before one failed.
#include "backend/partly_run.h"

#include <gtest/gtest.h>

#include "backend/gpu/dry_driver.h"
#include "gpu/hopper.h"
#include "graph/routine.h"
#include "ir/lower/lower.h"

namespace freshet::test {
namespace {

class RefusingDriver final : public backend::gpu::DryDriver {
 public:
  RefusingDriver(const backend::gpu::schedule::Limits& limits, int accepted)
      : DryDriver("refusing", backend::gpu::Language::Cuda, limits), accepted_(accepted) {}

  std::unique_ptr<backend::gpu::Function> load(const backend::gpu::Source& /*source*/,
                                               backend::Effort /*effort*/) override {
    return std::make_unique<Refusal>(accepted_);
  }

 private:
  struct Refusal final : backend::gpu::Function {
    explicit Refusal(int& count) : accepted(count) {}

    uint32_t max_group_size() const override { return kHopper.max_group_size; }
    uint32_t resident_groups(uint32_t /*group_size*/) const override { return 1; }
    void launch(const backend::gpu::Dispatch& /*dispatch*/) override {
      if (accepted-- == 0) throw backend::OutOfMemory("refused");
    }

    int& accepted;
  };

  int accepted_;
};

// Of a kernel with one input and one result, when only so many dispatches are accepted.
std::string outcome_of(const char* source, const backend::gpu::schedule::Limits& limits,
                       int accepted) {
  const auto device = backend::gpu::make_device(std::make_unique<RefusingDriver>(limits, accepted));
  const auto kernel = graph::Routine::compiled(ir::lower_source(source)).code();
  const plan::Shape line{{1 << 20, 1, 1, 1}};
  backend::Buffer memory;
  const plan::Operand operands[] = {
      {{&memory}, line, {1 << 20, 1, 1}},
      {{&memory, 4 << 20}, kernel->reduction ? plan::Shape{} : line, {1 << 20, 1, 1}}};
  const plan::Step step{0, line, operands};
  const plan::Launch launch{plan::LaunchKind::Map, {kernel}};
  const auto program =
      device->build(launch, device->choose(launch, {&step, 1}), backend::Effort::Compile);
  try {
    program->run({&step, 1}, backend::Order::After);
    return "run";
  } catch (const backend::PartlyRun&) {
    return "partly run";
  } catch (const backend::OutOfMemory&) {
    return "not run";
  }
}

TEST(Dispatches, OfAReductionThatASecondKernelCloses) {
  constexpr const char* kSum = "reduce void f(int a<>, reduce int sum<>) { sum += a; }";
  backend::gpu::schedule::Limits limits = kHopper;
  limits.has_device_fence = false;
  EXPECT_EQ(outcome_of(kSum, limits, 0), "not run");
  EXPECT_EQ(outcome_of(kSum, limits, 1), "partly run");
  EXPECT_EQ(outcome_of(kSum, limits, 2), "run");
}

TEST(Dispatches, OfAMapThatOneGridCannotHold) {
  constexpr const char* kTwice = "kernel void f(int a<>, out int b<>) { b = 2 * a; }";
  backend::gpu::schedule::Limits limits = kHopper;
  limits.max_groups[0] = 600;
  EXPECT_EQ(outcome_of(kTwice, limits, 0), "not run");
  EXPECT_EQ(outcome_of(kTwice, limits, 1), "partly run");
  EXPECT_EQ(outcome_of(kTwice, limits, 2), "run");
}

}  // namespace
}  // namespace freshet::test
