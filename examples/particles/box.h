// What the kernels and the host both know.
#pragma once

constexpr float kReach = 2.5F;  // of the force

struct Box {
  float side;
  int cells;  // along a side; at least 3
};
