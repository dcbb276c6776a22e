#include "tools/explain/example.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "ir/analysis/strides.h"
#include "ir/evaluate.h"
#include "ir/uniformity.h"
#include "tools/generate/error.h"

namespace freshet::tools {
namespace {

constexpr uint32_t kLogOfInstances = 24;

plan::Shape shape_of(std::span<const uint32_t> slowest_first) {
  plan::Shape shape{.rank = static_cast<uint32_t>(slowest_first.size())};
  std::ranges::reverse_copy(slowest_first, shape.extents.begin());
  return shape;
}

// A kernel that takes all of instance(), as random_at does, says nothing by that. Its subscripts
// then tell which axes it has in mind.
uint32_t likely_rank(const ir::Kernel& kernel) {
  constexpr ir::Axes kLastAxis = 1 << (ir::kMaxRank - 1);
  const ir::Uniformity uniformity(kernel);
  ir::Axes looked_along = 1;
  ir::Axes subscripted = 1;
  ir::walk(kernel, [&](const ir::Instr& instr) {
    if (instr.op == ir::Op::Position) looked_along |= 1 << instr.field;
    const std::span<const ir::Value> indices = ir::indices_of(instr);
    for (size_t axis = 0; axis < indices.size(); axis++) {
      const ir::Axes axes = uniformity.axes(indices[axis]);
      subscripted |= (axes & kLastAxis) == 0 ? axes : 1 << axis;
    }
  });
  return std::bit_width((looked_along & kLastAxis) == 0 ? looked_along : subscripted);
}

}  // namespace

plan::Shape example_space(const ir::Kernel& kernel, const Inquiry& inquiry) {
  if (!inquiry.shape.empty()) return shape_of(inquiry.shape);
  const uint32_t rank = likely_rank(kernel);
  return shape_of(std::vector<uint32_t>(rank, 1U << (kLogOfInstances / rank)));
}

Example::Example(const ir::Kernel& lowered, const lang::KernelSignature& signature,
                 const Inquiry& inquiry)
    : routine_(graph::Routine::compiled(lowered)) {
  step_.space = example_space(kernel(), inquiry);
  for (const ir::Param& param : kernel().params) {
    if (param.role == ir::Role::Scalar) continue;
    const auto declared =
        std::ranges::find(signature.params, param.name, &lang::ParamSignature::name);
    add_operand(param, declared != signature.params.end() ? std::span(declared->sizes)
                                                          : std::span<const uint32_t>());
  }
  step_.operands = operands_.data();
  plan_.graph.nodes.push_back({.routine = &routine_, .space = step_.space});
  plan_.graph.fates.assign(1, graph::Fate::Demanded);
  guess_constants();
  set_constants(inquiry);
  find_stencil();
  step_.scalars = plan_.graph.scalars_of(plan_.graph.nodes.front());
}

// Those that make it a stencil, if they are its width.
void Example::guess_constants() {
  for (const graph::ScalarPort& port : routine_.scalars) {
    constants_[kernel().params[port.slot].name] = step_.space.extents[0];
  }
  find_stencil();
  for (const graph::ScalarPort& port : routine_.scalars) {
    if (stencil_.near != 0 && std::ranges::count(plan_.deciding_words, port.first_word) > 0)
      continue;
    constants_.erase(kernel().params[port.slot].name);
  }
}

void Example::set_constants(const Inquiry& inquiry) {
  for (const std::string& setting : inquiry.settings) {
    const size_t equals = std::min(setting.find('='), setting.size());
    const char* number = setting.c_str() + std::min(equals + 1, setting.size());
    char* end = nullptr;
    const double value = std::strtod(number, &end);
    if (end == number || *end != '\0')
      throw Error("--set takes NAME=NUMBER, not '" + setting + "'");
    const auto param =
        std::ranges::find(kernel().params, setting.substr(0, equals), &ir::Param::name);
    if (param != kernel().params.end() && param->role == ir::Role::Scalar)
      constants_[param->name] = value;
  }
}

void Example::find_stencil() {
  plan_.graph.scalars.assign(routine_.scalar_words, 0);
  auto* scalars = reinterpret_cast<std::byte*>(plan_.graph.scalars.data());
  for (const ir::Param& param : kernel().params) {
    if (param.role != ir::Role::Scalar || !constants_.contains(param.name)) continue;
    for (const auto [type, offset] : param.layout.fields) {
      const uint64_t bits = ir::real_bits(type, constants_[param.name]);
      std::memcpy(scalars + param.binding + offset, &bits, ir::size_of(type));
    }
  }
  plan::Draft draft;
  draft.begin(plan_);
  stencil_ = forms_.stencil(draft, {plan_.graph.nodes.front()});
}

void Example::add_operand(const ir::Param& param, std::span<const uint32_t> sizes) {
  plan::Shape shape = step_.space;
  if (param.role == ir::Role::Target) {
    shape = {};
  } else if (!sizes.empty()) {
    shape = shape_of(sizes);
  } else if (param.rank != 0 && param.rank != shape.rank) {
    shape = shape_of(std::vector(param.rank, param.rank < shape.rank
                                                 ? shape.extents[0]
                                                 : 1U << (kLogOfInstances / param.rank)));
  }
  operands_.push_back({{&memory_}, shape, {shape.extents[0], shape.extents[1], shape.extents[2]}});
  graph::Use& use = plan_.graph.uses.emplace_back(graph::Use{.reads = 0});
  if (shape.is_congruent(step_.space)) return;
  use.view = plan_.graph.views.size();
  plan_.graph.views.push_back(graph::View::of_all(shape));
}

std::string Example::description() const {
  const plan::Shape& space = step_.space;
  std::string text =
      fmt::format("<{}>", fmt::join(space.extents.rend() - space.rank, space.extents.rend(), ", "));
  for (std::string_view joint = ", with"; const auto& [name, value] : constants_) {
    text += fmt::format("{} {} = {}", joint, name, value);
    joint = ",";
  }
  return text;
}

}  // namespace freshet::tools
