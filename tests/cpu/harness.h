// Runs kernels on the host's devices, in memory that faults on any access outside an operand.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "backend/cpu/target.h"
#include "backend/device.h"

namespace freshet::test {

using KernelPtr = std::shared_ptr<const ir::Kernel>;

plan::Shape shape(std::initializer_list<uint32_t> extents);

// As lowering makes it, and as the planner would hand it over.
KernelPtr lowered(std::string_view source);
KernelPtr simplified(std::string_view source);

// The bits of one field of the element with this row-major number.
using Filler = std::function<uint64_t(ir::Type type, uint64_t element, uint32_t field)>;

// Small numbers of both signs.
uint64_t noise(ir::Type type, uint64_t element, uint32_t field);
// The same number everywhere.
Filler every(double value);

struct Scene {
  plan::Shape space;
  // By the parameter's name. The defaults are the space, one element for a target, and noise.
  std::map<std::string, plan::Shape> shapes;
  std::map<std::string, Filler> contents;
  uint32_t margin = 0;  // unused elements after each row, as in a domain
  // Operands end at a page that faults, or else start at one.
  bool guards_start = false;
};

// One step and its memory.
class Call {
 public:
  Call(KernelPtr kernel, const Scene& scene);

  plan::Step step(uint32_t kernel_number = 0) const;
  void run(backend::Device& device) const;
  void run(backend::Device& device, backend::Program& program) const;

  // Makes an output the same memory as an input.
  void alias(const std::string& output, const std::string& input);

  // Every field of every element, margins included. All NaNs are given the same bits.
  std::vector<uint64_t> bits(const std::string& name) const;
  std::vector<double> values(const std::string& name) const;
  testing::AssertionResult agrees_with(const Call& expected) const;

 private:
  const ir::Param& param(const std::string& name) const;

  KernelPtr kernel_;
  plan::Shape space_;
  std::vector<std::unique_ptr<backend::Buffer>> buffers_;
  std::vector<plan::Operand> operands_;
  std::vector<std::byte> scalars_;
};

std::unique_ptr<backend::Program> build(backend::Device& device, const KernelPtr& kernel);

backend::Device& check_device();
backend::Device& cpu_device();
std::unique_ptr<backend::Device> open_cpu(uint32_t threads, uint64_t cache_bytes = 1 << 30,
                                          uint64_t own_cache_bytes = 512 << 10);

// The host's own device, then one for each narrower instruction set that it can run.
const std::vector<backend::Device*>& cpu_devices();

inline const backend::cpu::Target kSse{"x86_64-pc-linux-gnu", "x86-64-v2", "+sse2,+sse4.2"};
inline const backend::cpu::Target kAvx2{"x86_64-pc-linux-gnu", "x86-64-v3", "+avx2,+fma"};
inline const backend::cpu::Target kAvx512{"x86_64-pc-linux-gnu", "x86-64-v4", "+avx512bw"};
inline const backend::cpu::Target kNeon{"aarch64-unknown-linux-gnu", "generic", "+neon"};

// Expects every cpu device to give the interpreter's bits, with guards on either side.
void expect_agreement(const KernelPtr& plain, const KernelPtr& optimised,
                      const std::vector<Scene>& scenes);
void expect_agreement(std::string_view source, const std::vector<Scene>& scenes);

// Lengths around the sizes of gangs, and boxes of each rank with and without margins.
std::vector<Scene> lines();
std::vector<Scene> boxes();

// Skips its tests where the cpu back end is absent.
class CpuTest : public testing::Test {
 protected:
  void SetUp() override;
};

}  // namespace freshet::test
