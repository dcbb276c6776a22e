// The algorithm of examples/particles in plain CUDA, with CUB's scan. The kicks and the drift are
// merged by hand into their neighbours, so a step is three kernels, a memset and the scan.
#pragma once

#include <cub/device/device_scan.cuh>

#include "../baselines/device.cuh"
#include "problem.h"

namespace bench::plain::particles {

using Problem = Liquid<float4, float3>;

constexpr unsigned kBlock = 128;

struct Box {
  float side;
  int cells;
};

__device__ int3 cell_of(float4 p, Box box) {
  const float scale = box.cells / box.side;
  return {min(static_cast<int>(p.x * scale), box.cells - 1),
          min(static_cast<int>(p.y * scale), box.cells - 1),
          min(static_cast<int>(p.z * scale), box.cells - 1)};
}

__device__ int number_of(int3 cell, Box box) {
  return (cell.z * box.cells + cell.y) * box.cells + cell.x;
}

__device__ float3 plus_times(float3 a, float scale, float3 b) {
  return {a.x + scale * b.x, a.y + scale * b.y, a.z + scale * b.z};
}

__global__ void advance(unsigned n, float time, Box box, const float3* __restrict__ forces,
                        float4* __restrict__ positions, float3* __restrict__ velocities,
                        unsigned* __restrict__ tickets, unsigned* __restrict__ counts) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const auto wrapped = [&](float x) { return x - box.side * floorf(x / box.side); };
  const float3 v = plus_times(velocities[i], time / 2, forces[i]);
  float4 p = positions[i];
  p = {wrapped(p.x + time * v.x), wrapped(p.y + time * v.y), wrapped(p.z + time * v.z), p.w};
  velocities[i] = v;
  positions[i] = p;
  tickets[i] = atomicAdd(&counts[number_of(cell_of(p, box), box)], 1);
}

__global__ void take_place(unsigned n, Box box, const float4* __restrict__ positions,
                           const float3* __restrict__ velocities,
                           const unsigned* __restrict__ tickets,
                           const unsigned* __restrict__ starts, float4* __restrict__ next_positions,
                           float3* __restrict__ next_velocities) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float4 p = positions[i];
  const unsigned place = starts[number_of(cell_of(p, box), box)] + tickets[i];
  next_positions[place] = p;
  next_velocities[place] = velocities[i];
}

__global__ void interact(unsigned n, float time, Box box, const float4* __restrict__ positions,
                         const unsigned* __restrict__ starts, float3* __restrict__ forces,
                         float3* __restrict__ velocities) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float4 p = positions[i];
  const int3 home = cell_of(p, box);
  const auto enter = [&](int& cell, float x) {
    const int laps = (cell >= box.cells) - (cell < 0);
    cell -= laps * box.cells;
    return x - laps * box.side;
  };
  float3 force = {0, 0, 0};
  for (int k = 0; k < 27; k++) {
    int3 cell = {home.x + k % 3 - 1, home.y + k / 3 % 3 - 1, home.z + k / 9 - 1};
    const float3 image = {enter(cell.x, p.x), enter(cell.y, p.y), enter(cell.z, p.z)};
    const int number = number_of(cell, box);
    for (unsigned j = starts[number], end = starts[number + 1]; j < end; j++) {
      const float4 other = positions[j];
      const float3 d = {image.x - other.x, image.y - other.y, image.z - other.z};
      const float square = d.x * d.x + d.y * d.y + d.z * d.z;
      if (square < Problem::kCutoff * Problem::kCutoff && square > 0) {
        const float inverse2 = 1 / square;
        const float inverse6 = inverse2 * inverse2 * inverse2;
        force = plus_times(force, inverse2 * inverse6 * (48 * inverse6 - 24), d);
      }
    }
  }
  forces[i] = force;
  velocities[i] = plus_times(velocities[i], time / 2, force);
}

inline Outcome run(Scale scale) {
  const Problem problem{scale};
  const unsigned n = problem.n;
  const Box box = {problem.side, problem.cells};
  const unsigned cells = box.cells * box.cells * box.cells + 1;
  const Problem::State start = problem.crystal();
  const Array<float4> positions[] = {Array(start.positions), Array<float4>(n)};
  const Array<float3> velocities[] = {Array(start.velocities), Array<float3>(n)};
  const Array<float3> forces{std::vector<float3>(n)};
  const Array<unsigned> tickets(n), counts(cells), starts(cells);
  size_t scratch_bytes = 0;
  const auto scan = [&](char* scratch) {
    check(cub::DeviceScan::ExclusiveSum(scratch, scratch_bytes, +counts, +starts, cells));
  };
  scan(nullptr);
  const Array<char> scratch(scratch_bytes);

  int now = 0;
  const auto step = [&](float time) {
    const unsigned blocks = (n + kBlock - 1) / kBlock;
    check(cudaMemsetAsync(counts, 0, cells * sizeof(unsigned)));
    advance<<<blocks, kBlock>>>(n, time, box, forces, positions[now], velocities[now], tickets,
                                counts);
    scan(scratch);
    take_place<<<blocks, kBlock>>>(n, box, positions[now], velocities[now], tickets, starts,
                                   positions[1 - now], velocities[1 - now]);
    now = 1 - now;
    interact<<<blocks, kBlock>>>(n, time, box, positions[now], starts, forces, velocities[now]);
  };
  step(0);  // finds the first forces
  const Timing timing = measure(scale, [&] {
    for (unsigned i = 0; i < problem.steps; i++) step(Problem::kTimeStep);
    finish();
  });
  const auto state = [&] {
    return Problem::State{positions[now].fetch(), velocities[now].fetch()};
  };
  const Problem::State before = state();
  step(Problem::kTimeStep);
  return {timing, problem.check(before, state())};
}

}  // namespace bench::plain::particles
