// What is compared with what.
#pragma once

#include <string>
#include <vector>

#include "run.h"

namespace bench {

struct Row {
  std::string name;
  Run ours;
  std::string rival_name;
  Run rival;
  bool needs_opencl_gpu = false;
  // These two hold at the `gpu` scale, and are 0 if they do not apply.
  double required_speedup = 0;  // on an H100
  double traffic_gib = 0;       // the least that must cross the device's memory bus
  double required_on_cpu = 0;   // at the `cpu` scale
  double work = 1;              // that it does for each unit of the rival's
};

std::vector<Row> all_rows();

// Reads and writes one GiB each.
inline const Run kCopy = {"baselines", "copy"};
inline constexpr double kCopyTrafficGib = 2;

inline constexpr const char* kUnplanned = "FRESHET_PLAN=off";

}  // namespace bench
