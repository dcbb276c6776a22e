// The particles' streams, and a step of velocity Verlet.
#pragma once

#include <freshet/collectives.h>

#include "box.h"
#include "particles.h"

class Fluid {
 public:
  Fluid(const Stream<float4>& first_positions, const Stream<float3>& first_velocities, Box walls)
      : box(walls), positions(first_positions.shape()) {
    sort_into_cells(first_positions, first_velocities);
    interact(positions, positions, starts, box, forces_);
    velocities.assign(sorted_velocities_);
  }

  void step(float time) {
    const Stream<float3> midway(positions.shape());
    const Stream<float4> moved(positions.shape());
    kick(velocities, forces_, time / 2, midway);
    drift(positions, midway, time, box, moved);
    sort_into_cells(moved, midway);
    interact(positions, positions, starts, box, forces_);
    kick(sorted_velocities_, forces_, time / 2, velocities);
  }

  Box box;
  Stream<float4> positions;
  Stream<float3> velocities{positions.shape()};
  Stream<uint> starts{box.cells * box.cells * box.cells + 1};  // of each cell, and then the end

 private:
  void sort_into_cells(const Stream<float4>& unsorted, const Stream<float3>& their_velocities) {
    const Stream<uint> counts(starts.shape());
    const Stream<uint> tickets(positions.shape());
    take_ticket(unsorted, box, tickets, counts);
    freshet::exclusive_sum(counts, starts);
    take_place(unsorted, their_velocities, tickets, starts, box, positions, sorted_velocities_);
  }

  Stream<float3> sorted_velocities_{positions.shape()};
  Stream<float3> forces_{positions.shape()};
};
