// The workloads' kernels as one thread runs them: over a run of elements, or over one row.
// kernels.ispc and plain.cpp each define all of them.
#pragma once

#include <cstdint>

extern "C" {
void triad(const float* a, const float* b, float s, float* c, int n);
float total(const float* a, int n);
void grow(const float* x, const float* y, float* o, int n);
void damp(const float* x, const float* y, float* o, int n);
void give_flow(const uint16_t* text, uint16_t letter, int* flow, int n);
void call_price(const float* spot, const float* strike, const float* years, float* price, int n);

void diffuse(const float* a, float* b, int n, int y);
void potts_step(const uint32_t* spins, const uint32_t* seeds, int n, int sweep, uint32_t* new_spins,
                uint32_t* new_seeds, int y);
void matmul(const float* a, const float* b, int n, float* c, int y);
void mandelbrot(float pitch, int* count, int n, int y);
}
