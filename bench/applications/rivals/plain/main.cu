// The twelve applications as the CUDA that one would write first: a kernel for each step, 256
// threads a block, CUB or a shared-memory tree for reductions, and cudaMemcpy for scalars.
// They are one unit, so that CUB is compiled once.
//   nvcc -O3 -std=c++17 -arch=sm_90 main.cu -o plain && ./plain [test|cpu|gpu] [NAME...]
#include <string>

#include "attention.cuh"
#include "cg.cuh"
#include "fdtd.cuh"
#include "harris.cuh"
#include "jacobi.cuh"
#include "kmeans.cuh"
#include "lbm.cuh"
#include "multigrid.cuh"
#include "nbody.cuh"
#include "softmax.cuh"
#include "spmv.cuh"
#include "srad.cuh"

int main(int argc, char** argv) {
  struct App {
    const char* name;
    void (*run)();
  };
  const std::vector<App> apps = {
      {"cg", cg},         {"multigrid", multigrid}, {"jacobi", jacobi},
      {"lbm", lbm},       {"fdtd", fdtd},           {"srad", srad},
      {"kmeans", kmeans}, {"softmax", softmax},     {"attention", attention},
      {"harris", harris}, {"spmv", spmv},           {"nbody", nbody}};
  std::vector<App> chosen;
  for (int i = 1; i < argc; i++) {
    const std::string word = argv[i];
    const auto app =
        std::find_if(apps.begin(), apps.end(), [&](const App& a) { return word == a.name; });
    if (app != apps.end()) {
      chosen.push_back(*app);
    } else if (word == "test" || word == "cpu" || word == "gpu") {
      scale_index = word == "test" ? 0 : word == "cpu" ? 1 : 2;
    } else {
      fprintf(stderr, "usage: plain [test|cpu|gpu] [NAME...]\n");
      return 2;
    }
  }
  for (const App& app : chosen.empty() ? apps : chosen) app.run();
}
