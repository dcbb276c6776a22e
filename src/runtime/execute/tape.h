// Launches as the executor bound them, for running again while their values stay where they are.
#pragma once

#include <span>
#include <vector>

#include "backend/device.h"
#include "graph/graph.h"

namespace freshet::runtime {

struct Tape {
  struct Launch {
    backend::Program* program;
    backend::Order order;
    std::vector<plan::Step> steps;
    std::vector<plan::Operand> operands;
  };

  // The steps' operands are all among these. Their scalars are in `graph`, and will be in
  // `scalars`.
  void add(backend::Program& program, backend::Order order, plan::Steps steps,
           std::span<const plan::Operand> operands, const graph::Graph& graph) {
    Launch& launch = launches.emplace_back(
        Launch{&program, order, {steps.begin(), steps.end()}, {operands.begin(), operands.end()}});
    const auto* words = reinterpret_cast<const std::byte*>(graph.scalars.data());
    for (plan::Step& step : launch.steps) {
      step.operands = launch.operands.data() + (step.operands - operands.data());
      step.scalars = reinterpret_cast<const std::byte*>(scalars.data()) + (step.scalars - words);
    }
    calls += steps.size();
  }

  std::vector<uint64_t> scalars;
  std::vector<Launch> launches;
  size_t calls = 0;
};

}  // namespace freshet::runtime
