// A struct that kernels and host code both take from an ordinary header.
#pragma once

#include <brook/VectorDataType.h>

typedef struct Particle {
  float3 position;
  uchar kind;
  double mass;
} Particle;
