#include <fmt/core.h>
#include <freshet/collectives.h>
#include <freshet/interop.h>
#include <freshet/scalar.h>
#include <freshet/stats.h>
#include <freshet/tape.h>

#include <vector>

#include "kit.h"

namespace freshet::test {
namespace {

std::string name_of(const char* what, const brook::stream& stream) {
  return fmt::format("{} {} {} {}", what, stream.extent(2), stream.extent(1), stream.extent(0));
}

void run_partial_reductions(const char* kernel) {
  const Floats a = noise(Shape{70, 96});
  for (const Shape& shape : {Shape{70, 1}, Shape{1, 96}, Shape{35, 48}, Shape{1, 3}, Shape{2, 1}}) {
    const Floats results(shape);
    call(kernel, a, results);
    show(name_of(kernel, results), results);
  }
}

void run_scatters() {
  const Floats a = noise(Shape{40});
  const Floats b = noise(Shape{80});
  call("put", a, 2, b);
  call("mix", b, b, b);
  show("put", b);
  call("put", a, 3, b);
  b.finish();
  fmt::print("too far: {}\n", b.error() != brook::BR_NO_ERROR);

  // Whatever the order, nothing is lost.
  call("append", a, brook::Stream<int>(Shape{1}), b);
  sort(b);
  show("append", b);

  // Only one rank has the instances that fail.
  const Floats grid = noise(Shape{12, 4});
  call("pick", grid, 3, grid);
  show("pick", grid);
  call("pick", grid, 4, grid);
  grid.finish();
  fmt::print("outside its array: {}\n", grid.error() != brook::BR_NO_ERROR);
}

void run_sharing() {
  const Floats a = noise(Shape{12, 4});
  call("heat", a, a);
  Loan<float>(a).data()[45] = 8;
  call("heat", a, a);
  std::vector<float> memory(a.size(), 2);
  const Floats wrapped = wrap(memory.data(), a.shape());
  call("mix", a, wrapped, wrapped);
  call("heat", wrapped, a);
  wrapped.finish();
  show("wrapped", memory.data(), memory.size() * sizeof(float));
  show("lent", a);
}

void run_gradient() {
  Floats a = noise(Shape{14, 5});
  Floats b(a.shape());
  const Floats start = a;
  Scalar<float> loss;
  Tape tape;
  for (int step = 0; step < 4; step++) {
    call("heat", a, b);
    call("mix", b, a, a);
  }
  call("sum", a, loss);
  show("gradient", tape.gradient(loss, start));
}

}  // namespace

// Around the sizes at which the devices' trees change, and with parts that cut their subtrees.
void run_sums() {
  for (const Shape& shape : {Shape{3}, Shape{2500}, Shape{16385}, Shape{150001}, Shape{67, 300},
                             Shape{256, 256}, Shape{900, 33}, Shape{3, 35, 130}}) {
    const Floats a = noise(shape);
    float total = 0;
    call("sum", a, total);
    show(name_of("sum", a), &total, sizeof total);
  }
  run_partial_reductions("sum");
}

void run_others() {
  for (const Shape& shape : {Shape{5, 2}, Shape{150, 131}}) {
    const Floats a = noise(shape);
    const int2 end(static_cast<int>(a.extent(0)), static_cast<int>(a.extent(1)) - 1);
    const Floats inside = a.domain(int2(1, 2), end);
    const brook::Stream<double> dots(Shape{3});
    call("dot_with", a, a, dots.domain(0, 1));
    call("dot_with", inside, inside, dots.domain(2, 3));
    show(name_of("dots", a), dots, sizeof(double));
    Scalar<float> greatest;
    call("most", inside, greatest);
    call("set", greatest * 2, inside);
    const brook::Stream<float2> links(shape);
    float2 chained;
    call("link", a, links);
    call("chain", links, chained);
    show(name_of("chain", a), &chained, sizeof chained);
    inclusive_sum(a, a);
    show(name_of("scan", a), a);
  }
  run_partial_reductions("most");
  run_scatters();
  if (std::string_view(backend_name()) != "opencl" && std::string_view(backend_name()) != "cuda")
    run_sharing();
  run_gradient();
}

}  // namespace freshet::test
