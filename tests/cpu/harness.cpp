#include "cpu/harness.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "backend/cpu/device.h"
#include "backend/cpu/plugin.h"
#include "backend/host/memory.h"
#include "backend/survey.h"
#include "ir/evaluate.h"
#include "ir/lower/lower.h"
#include "ir/simplify.h"

namespace freshet::test {
namespace {

class GuardedBuffer final : public backend::Buffer {
 public:
  GuardedBuffer(uint64_t bytes, bool guards_start) {
    const uint64_t page = sysconf(_SC_PAGESIZE);
    const uint64_t usable = (bytes + page - 1) / page * page;
    length_ = usable + 2 * page;
    mapping_ = static_cast<std::byte*>(
        mmap(nullptr, length_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(mapping_ + page, usable, PROT_READ | PROT_WRITE);
    host = mapping_ + page + (guards_start ? 0 : usable - bytes);
  }
  ~GuardedBuffer() override { munmap(mapping_, length_); }

 private:
  std::byte* mapping_;
  uint64_t length_;
};

uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 31)) * 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 29)) * 0xbf58476d1ce4e5b9;
  return x ^ (x >> 32);
}

// Elements from an operand's first to its last.
uint64_t reach(const plan::Operand& operand) {
  const uint64_t width = operand.shape.extents[0];
  return (operand.shape.count() / width - 1) * operand.enclosing[0] + width;
}

void fill(std::byte* place, const ir::Layout& layout, uint64_t element, const Filler& filler) {
  for (uint32_t i = 0; i < layout.fields.size(); i++) {
    const auto [type, offset] = layout.fields[i];
    const uint64_t bits = filler(type, element, i);
    std::memcpy(place + offset, &bits, ir::size_of(type));
  }
}

}  // namespace

plan::Shape shape(std::initializer_list<uint32_t> extents) {
  plan::Shape made{.rank = static_cast<uint32_t>(extents.size())};
  std::ranges::copy(extents, made.extents.begin());
  return made;
}

KernelPtr lowered(std::string_view source) {
  return std::make_shared<ir::Kernel>(ir::lower_source(source));
}

KernelPtr simplified(std::string_view source) {
  return std::make_shared<ir::Kernel>(ir::simplify(ir::lower_source(source)));
}

uint64_t noise(ir::Type type, uint64_t element, uint32_t field) {
  const uint64_t random = mix(element * 64 + field + 1);
  if (ir::is_float(type))
    return ir::real_bits(type, static_cast<double>(random % 20001) / 1000 - 10);
  return ir::integer_bits(type, static_cast<int64_t>(random % 41) - (ir::is_signed(type) ? 20 : 0));
}

Filler every(double value) {
  return [value](ir::Type type, uint64_t, uint32_t) { return ir::real_bits(type, value); };
}

Call::Call(KernelPtr kernel, const Scene& scene)
    : kernel_(std::move(kernel)), space_(scene.space), scalars_(kernel_->scalar_bytes) {
  for (const ir::Param& p : kernel_->params) {
    const uint64_t seed = std::hash<std::string>()(p.name) % 1000003;
    Filler filler = [seed](ir::Type type, uint64_t element, uint32_t field) {
      return noise(type, element + seed, field);
    };
    if (scene.contents.contains(p.name)) filler = scene.contents.at(p.name);
    if (p.role == ir::Role::Scalar) {
      fill(&scalars_[p.binding], p.layout, 0, filler);
      continue;
    }
    plan::Operand& operand = operands_.emplace_back();
    operand.shape = p.role == ir::Role::Target ? plan::Shape{} : scene.space;
    if (scene.shapes.contains(p.name)) operand.shape = scene.shapes.at(p.name);
    const plan::Extents& extents = operand.shape.extents;
    operand.enclosing = {extents[0] + scene.margin, extents[1], extents[2]};
    buffers_.push_back(
        std::make_unique<GuardedBuffer>(reach(operand) * p.layout.size, scene.guards_start));
    operand.first = {buffers_.back().get()};
    for (uint64_t i = 0; i < operand.shape.count(); i++) {
      const uint64_t place = i / extents[0] * operand.enclosing[0] + i % extents[0];
      fill(buffers_.back()->host + place * p.layout.size, p.layout, i, filler);
    }
  }
}

plan::Step Call::step(uint32_t kernel_number) const {
  return {kernel_number, space_, operands_.data(), scalars_.data()};
}

void Call::run(backend::Device& device) const {
  const plan::Launch launch{
      kernel_->group_size != 0 ? plan::LaunchKind::Group : plan::LaunchKind::Map, {kernel_}};
  run(device, *device.build(launch, device.choose(launch, {{step()}}), backend::Effort::Compile));
}

void Call::run(backend::Device& device, backend::Program& program) const {
  program.run({{step()}}, backend::Order::After);
  device.wait(device.submit());
}

const ir::Param& Call::param(const std::string& name) const {
  const auto found = std::ranges::find(kernel_->params, name, &ir::Param::name);
  return kernel_->params.at(found - kernel_->params.begin());
}

void Call::alias(const std::string& output, const std::string& input) {
  operands_[param(output).binding] = operands_[param(input).binding];
}

std::vector<uint64_t> Call::bits(const std::string& name) const {
  const ir::Layout& layout = param(name).layout;
  const plan::Operand& operand = operands_[param(name).binding];
  const std::byte* element = backend::host::pointer_to(operand.first);
  std::vector<uint64_t> all;
  for (uint64_t left = reach(operand); left > 0; left--, element += layout.size) {
    for (const auto [type, offset] : layout.fields) {
      uint64_t field = 0;
      std::memcpy(&field, element + offset, ir::size_of(type));
      const bool is_nan = ir::is_float(type) && std::isnan(ir::as_real(type, field));
      all.push_back(is_nan ? ir::real_bits(type, NAN) : field);
    }
  }
  return all;
}

std::vector<double> Call::values(const std::string& name) const {
  const std::vector<ir::Field>& fields = param(name).layout.fields;
  std::vector<double> all;
  for (const uint64_t field : bits(name)) {
    const ir::Type type = fields[all.size() % fields.size()].type;
    all.push_back(ir::is_float(type) ? ir::as_real(type, field)
                                     : static_cast<double>(ir::as_integer(type, field)));
  }
  return all;
}

testing::AssertionResult Call::agrees_with(const Call& expected) const {
  for (const ir::Param& p : kernel_->params) {
    if (p.role == ir::Role::Scalar) continue;
    const std::vector<uint64_t> got = bits(p.name);
    const std::vector<uint64_t> wanted = expected.bits(p.name);
    if (got == wanted) continue;
    const size_t at = std::ranges::mismatch(got, wanted).in1 - got.begin();
    return testing::AssertionFailure()
           << "element " << at / p.layout.fields.size() << ", field " << at % p.layout.fields.size()
           << " of " << p.name << " is " << values(p.name)[at] << ", not "
           << expected.values(p.name)[at] << ", over " << testing::PrintToString(space_.extents);
  }
  return testing::AssertionSuccess();
}

std::unique_ptr<backend::Program> build(backend::Device& device, const KernelPtr& kernel) {
  return device.build({.kernels = {kernel}}, {}, backend::Effort::Compile);
}

backend::Device& check_device() {
  static backend::Device* const device = backend::survey_check().devices.at(0).open().release();
  return *device;
}

backend::Device& cpu_device() { return *cpu_devices().front(); }

std::unique_ptr<backend::Device> open_cpu(uint32_t threads, uint64_t cache_bytes,
                                          uint64_t own_cache_bytes) {
  setenv("FRESHET_THREADS", std::to_string(threads).c_str(), 1);
  auto device =
      backend::cpu::open_device(backend::cpu::host_target(), own_cache_bytes, cache_bytes);
  unsetenv("FRESHET_THREADS");
  return device;
}

const std::vector<backend::Device*>& cpu_devices() {
  static const auto& devices = *new std::vector([] {
    std::vector<backend::Device*> all = {backend::survey_cpu().devices.at(0).open().release()};
    const uint32_t widest = backend::cpu::host_target().instruction_set().vector_bytes;
    for (const backend::cpu::Target& target : {kAvx2, kSse}) {
      if (target.instruction_set().vector_bytes >= widest) continue;
      all.push_back(backend::cpu::open_device(target, 0, 0).release());
    }
    return all;
  }());
  return devices;
}

void expect_agreement(const KernelPtr& plain, const KernelPtr& optimised,
                      const std::vector<Scene>& scenes) {
  std::vector<std::unique_ptr<backend::Program>> programs;
  for (backend::Device* device : cpu_devices()) programs.push_back(build(*device, optimised));
  for (Scene scene : scenes) {
    const Call expected(plain, scene);
    expected.run(check_device());
    for (size_t i = 0; i < 2 * programs.size(); i++) {
      scene.guards_start = i % 2 != 0;
      const Call call(optimised, scene);
      call.run(*cpu_devices()[i / 2], *programs[i / 2]);
      ASSERT_TRUE(call.agrees_with(expected)) << "on device " << i / 2;
    }
  }
}

void expect_agreement(std::string_view source, const std::vector<Scene>& scenes) {
  SCOPED_TRACE(source);
  expect_agreement(lowered(source), simplified(source), scenes);
}

std::vector<Scene> lines() {
  std::vector<Scene> scenes;
  for (const uint32_t length : {1, 3, 8, 15, 16, 17, 32, 63, 64, 65, 200}) {
    scenes.push_back({shape({length})});
  }
  return scenes;
}

std::vector<Scene> boxes() {
  std::vector<Scene> scenes;
  for (const plan::Shape& space : {shape({1, 1}), shape({1, 40}), shape({5, 37}), shape({64, 3}),
                                   shape({67, 19}), shape({18, 3, 4}), shape({33, 2, 3, 2})}) {
    scenes.push_back({space});
    scenes.push_back({.space = space, .margin = 3});
  }
  return scenes;
}

void CpuTest::SetUp() {
  const backend::Survey survey = backend::survey_cpu();
  if (survey.devices.empty()) GTEST_SKIP() << survey.absence;
}

}  // namespace freshet::test
