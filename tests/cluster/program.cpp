// What the tests here run on ranks, in the folder that they have prepared:
//
//   cluster_program copies              loads each NAME.npy, and saves it as NAME.out
//   cluster_program heat FROM TO STEPS  goes on from a checkpoint, and prints the total
//   cluster_program cut-short HOW RANK  that rank's part of a save is too large for it
//   cluster_program count               prints the number of ranks
//
// Each rank notes its errors and its traffic in the file notes.RANK.
#include <freshet/files.h>
#include <freshet/module.h>
#include <freshet/ranks.h>
#include <freshet/stats.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

namespace {

struct Body {
  char kind;
  double mass;
  float3 place;
};

template <class Field>
void freshet_fields(Body& body, Field& field) {
  field("kind", body.kind);
  field("mass", body.mass);
  field("place", body.place);
}

constexpr const char* kKernels = R"(
  kernel void heat(float a[][], out float b<>) {
    int x = instance().x, y = instance().y;
    b = 0.2f * (a[y][x] + a[y][x - 1] + a[y][x + 1] + a[y - 1][x] + a[y + 1][x]);
  }
  reduce void total(float x<>, reduce float sum<>) { sum += x; })";

std::ofstream notes() {
  return std::ofstream("notes." + std::to_string(freshet::rank()), std::ios::app);
}

template <class Work>
void noting_errors(Work work) {
  try {
    work();
  } catch (const freshet::FileError& error) {
    notes() << error.what() << '\n';
  }
}

template <class Element>
void copy(const std::string& name) {
  noting_errors(
      [&] { freshet::save_npy(name + ".out", freshet::load_npy<Element>(name + ".npy")); });
}

void copies() {
  for (const char* name : {"line", "two-rows", "one-row", "columns", "cube", "number", "empty",
                           "swapped", "missing", "truncated"})
    copy<float>(name);
  copy<bool>("flags");
  copy<uchar>("misfit");
  copy<double2>("complex");
  copy<short3>("vectors");
  copy<Body>("bodies");
  const brook::Stream<float> grid = freshet::load_npy<float>("columns.npy");
  freshet::save_npy("domain.out", grid.domain(int2(2, 3), int2(6, 10)));
  freshet::save_npy("row.out", grid.domain(int2(0, 5), int2(7, 6)));
  freshet::save_npy("zeros.out", brook::Stream<int>({5, 3}));
  freshet::save_png("image.png", freshet::load_npy<uchar3>("image.npy"));
  freshet::save_npy("image.out", freshet::load_png<uchar3>("image.png"));
  noting_errors([&] { freshet::save_npy("nowhere/grid.out", grid); });
}

void member() {
  noting_errors(
      [] { freshet::save_npy("member.out", freshet::load_npz<float>("archive.npz", "cube")); });
}

void heat(const std::string& from, const std::string& to, int steps) {
  const freshet::Module module(kKernels);
  const freshet::Kernel step = module.kernel("heat");
  brook::Stream<float> now = freshet::load_npy<float>(from);
  brook::Stream<float> next({now.extent(1), now.extent(0)});
  for (int i = 0; i < steps; i++) {
    step(now, next);
    std::swap(now, next);
  }
  freshet::save_npy(to, now);
  const freshet::Stats stats = freshet::stats();
  notes() << stats.bytes_uploaded << ' ' << stats.bytes_downloaded << ' ' << stats.bytes_exchanged;
  float total = 0;
  module.kernel("total")(now, total);
  if (freshet::rank() == 0) std::fprintf(stderr, "total %a\n", total);
}

// The limit comes into force in the middle of the rank's own rows.
void cut_short(const std::string& how, unsigned victim) {
  const brook::Stream<float> grid = freshet::load_npy<float>("start.npy");
  if (freshet::rank() == victim) {
    const freshet::RowRange rows = freshet::own_rows(grid);
    const rlim_t bytes = (rows.begin + rows.end) / 2 * grid.extent(0) * sizeof(float);
    const rlimit no_core = {0, 0};
    const rlimit small = {bytes, bytes};
    setrlimit(RLIMIT_CORE, &no_core);
    setrlimit(RLIMIT_FSIZE, &small);
    std::signal(SIGXFSZ, how == "dies" ? +[](int) { std::raise(SIGKILL); } : SIG_IGN);
  }
  noting_errors([&] { freshet::save_npy("saved/last.npy", grid); });
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "copies") copies();
  if (words.at(0) == "member") member();
  if (words.at(0) == "count") std::printf("%u\n", freshet::ranks());
  if (words.at(0) == "heat") heat(words.at(1), words.at(2), std::stoi(words.at(3)));
  if (words.at(0) == "cut-short") cut_short(words.at(1), std::stoi(words.at(2)));
}
