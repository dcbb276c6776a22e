import numpy as np

import freshet as fr

m = fr.Module("""
struct Particle { char tag; float3 position; double mass; };
kernel void fill(float value, out float b<>) { b = value; }
kernel void axpy(float a, float x<>, float y<>, out float r<>) { r = a * x + y; }
reduce void total(float x<>, reduce float sum<>) { sum += x; }
kernel void heat(float a[][], float k, out float b<>) {
  int2 p = instance().xy;
  b = a[p] + k * (a[p.y][p.x - 1] + a[p.y][p.x + 1] + a[p.y - 1][p.x] + a[p.y + 1][p.x] - 4 * a[p]);
}
kernel void move(Particle p<>, float3 by, out Particle q<>) { q = p; q.position += by; }
kernel void flip(float3 v<>, out float3 w<>) { w = v.zyx; }
kernel void put(int at, out float a[]) { a[at] = 1; }
""")


def ramp(*shape, dtype=np.float32):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)


def heat_in_numpy(a, k, steps):
    for _ in range(steps):
        p = np.pad(a, 1, mode="edge")
        a = a + k * (p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1] - 4 * a)
    return a


def same(got, want):
    np.testing.assert_array_equal(np.asarray(got), want)
    return True


def near(got, want, tolerance=1e-5):
    np.testing.assert_allclose(np.asarray(got), want, rtol=tolerance, atol=tolerance)
    return True
