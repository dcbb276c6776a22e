#include "kit.h"

#include <fmt/core.h>

#include <cmath>
#include <vector>

namespace freshet::test {

const Module& kernels() {
  static const Module kModule(R"(
#include <freshet/std/random.br>
#include <freshet/std/sample.br>
kernel void set(float value, out float b<>) { b = value; }
kernel void mix(float a<>, float b<>, out float c<>) { c = 0.5f * a + 0.25f * b; }
kernel void heat(float a[][], out float b<>) {
  int x = instance().x, y = instance().y;
  b = 0.2f * (a[y][x] + a[y - 1][x] + a[y + 1][x] + a[y][x - 1] + a[y][x + 1]);
}
kernel void inner(float a[][], out float b<>) {
  int x = instance().x + 1, y = instance().y + 1;
  b = 0.25f * (a[y - 1][x] + a[y + 1][x] + a[y][x - 1] + a[y][x + 1]);
}
kernel void walled(float a[][], int n, out float b<>) {
  int x = instance().x, y = instance().y;
  b = 0.3f * (a[y][x] + (y > 0 ? a[y - 1][x] : 7) + (y < n - 1 ? a[y + 1][x] : 9));
}
kernel void ring(float a[][], int n, int far, out float b<>) {
  int x = instance().x, y = instance().y;
  b = 0.6f * a[(y + n - 1) % n][x] + 0.4f * a[(y + far) % n][x];
}
kernel void mirrored(float a[][], out float b<>) {
  b = 0.5f * (sample(a, instance().xy + int2(0, -2), BORDER_MIRROR) + a[instance().y + 3][instance().x]);
}
kernel void torus(float a[], int width, int n, out float b<>) {
  int y = instance().x / width, x = instance().x % width;
  b = 0.5f * (a[(y + 1) % n * width + x] + a[y * width + (x + 1) % width]);
}
kernel void cube(float a[][][], out float b<>) {
  int3 p = instance().xyz;
  b = 0.5f * (a[p.z - 1][p.y][p.x] + a[p.z + 1][p.y + 1][p.x]);
}
kernel void coarsen(float a[][], int n, out float b<>) {
  int x = 2 * instance().x, y = 2 * instance().y;
  b = 0.5f * (a[(y + n - 1) % n][x] + a[y + 1][x + 1]);
}
kernel void transpose(float a[][], out float b<>) { b = a[instance().x][instance().y]; }
kernel void hop(float a[], out float b<>) { b = a[instance().x * 37 % 64]; }
kernel void upend(float a[][], int n, out float b<>) { b = a[n - 1 - instance().y][instance().x]; }
kernel void kick(float a<>, out float b<>) {
  Random random = random_at(3u, 5u);
  b = a + random_uniform(random) + indexof(b).y;
}
// It would never end on a row of zeros.
kernel void climb(float a[][], out float b<>) {
  for (b = abs(a[instance().y + 1][instance().x]); b < 1000; b *= 2) {}
}
kernel void pick(float a<>, int at, out float b<>) {
  float few[4] = {1, 2, 3, 4};
  few[instance().y == 9 ? at : 0] = a;
  b = few[0] + few[3];
}
kernel void put(float a<>, int step, out float b[]) { b[instance().x * step] = a; }
kernel void append(float a<>, out int count[], out float b[]) { b[atomicAdd(count[0], 1)] = a; }
struct Body { char kind; double mass; };
kernel void weigh(Body body<>, out float b<>) { b = (float)(body.kind * body.mass); }
reduce void sum(float a<>, reduce float total<>) { total += a; }
reduce void dot_with(float a<>, float b<>, reduce double total<>) { total += a * b; }
reduce void most(float a<>, reduce float total<>) { total = max(total, a); }
reduce void chain(float2 a<>, reduce float2 f<>) { f = float2(f.x * a.x, f.y * a.x + a.y); }
kernel void link(float a<>, out float2 f<>) { f = float2(1 + a * 1e-6f, a); }
)");
  if (!kModule.ok()) throw std::runtime_error(kModule.log());
  return kModule;
}

Floats noise(const Shape& shape) {
  static uint32_t state = 1;
  const Floats stream(shape);
  std::vector<float> elements(stream.size());
  for (float& element : elements) {
    state = state * 1664525 + 1013904223;
    element = std::ldexp(static_cast<float>(state >> 9) - 4194304.5F,
                         static_cast<int>(state >> 5 & 7) - 25);
  }
  stream.read(elements);
  return stream;
}

void show(const std::string& what, const void* data, size_t bytes) {
  fmt::print("{}: {:016x}\n", what,
             std::hash<std::string_view>()({static_cast<const char*>(data), bytes}));
  std::fflush(stdout);
}

void show(const std::string& what, const brook::stream& stream, size_t element_bytes) {
  std::vector<char> bytes(stream.size() * element_bytes);
  stream.write(static_cast<void*>(bytes.data()));
  show(what, bytes.data(), bytes.size());
}

}  // namespace freshet::test
