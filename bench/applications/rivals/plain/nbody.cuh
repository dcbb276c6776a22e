// All-pairs gravity.
#pragma once

#include "harness.cuh"

__global__ void nbody_gravity(const float4* bodies, int n, float softening, float3* acceleration) {
  const int i = thread_x();
  if (i >= n) return;
  const float4 me = bodies[i];
  float3 a = {0, 0, 0};
  for (int j = 0; j < n; j++) {
    const float4 other = bodies[j];
    const float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
    const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening);
    const float pull = other.w * inverse * inverse * inverse;
    a.x += dx * pull;
    a.y += dy * pull;
    a.z += dz * pull;
  }
  acceleration[i] = a;
}

__global__ void nbody_kick(const float3* acceleration, float dt, float3* velocity, int n) {
  const int i = thread_x();
  if (i >= n) return;
  velocity[i].x += dt * acceleration[i].x;
  velocity[i].y += dt * acceleration[i].y;
  velocity[i].z += dt * acceleration[i].z;
}

__global__ void nbody_drift(const float3* velocity, float dt, float4* bodies, int n) {
  const int i = thread_x();
  if (i >= n) return;
  bodies[i].x += dt * velocity[i].x;
  bodies[i].y += dt * velocity[i].y;
  bodies[i].z += dt * velocity[i].z;
}

static void nbody() {
  const int n = pick(512, 12288, 65536), steps = 5;
  const float dt = 0.01f;
  Floats start = noise(4 * n, 17, -1, 2);
  for (int i = 0; i < n; i++) start[4 * i + 3] = (start[4 * i + 3] + 2) / (2 * n);
  Buffer<float4> bodies(n);
  Buffer<float3> velocity(n), acceleration(n);
  auto reset = [&] {
    bodies.upload(start.data());
    velocity.zero();
  };
  auto run = [&] {
    for (int step = 0; step < steps; step++) {
      RUN1(nbody_drift, n, velocity.p, dt / 2, bodies.p, n);
      RUN1(nbody_gravity, n, bodies.p, n, 1e-3f, acceleration.p);
      RUN1(nbody_kick, n, acceleration.p, dt, velocity.p, n);
      RUN1(nbody_drift, n, velocity.p, dt / 2, bodies.p, n);
    }
  };
  const double ms = best_ms(reset, run);
  report("nbody", ms, checksum(velocity.download()));
}
