// PageRank on a CSR graph.
#pragma once

#include "harness.cuh"

__global__ void rank_share(const float* rank, const float* degree, float* share, int n) {
  const int i = thread_x();
  if (i < n) share[i] = rank[i] / degree[i];
}

__global__ void rank_collect(const int* starts, const int* columns, const float* share, float* sums,
                             int n) {
  const int row = thread_x();
  if (row >= n) return;
  float sum = 0;
  for (int e = starts[row]; e < starts[row + 1]; e++) sum += share[columns[e]];
  sums[row] = sum;
}

__global__ void rank_damp(const float* sums, float damping, float base, float* rank, int n) {
  const int i = thread_x();
  if (i < n) rank[i] = base + damping * sums[i];
}

static void spmv() {
  const int n = pick(4096, 1 << 19, 1 << 22), hub = pick(1000, 25000, 100000),
            iterations = pick(5, 20, 20);
  const float damping = 0.85f;
  std::vector<int> row_starts(n + 1);
  for (int i = 0; i < n; i++) {
    const int length = int(8.2 * 65536 / std::sqrt(mix(i, 15) + 1.0));
    row_starts[i + 1] = row_starts[i] + (i % (n / 8) == n / 16 ? hub : std::min(length, hub));
  }
  const int edges = row_starts[n];
  std::vector<int> sources(edges);
  Floats degrees(n);
  for (int e = 0; e < edges; e++) degrees[sources[e] = mix(e, 16) % n]++;
  for (float& d : degrees) d = std::max(d, 1.0f);
  const Floats start(n, 1.0f / n);
  Buffer<int> starts(n + 1), columns(edges);
  Field degree(n), rank(n), share(n), sums(n);
  starts.upload(row_starts.data());
  columns.upload(sources.data());
  degree.upload(degrees.data());
  auto reset = [&] { rank.upload(start.data()); };
  auto run = [&] {
    for (int it = 0; it < iterations; it++) {
      RUN1(rank_share, n, rank.p, degree.p, share.p, n);
      RUN1(rank_collect, n, starts.p, columns.p, share.p, sums.p, n);
      RUN1(rank_damp, n, sums.p, damping, (1 - damping) / n, rank.p, n);
    }
  };
  const double ms = best_ms(reset, run);
  report("spmv", ms, checksum(rank.download()));
}
