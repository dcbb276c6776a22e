#include "rows.h"

namespace bench {
namespace {

Row against_cuda(const char* name, double required_speedup, double traffic_gib = 0) {
  return {name,  {"workloads", name}, "plain CUDA", {"baselines", name},
          false, required_speedup,    traffic_gib};
}

Row against_cub(const char* name, double required_speedup, double traffic_gib) {
  return {name,  {"collectives", name}, "CUB",      {"baselines", name},
          false, required_speedup,      traffic_gib};
}

Row opencl_against_ours(const std::string& workload) {
  constexpr double kWithinATenth = 1 / 1.1;
  return {"opencl-" + workload,
          {"workloads", workload, "FRESHET_BACKEND=opencl"},
          "our cuda",
          {"workloads", workload},
          true,
          kWithinATenth};
}

Row against_unplanned(const char* name) {
  return {name, {"programs", name}, "unplanned", {"programs", name, kUnplanned}};
}

Row stencil_against_unplanned(const char* name, double required_speedup) {
  return {name,  {"stencils", name}, "unplanned", {"stencils", name, kUnplanned},
          false, required_speedup};
}

Row against_variant(const char* name, const char* variant) {
  return {name, {"programs", name}, variant, {"programs", variant}};
}

// It may take so many times as long as its family's plain wording.
Row reworded(const std::string& family, const char* wording, double most, double work = 1) {
  const std::string name = family + "/" + wording;
  return {.name = name,
          .ours = {"rewordings", name},
          .rival_name = "plain",
          .rival = {"rewordings", family + "/plain"},
          .required_speedup = 1 / most,
          .required_on_cpu = 0.5,
          .work = work};
}

// `traffic` is what it must move, as a share of the plain copy's.
Row like_a_copy(const std::string& wording, double traffic) {
  return {.name = "copy/" + wording,
          .ours = {"copies", "copy/" + wording},
          .rival_name = "plain",
          .rival = {"copies", "copy/plain"},
          .required_speedup = 1 / 1.5,
          .required_on_cpu = 0.25,
          .work = traffic};
}

}  // namespace

std::vector<Row> all_rows() {
  std::vector<Row> rows = {
      against_cuda("triad", 1.07, 3),
      against_cuda("sum", 0.95, 1),
      // Half a GiB of text, and the 27% of the scores' 32-byte sectors that hold a match, twice.
      against_cuda("flow", 2.0, 1.04),
      against_cuda("options", 1.0, 1),
      against_cuda("mandelbrot", 0.95),
      against_cuda("chain", 12.8, 2),
      against_cuda("small", 20),
      against_cuda("small-io", 15),
      against_cuda("match", 1.6),
      against_cuda("upload", 4),
      against_cuda("download", 1.8),
      against_cuda("heat", 5),
      against_cuda("heat-small", 4),
      against_cuda("potts", 1.3),
      against_cuda("matmul", 2.5),
      {"particles", {"particles", "particles"}, "plain CUDA", {"baselines", "particles"}, false, 1},
      against_cub("scan", 0.8, 2),
      against_cub("scan-float", 0.8, 2),
      against_cub("histogram", 0.8, 0.25),
      against_cub("hist-float", 0.8, 1),
      against_cub("compact", 0.8, 1.75),
      // A read to count the digits, and then a read and a write for each byte of the key.
      against_cub("sort", 0.5, 2.25),
      against_cub("sort-small", 0.5, 2.25),
      against_cub("sort-pairs", 0.5, 4.25),
      against_cub("sort-64", 0.5, 8.5),
      opencl_against_ours("triad"),
      opencl_against_ours("sum"),
      opencl_against_ours("options"),
      against_unplanned("polynomial"),
      against_variant("pipeline", "lockstep"),
      stencil_against_unplanned("nine-point", 2),
      stencil_against_unplanned("life", 2),
      stencil_against_unplanned("wave", 2),
      stencil_against_unplanned("edges", 1),
      stencil_against_unplanned("cube", 1),
      stencil_against_unplanned("n-body", 1),
  };
  for (const char* wording : {"if-border", "float-index", "radius-argument", "interior-domain",
                              "shifted-views", "hot-edge-call", "point-source", "sum-every-8",
                              "copy-back", "assign-back", "odd-size", "flat-index"}) {
    rows.push_back(reworded("heat", wording, 1.8));
  }
  rows.push_back(reworded("heat", "double", 1.8, 2));
  for (const char* wording :
       {"b-transposed", "a-transposed", "into-output", "odd-size", "float-index", "flat-index"}) {
    rows.push_back(reworded("matmul", wording, 1.3));
  }
  rows.push_back(like_a_copy("transposed", 1));
  rows.push_back(like_a_copy("halve", 0.625));
  for (const char* wording :
       {"row-reduce", "column-reduce", "row-loop", "column-loop", "matvec", "atomic-bins"}) {
    rows.push_back(like_a_copy(wording, 0.5));
  }
  return rows;
}

}  // namespace bench
