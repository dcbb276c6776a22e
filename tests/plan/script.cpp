#include "plan/script.h"

#include <algorithm>
#include <limits>
#include <map>

#include "graph/print.h"
#include "ir/lower/lower.h"
#include "ir/verify.h"
#include "plan/planner.h"

namespace freshet::test {
namespace {

using graph::kNone;

const std::map<std::string, std::string> kKernels = {
    {"twice", "(float a<>, out float b<>) { b = 2 * a; }"},
    {"add", "(float a<>, float b<>, out float c<>) { c = a + b; }"},
    {"over", "(float a<>, float by[], out float b<>) { b = a / by[0]; }"},
    {"set", "(int v, out float b<>) { b = v; }"},
    {"heat", "(float a[][], out float b<>) { XY; b = a[y - 1][x] + a[y + 1][x] + a[y][x - 1]; }"},
    {"inner", "(float a[][], out float b<>) { XY; b = a[y][x + 1] + a[y + 2][x + 2]; }"},
    {"ring",
     "(float a[][], int r, out float b<>) { XY; b = 0; for (int k = -r; k <= r; k++) b += a[y][x + "
     "k]; }"},
    {"roll", "(float a[][], int n, int t, out float b<>) { XY; b = t + a[y][(x + 1) % n]; }"},
    {"fenced",
     "(float a[][], int n, int t, out float b<>) { XY; b = x + 1 < n ? a[y][x + 1] : t; }"},
    {"flat", "(float a[], int n, out float b<>) { XY; b = a[x - n] + a[x + n] + a[x + 1]; }"},
    {"walled",
     "(float a[], int n, out float b<>) { XY; b = x / n > 0 && x % n > 0 ? a[x - n] + a[x - 1] : "
     "0; }"},
    {"product",
     "(float a[], int n, out float c<>) { XY; c = 0; for (int k = 0; k < n; k++) c += a[x / n * n "
     "+ k] * a[k * n + x % n]; }"},
    {"halve",
     "(float a[][], out float b<>) { XY; b = a[2 * y][2 * x] + a[2 * y + 1][2 * x + 1]; }"},
    {"flip", "(float a[][], out float b<>) { XY; b = a[y][99 - x]; }"},
    {"turn", "(float a[][], out float b<>) { XY; b = a[x][y]; }"},
    {"detour", "(float a[][], out float b<>) { XY; b = min(b, a[y][7] + a[7][x]); }"},
    {"turn_flat", "(float a[], int n, out float b<>) { XY; b = a[x % n * n + x / n]; }"},
    {"add_row",
     "(float a[][], int n, out float b<>) { XY; b = 0; for (int k = 0; k < n; k++) b += a[x][k]; "
     "}"},
    {"costly",
     "(float a<>, out float b<>) { b = pow(sin(a), tan(a)) + pow(cos(a), a) + pow(a, 1.3f) + "
     "pow(a, 2.7f); }"},
    {"poke", "(int v, out float b[][]) { b[0][v] = v; }"},
    {"total", "(float a<>, reduce float r<>) { r += a; }"},
    {"most", "(float a<>, reduce float r<>) { r = max(r, a); }"},
    {"last", "(float a<>, reduce float r<>) { r = a; }"},
};

const graph::Routine& routine_for(const std::string& name,
                                  const std::vector<Script::Stream>& operands) {
  static std::map<std::pair<std::string, std::vector<ir::Resize>>, graph::Routine> routines;
  const ir::Kernel kernel = ir::lower_source(
      "#define XY int x = instance().x, y = instance().y\n" +
      std::string(kKernels.at(name).find("reduce") != std::string::npos ? "reduce" : "kernel") +
      " void " + name + kKernels.at(name));
  std::vector<ir::Resize> resizes;
  for (uint32_t slot = 0; slot < kernel.params.size() && !kernel.reduction; slot++) {
    if (kernel.params[slot].role != ir::Role::Input) continue;
    const ir::Shape& shape = operands[kernel.params[slot].binding].box.shape;
    if (shape != operands.back().box.shape) {
      resizes.push_back(graph::resize_between(slot, shape, operands.back().box.shape));
    }
  }
  return routines.try_emplace({name, resizes}, graph::Routine::compiled(kernel, resizes))
      .first->second;
}

// A launch costs as much as 4 kB, and an instruction as an eighth of a byte. Sweeps reach 4 steps.
double estimate(const plan::Group& group) {
  const plan::Stage& first = group.stages.front();
  double cost = 0;
  for (const plan::Stage& stage : group.stages) cost += stage.cost / 8.0;
  const auto looks = [](const plan::Stage& stage) { return stage.neighbours > 0; };
  if (std::ranges::count_if(group.stages, looks) > 4)
    return std::numeric_limits<double>::infinity();
  const double bytes = first.read_bytes() + first.written_bytes;
  return (group.is_link ? 256 : 4096) +
         std::max(cost, bytes) * static_cast<double>(group.space.count());
}

}  // namespace

Script::Stream Script::Stream::operator[](
    std::initializer_list<std::array<uint32_t, 2>> ranges) const {
  Stream part = *this;
  uint32_t axis = ranges.size();
  for (const auto [first, end] : ranges) {
    part.box.origin[--axis] = first;
    part.box.shape.extents[axis] = end - first;
  }
  return part;
}

Script::Script() : cache_({.max_operands = 32, .max_scalar_bytes = 1024, .estimate = estimate}) {}

Script::Stream Script::stream(std::initializer_list<uint32_t> extents) {
  ir::Shape shape{.rank = static_cast<uint32_t>(extents.size())};
  std::ranges::reverse_copy(extents, shape.extents.begin());
  streams_.push_back({shape});
  return {streams_.size() - 1, {.shape = shape}};
}

uint32_t Script::new_value() {
  graph_.fates.push_back(graph::Fate::Dead);
  return graph_.fates.size() - 1;
}

void Script::call(const std::string& kernel, const std::vector<Argument>& arguments) {
  const size_t first_word = graph_.scalars.size();
  std::vector<Stream> operands;
  for (const Argument& argument : arguments) {
    if (const int* scalar = std::get_if<int>(&argument)) {
      graph_.scalars.push_back(*scalar);
    } else {
      operands.push_back(std::get<Stream>(argument));
    }
  }
  record(routine_for(kernel, operands), operands, first_word);
}

void Script::copy(const Stream& from, const Stream& to) {
  record(graph::Routine::copy(), {from, to}, graph_.scalars.size());
}

// The output comes last.
void Script::record(const graph::Routine& routine, const std::vector<Stream>& operands,
                    size_t first_word) {
  const ir::Shape space = (routine.reduces ? operands.front() : operands.back()).box.shape;
  graph_.nodes.push_back({&routine, space, static_cast<uint32_t>(graph_.uses.size()),
                          static_cast<uint32_t>(first_word)});
  for (size_t port = 0; port < operands.size(); port++) {
    Held& held = streams_[operands[port].number];
    const graph::View view{operands[port].box, held.shape.extents};
    graph::Use use;
    if (routine.ports[port].usage.reads || !view.is_whole()) {
      use.reads = held.value = held.value != kNone ? held.value : new_value();
    }
    if (routine.ports[port].usage.writes) use.writes = held.value = new_value();
    if (view != graph::View::of_all(space)) {
      use.view = graph_.views.size();
      graph_.views.push_back(view);
    }
    graph_.uses.push_back(use);
  }
}

graph::Graph Script::finish(const std::vector<Stream>& wanted, const std::vector<Stream>& kept) {
  for (const Stream& each : kept) graph_.fates[streams_[each.number].value] = graph::Fate::Live;
  for (const Stream& each : wanted)
    graph_.fates[streams_[each.number].value] = graph::Fate::Demanded;
  for (Held& held : streams_) held.value = kNone;
  return std::exchange(graph_, {});
}

std::string Script::graph(const std::vector<Stream>& wanted, const std::vector<Stream>& kept) {
  return '\n' + print(finish(wanted, kept));
}

std::string Script::plan(const std::vector<Stream>& wanted, const std::vector<Stream>& kept) {
  const graph::Graph recorded = finish(wanted, kept);
  const auto known = cache_.find(recorded);
  const plan::Plan& plan = *(known ? *known : cache_.make(recorded)).plan;
  const graph::Graph& graph = plan.graph;
  for (const graph::Node& node : graph.nodes) {
    if (!node.routine->is_copy()) ir::verify(*node.routine->code(), "planning");
  }
  was_replayed_ = known.has_value();
  const graph::Node& first = graph.nodes[plan.tasks.at(0).node];
  const auto words =
      std::span(graph.scalars).subspan(first.first_word, first.routine->scalar_words);
  scalars_.assign(words.begin(), words.end());
  return '\n' + print(plan, graph);
}

}  // namespace freshet::test
