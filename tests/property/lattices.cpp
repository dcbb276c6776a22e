// Random lattice methods over structs: each field moves its own way, and meets the walls in one of
// several spellings. A vector field beside them is stepped in place.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <string>

#include "trial.h"

namespace freshet::test {
namespace {

constexpr std::string_view kLatticeSource = R"(
  struct Cell {{ {type} f[{count}]; {tail} }};
  const int DX[{count}] = {{{dx}}}, DY[{count}] = {{{dy}}}, DZ[{count}] = {{{dz}}};
  kernel void mix(Cell cell<>, {type}3 wind<>, out Cell post<>) {{
    {type} sum = wind.x;
    post = cell;
    for (int q = 0; q < {count}; q++) sum += (DX[q] + 2) * cell.f[q];
    for (int q = {first}; q < {count}; q++) post.f[q] = (cell.f[q] * 3 + sum) {scale};
  }}
  kernel void move(Cell post{axes}, int3 size, out Cell cell<>) {{
    int x = instance().x, y = instance().y, z = instance().z;
    cell = post{here};
    for (int q = 0; q < {count}; q++) {{
      int sx = x - DX[q], sy = y - DY[q], sz = z - DZ[q];
      {wrap}
      if ({inside}) cell.f[q] = post{there}.f[q];
      else cell.f[q] = post{here}.f[{count} - 1 - q] + (sy == size.y ? q : 0);
    }}
  }}
  kernel void blow(Cell cell{axes}, int3 size, out {type}3 wind<>) {{
    int x = instance().x, y = instance().y, z = instance().z, sx = x + 1, sy = y, sz = z;
    if (sx < size.x) wind = (wind.yzx + cell{there}.f[1] - cell{here}.f[2]) {scale};
  }})";

class RandomLattice {
 public:
  explicit RandomLattice(Trial& trial)
      : trial_(trial),
        rank_(trial.among({2, 2, 3})),
        count_(trial.among({3, 5, 6, 8, 9, 9, 12, 19})),
        has_tail_(trial.one_in(3)),
        is_real_(trial.one_in(2)) {
    extents_[0] = rank_ == 2 ? trial.among({3, 64, 131, 200}) : trial.among({5, 36, 41});
    extents_[1] = rank_ == 2 ? trial.among({2, 37, 64}) : trial.among({3, 18});
    if (rank_ == 3) extents_[2] = trial.among({2, 11});
    // The runtime keeps what it makes of these, as it would for static ones.
    auto* module = new brook::detail::Module{(new std::string(source()))->c_str()};
    mix_ = new brook::detail::Kernel{module, "mix"};
    move_ = new brook::detail::Kernel{module, "move"};
    blow_ = new brook::detail::Kernel{module, "blow"};
  }

  void run() {
    using brook::detail::Argument;
    const size_t words = count_ + (has_tail_ ? 1 : 0);
    const brook::stream cells = filled(words);
    const brook::stream post = filled(words);
    const brook::stream wind = filled(3);
    const bool blows = trial_.one_in(2);
    const int narrows_at = trial_.between(0, 12);
    std::array<unsigned, 3> size = extents_;
    const Argument walls{nullptr, &size, sizeof size};
    const auto call = [](brook::detail::Kernel* kernel, const std::array<Argument, 3>& arguments) {
      brook::detail::call(*kernel, arguments.data(), arguments.size());
    };
    for (int step = 0, steps = trial_.between(1, 7); step < steps; step++) {
      // What was settled for one size must not outlive it.
      if (step == narrows_at) size[trial_.below(2)]--;
      call(mix_, {Argument{cells.view()}, Argument{wind.view()}, Argument{post.view()}});
      call(move_, {Argument{post.view()}, walls, Argument{cells.view()}});
      if (blows) call(blow_, {Argument{cells.view()}, walls, Argument{wind.view()}});
      if (trial_.one_in(4)) trial_.observe(cells, 4 * words);
    }
    trial_.observe(cells, 4 * words);
    trial_.observe(post, 4 * words);
    trial_.observe(wind, 12);
  }

 private:
  std::string steps_along(unsigned axis) {
    std::vector<int> steps(count_);
    for (int& step : steps) step = axis < rank_ ? trial_.between(-1, 1) : 0;
    return fmt::format("{}", fmt::join(steps, ", "));
  }

  std::string source() {
    const std::array steps = {steps_along(0), steps_along(1), steps_along(2)};
    const int first = trial_.among({0, 0, 2});
    const char* wrap = trial_.one_in(3) ? "sx = (sx + size.x) % size.x;" : "";
    const char* inside = trial_.among<const char*>(
        {"sx >= 0 && sx < size.x && sy >= 0 && sy < size.y && sz >= 0 && sz < size.z",
         "(uint)sx < (uint)size.x && (uint)sy < (uint)size.y", "sy > 0 && sy <= size.y - 2", "1"});
    const bool is_box = rank_ == 3;
    return fmt::format(
        kLatticeSource, fmt::arg("type", is_real_ ? "float" : "int"), fmt::arg("count", count_),
        fmt::arg("tail", has_tail_ ? "short age; uchar2 marks;" : ""), fmt::arg("dx", steps[0]),
        fmt::arg("dy", steps[1]), fmt::arg("dz", steps[2]), fmt::arg("first", first),
        fmt::arg("scale", is_real_ ? "* 0.04f" : ""), fmt::arg("axes", is_box ? "[][][]" : "[][]"),
        fmt::arg("here", is_box ? "[z][y][x]" : "[y][x]"),
        fmt::arg("there", is_box ? "[sz][sy][sx]" : "[sy][sx]"), fmt::arg("wrap", wrap),
        fmt::arg("inside", inside));
  }

  // Floats, which serve as integers too.
  brook::stream filled(size_t words) {
    struct Untyped : brook::stream {
      Untyped(size_t bytes, const brook::detail::Point& extents) : stream(bytes, {}, extents) {}
    };
    Untyped stream(4 * words, brook::detail::point(extents_.data(), rank_));
    std::vector<float> values(stream.size() * words);
    for (float& value : values) value = static_cast<float>(trial_.below(1000)) / 7;
    stream.read(static_cast<const void*>(values.data()));
    return stream;
  }

  Trial& trial_;
  unsigned rank_;
  size_t count_;
  bool has_tail_;
  bool is_real_;
  std::array<unsigned, 3> extents_ = {1, 1, 1};
  brook::detail::Kernel* mix_;
  brook::detail::Kernel* move_;
  brook::detail::Kernel* blow_;
};

}  // namespace

void run_random_lattices(Trial& trial) { RandomLattice(trial).run(); }

}  // namespace freshet::test
