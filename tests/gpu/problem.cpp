#include "gpu/problem.h"

#include <algorithm>

#include "ir/evaluate.h"
#include "ir/lower/lower.h"
#include "ir/simplify.h"

namespace freshet::test {
namespace {

constexpr size_t kAlignment = 64;
constexpr uint8_t kUntouched = 0xa5;

// Small numbers of either sign, with fractions that make the order of a float sum matter.
uint64_t sample(ir::Type type, uint64_t key) {
  const uint64_t noise = (key + 1) * 0x9e3779b97f4a7c15U;
  const int64_t number = static_cast<int64_t>((noise ^ noise >> 29) % 201) - 100;
  return is_float(type) ? ir::real_bits(type, static_cast<double>(number) / 7)
                        : ir::integer_bits(type, number);
}

}  // namespace

KernelPointer compile(std::string_view source) {
  return std::make_shared<const ir::Kernel>(ir::simplify(ir::lower_source(source)));
}

plan::Shape shape(std::initializer_list<uint32_t> extents) {
  plan::Shape result{.rank = static_cast<uint32_t>(extents.size())};
  std::ranges::copy(extents, result.extents.begin());
  return result;
}

plan::Operand Problem::place(const ir::Param& param, const Box& box) {
  const size_t size = param.layout.size;
  const size_t start = (arena_.size() / kAlignment + 1) * kAlignment + box.skew * size;
  plan::Operand operand{{nullptr, start}, box.shape};
  for (uint32_t axis = 0; axis + 1 < ir::kMaxRank; axis++) {
    operand.enclosing[axis] =
        box.shape.extents[axis] + (axis + 1 < box.shape.rank ? box.margin : 0);
  }
  arena_.resize(start + operand.stride(3) * box.shape.extents[3] * size + kAlignment, kUntouched);
  for (uint64_t i = 0; i < box.shape.count(); i++) {
    uint64_t element = 0;
    uint64_t rest = i;
    for (uint32_t axis = 0; axis < ir::kMaxRank; rest /= box.shape.extents[axis++]) {
      element += rest % box.shape.extents[axis] * operand.stride(axis);
    }
    uint8_t* to = &arena_[start + element * size];
    std::fill_n(to, size, 0);
    for (const ir::Field field : param.layout.fields) {
      const uint64_t bits = sample(field.type, (i * size + field.offset) * 64 + param.binding);
      std::memcpy(to + field.offset, &bits, size_of(field.type));
    }
  }
  return operand;
}

Problem& Problem::add(const KernelPointer& kernel, const plan::Shape& space, std::vector<Box> boxes,
                      const std::vector<int32_t>& scalars) {
  const uint32_t number = std::ranges::find(kernels_, kernel) - kernels_.begin();
  if (number == kernels_.size()) kernels_.push_back(kernel);
  if (boxes.empty()) boxes.push_back({space});
  Stored step{number, space, {}, {scalars.begin(), scalars.end()}};
  for (const ir::Param& param : kernel->params) {
    if (param.role == ir::Role::Scalar) continue;
    step.operands.push_back(place(param, boxes[std::min<size_t>(param.binding, boxes.size() - 1)]));
  }
  steps_.push_back(std::move(step));
  return *this;
}

std::vector<plan::Step> Problem::steps(plan::Address base) const {
  bound_.clear();
  std::vector<plan::Step> steps;
  for (const Stored& step : steps_) {
    for (plan::Operand& operand : bound_.emplace_back(step.operands))
      operand.first = base + operand.first.offset;
    steps.push_back({step.kernel, step.space, bound_.back().data(),
                     reinterpret_cast<const std::byte*>(step.scalars.data())});
  }
  return steps;
}

Bytes Problem::run(backend::Device& device, plan::LaunchKind kind) const {
  const auto memory = device.allocate(arena_.size(), backend::Place::Device);
  device.upload({memory.get()}, arena_.data(), arena_.size(), 0);
  struct Built {
    plan::Launch launch;
    plan::Variant variant;
    std::unique_ptr<backend::Program> program;
  };
  std::vector<Built> programs;
  const auto start = [&](const plan::Launch& launch, plan::Steps steps) {
    const plan::Variant variant = device.choose(launch, steps);
    auto built = std::ranges::find_if(programs, [&](const Built& each) {
      return each.launch.kernels == launch.kernels && each.variant == variant;
    });
    if (built == programs.end()) {
      built = programs.insert(
          built, {launch, variant, device.build(launch, variant, backend::Effort::Compile)});
    }
    built->program->run(steps, backend::Order::After);
  };

  std::vector<plan::Step> all = steps({memory.get()});
  if (kind == plan::LaunchKind::Batch) {
    start({kind, kernels_}, all);
  } else {
    for (plan::Step& step : all) {
      const plan::Launch launch{kind, {kernels_[step.kernel]}};
      step.kernel = 0;
      start(launch, {&step, 1});
    }
  }
  Bytes result(arena_.size());
  const backend::Ticket done = device.submit();
  device.download(result.data(), {memory.get()}, result.size(), done);
  device.wait(done);
  return result;
}

Bytes Problem::operand(const Bytes& arena, size_t step, uint32_t operand, size_t bytes) const {
  const uint8_t* first = &arena[steps_[step].operands[operand].first.offset];
  return {first, first + bytes};
}

}  // namespace freshet::test
