// Programs in which rank 1 does not do as the others.
#include <fmt/core.h>
#include <freshet/collectives.h>
#include <freshet/ranks.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <vector>

#include "kit.h"

namespace freshet::test {
namespace {

struct Body {
  char kind;
  double mass;
};

// Without asking Freshet, which would join the others.
bool is_launched_as_rank_one() {
  const char* number = std::getenv("OMPI_COMM_WORLD_RANK");
  if (number == nullptr) number = std::getenv("PMI_RANK");
  return number != nullptr && number == std::string_view("1");
}

}  // namespace

void leave_early(std::string_view how, int status) {
  if (how == "all") std::exit(status);
  if (is_launched_as_rank_one()) how == "exit" ? std::exit(status) : _exit(status);
  go_astray("never");
}

// After five calls.
void go_astray(std::string_view how) {
  if (how == "memory" && rank() == 1) setenv("FRESHET_MEMORY_MB", "1", 1);
  const Floats a = how == "memory" ? Floats(Shape{1024, 1024}) : noise(Shape{16, 8});
  std::vector<float> elements(a.size());
  for (int step = 0; step < 9; step++) {
    const std::string_view now = step == 5 && rank() == 1 ? how : "";
    if (now == "data") elements[7] = 1;
    if (step == 5 && how == "data") a.read(elements);
    if (now == "call") call("ring", a, 16, 1, a);
    if (now == "write") a.write(elements);
    if (now == "size") read_own(a, std::vector<float>(1));
    if (now == "return") return;
    if (now == "exit") std::exit(3);
    if (now == "_exit") _exit(0);
    if (now == "kill") std::raise(SIGKILL);
    if (step == 5 && how == "size" && rank() != 1) read_own(a, elements.data());
    if (step == 5 && how == "scalar") call("set", static_cast<float>(rank()), a);
    if (step == 5 && how == "initial") exclusive_sum(a, a, static_cast<float>(rank()));
    if (step == 5 && how == "order") sort(a, rank() == 1 ? kDescending : kAscending);
    if (step == 5 && how == "operator") {
      const Module own(fmt::format("reduce void own(float x<>, reduce float r<>) {{ r {}= x; }}",
                                   rank() == 1 ? '*' : '+'));
      inclusive_scan(own.kernel("own"), a, a);
    }
    if (step == 5 && how == "code")
      Module(fmt::format("kernel void own(out float b<>) {{ b = {}; }}", rank())).kernel("own")(a);
    if (how != "memory" || step == 0) call("heat", a, a);
  }
  a.write(elements);
  fmt::print("the end\n");
}

// No kernel ever sees it.
void read_another_number(size_t place) {
  const Floats a(Shape{601, 503});
  std::vector<float> elements(a.size());
  elements.at(place) = static_cast<float>(rank());
  a.read(elements);
  a.write(elements);
  fmt::print("the end\n");
}

// Their padding always differs. They come to a kernel by way of copies and a sort, and after a
// wait.
void read_structs(bool has_another_field) {
  constexpr int kCount = 5001;
  std::vector<Body> bodies(kCount);
  std::memset(bodies.data(), static_cast<int>(rank()), kCount * sizeof(Body));
  for (Body& body : bodies) {
    body.kind = 1;
    body.mass = 2;
  }
  if (has_another_field && rank() == 1) bodies[3000].kind = 3;
  const brook::Stream<Body> more(Shape{kCount + 1});
  const brook::Stream<Body> copy(more.shape());
  more.domain(1, kCount + 1).read(bodies);
  copy.assign(more);
  sort_by_key(brook::Stream<double>(copy.shape()), copy);
  brook::finish();
  const Floats weights(copy.shape());
  float total = 0;
  call("weigh", copy, weights);
  call("sum", weights, total);
  fmt::print("the end, with {}\n", total);
}

}  // namespace freshet::test
