// Steps of examples/particles, exactly as the example has them.
#include "../../examples/particles/fluid.h"
#include "../workloads/streams.h"
#include "problem.h"

namespace bench {
namespace {

Outcome run_particles(Scale scale) {
  using Problem = Liquid<float4, float3>;
  const Problem problem{scale};
  const Problem::State start = problem.crystal();
  Fluid fluid(line<float4>(problem.n, start.positions.data()),
              line<float3>(problem.n, start.velocities.data()), {problem.side, problem.cells});
  const Timing timing = measure(scale, [&] {
    for (unsigned i = 0; i < problem.steps; i++) fluid.step(Problem::kTimeStep);
    fluid.velocities.finish();
  });
  const auto state = [&] {
    return Problem::State{fetch(fluid.positions, problem.n), fetch(fluid.velocities, problem.n)};
  };
  const Problem::State before = state();
  fluid.step(Problem::kTimeStep);
  return {timing, problem.check(before, state())};
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_workloads({{"particles", bench::run_particles}}, argc, argv);
}
