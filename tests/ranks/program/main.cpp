// What the tests run on ranks: ranks_program PART [DETAIL...]
#include <brook/Device.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <freshet/collectives.h>
#include <freshet/ranks.h>
#include <freshet/scalar.h>
#include <freshet/stats.h>
#include <freshet/tape.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <map>
#include <sstream>
#include <vector>

#include "../../standin/libraries/script.h"
#include "kit.h"

namespace freshet::test {
namespace {

void say_what_is_loaded() {
  call("set", 1.0F, noise(Shape{16, 8}));
  brook::finish();
  std::ostringstream maps;
  maps << std::ifstream("/proc/self/maps").rdbuf();
  fmt::print("rank {} of {}, {} MPI\n", rank(), ranks(),
             maps.str().find("libmpi") != std::string::npos ? "with" : "without");
}

void read_far() {
  const Floats b(Shape{16, 16});
  call("transpose", noise(b.shape()), b);
  b.finish();
}

void go_the_general_way() {
  const Floats a = noise(Shape{64});
  const Floats b(a.shape());
  {
    Scalar<float> loss;
    Tape tape;
    call("hop", a, b);
    call("sum", b, loss);
    tape.gradient(loss, a).finish();
  }
  call("put", noise(a.shape()), 1, Floats(a.shape()));
  sort(noise(a.shape()));
  brook::finish();
}

// Even and odd ranks run apart. The program has no MPI of its own to link, so it borrows one.
template <class Communicator>
void hand_over(void* mpi, Communicator world) {
  const auto function = [&]<class... Parameters>(const char* name, Parameters... arguments) {
    reinterpret_cast<int (*)(Parameters...)>(dlsym(mpi, name))(arguments...);
  };
  int number = 0;
  Communicator half{};
  function("MPI_Init", nullptr, nullptr);
  function("MPI_Comm_rank", world, &number);
  function("MPI_Comm_split", world, number % 2, number, &half);
  use_communicator(half);
  const Floats a(Shape{16, 8});
  float total = 0;
  call("set", 1.0F, a);
  call("sum", a, total);
  fmt::print("{}: rank {} of {}, {}\n", number, rank(), ranks(), total);
  function("MPI_Finalize");
}

void hand_over(const std::string& family) {
  constexpr int kWorldOfMpich = 0x44000000;
  // By its path, since a sanitizer's dlopen does not search the program's folders.
  const std::string plugin =
      fmt::format("{}/lib/libfreshet_{}.so", std::getenv("FRESHET_BUILD"), family);
  void* const mpi = dlopen(plugin.c_str(), RTLD_NOW);
  family == "mpich" ? hand_over(mpi, kWorldOfMpich)
                    : hand_over(mpi, dlsym(mpi, "ompi_mpi_comm_world"));
}

// The stand-in for CUDA's driver has two GPUs here. It copies, but its kernels do nothing.
void shift_on_stand_in(const std::string& library) {
  standin::plot.architectures = {90, 90};
  dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL);
  constexpr int kSide = 300;
  const Floats a = noise(Shape{kSide, kSide});
  std::vector<float> before(a.size());
  std::vector<float> after(a.size());
  a.write(before);
  a.domain(int2(0, 0), int2(kSide, kSide - 2)).assign(a.domain(int2(0, 2), int2(kSide, kSide)));
  a.write(after);
  const bool is_shifted = std::equal(before.begin() + 2 * kSide, before.end(), after.begin());
  fmt::print("{} on {}: {}\n", rank(),
             brook::detail::device_info(brook::detail::current_device()).name,
             is_shifted && standin::plot.misuses.empty());
}

void print_figures() {
  constexpr int kSide = 4096;
  Floats a(Shape{kSide, kSide});
  Floats b(a.shape());
  read_own(a, std::vector<float>(own_rows(a).count() * kSide, 1));
  for (const bool is_whole : {true, false}) {
    const Stats before = stats();
    for (int step = 0; step < 48; step++) {
      is_whole ? call("heat", a, b)
               : call("inner", a, b.domain(int2(1, 1), int2(kSide - 1, kSide - 1)));
      a.swap(b);
    }
    a.finish();
    const Stats now = stats();
    fmt::print("{} {:d} {} {} {} {}\n", rank(), is_whole, now.exchanges - before.exchanges,
               now.bytes_exchanged - before.bytes_exchanged, now.calls_swept - before.calls_swept,
               now.peak_device_bytes);
    std::fflush(stdout);
    call("set", 0.0F, b);
  }
}

}  // namespace
}  // namespace freshet::test

int main(int argc, char** argv) {
  using namespace freshet::test;
  const std::string detail = argc > 2 ? argv[2] : "";
  const std::map<std::string, std::function<void()>> parts = {
      {"accesses", run_accesses},
      {"sweeps", run_sweeps},
      {"sums", run_sums},
      {"others", run_others},
      {"libraries", say_what_is_loaded},
      {"stray", [&] { go_astray(detail); }},
      {"early", [&] { leave_early(detail, std::stoi(argv[3])); }},
      {"number", [&] { read_another_number(std::stoul(detail)); }},
      {"structs", [&] { read_structs(detail == "differ"); }},
      {"far", read_far},
      {"general", go_the_general_way},
      {"stand-in", [&] { shift_on_stand_in(detail); }},
      {"communicator", [&] { hand_over(detail); }},
      {"figures", print_figures}};
  parts.at(argc > 1 ? argv[1] : "")();
}
