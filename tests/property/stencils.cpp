// Random stencils, in random loops, over random sizes. Their source is made here, so they go
// through the interface that generated code uses.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>

#include "trial.h"

namespace freshet::test {
namespace {

using brook::detail::Argument;

struct Element {
  const char* type;
  size_t bytes;
  const char* finish;  // keeps a weighted sum finite
  void (*make)(void* to, int random);
};

template <class T, int Count = 1>
void make(void* to, int random) {
  for (int i = 0; i < Count; i++) static_cast<T*>(to)[i] = static_cast<T>(random >> 8 * i & 0xff);
}

constexpr std::array kElements = {
    Element{"float", 4, "* 0.03f", make<float>},     Element{"int", 4, "", make<int>},
    Element{"uchar", 1, "", make<unsigned char>},    Element{"double", 8, "* 0.03", make<double>},
    Element{"float2", 8, "* 0.03f", make<float, 2>}, Element{"short3", 6, "", make<short, 3>},
};

// Position `p`, extent `n`.
constexpr std::array kIndexSpellings = {
    "{p} + {d}",
    "min(max({p} + {d}, 0), {n} - 1)",
    "indexof(to).{axis} + {d}.0f",
    "({p} + {d} + 4 * {n}) % {n}",
    "({p} + {d} < 0 ? {p} + {d} + {n} : {p} + {d} >= {n} ? {p} + {d} - {n} : {p} + {d})",
};

class RandomStencils {
 public:
  explicit RandomStencils(Trial& trial)
      : trial_(trial),
        element_(kElements[trial.below(kElements.size())]),
        rank_(trial.among({1, 2, 2, 2, 3})) {
    extents_[0] =
        rank_ == 1 ? trial.among({3, 700, 5001, 70000}) : trial.among({2, 17, 64, 131, 300});
    if (rank_ > 1)
      extents_[1] = rank_ == 2 ? trial.among({1, 5, 64, 97, 210}) : trial.among({3, 20});
    if (rank_ > 2) extents_[2] = trial.among({2, 19});
    std::string text = source("first");
    text += source("second");
    // The runtime keeps what it makes of these, as it would for static ones.
    auto* module = new brook::detail::Module{(new std::string(text))->c_str()};
    kernels_ = {new brook::detail::Kernel{module, "first"},
                new brook::detail::Kernel{module, "second"}};
    for (brook::stream& stream : streams_) stream = filled();
  }

  void run() {
    const int pattern = trial_.below(4);
    const int check_every = trial_.among({100, 100, 5});
    const int steps = trial_.between(2, 21);
    auto& [now, next, old, state] = streams_;
    for (int step = 0; step < steps; step++) {
      if (pattern == 0) {
        call(0, now, state, step, next);
        streamSwap(now, next);
      } else if (pattern == 1) {
        call(0, now, old, step, next);
        call(1, next, now, step, now);
      } else if (pattern == 2) {
        call(0, now, old, step, next);
        streamSwap(old, now);
        streamSwap(now, next);
      } else {
        call(0, now, old, step, now);
      }
      if (step % check_every == check_every - 1) trial_.observe(now, element_.bytes);
    }
    for (const brook::stream& stream : streams_) trial_.observe(stream, element_.bytes);
  }

 private:
  std::string source(const char* name) {
    std::array<const char*, 3> spellings{};
    for (auto& spelling : spellings)
      spelling = kIndexSpellings[trial_.below(kIndexSpellings.size())];
    const int reach = trial_.among({1, 1, 2, 3});
    std::string sum = "other";
    for (int taps = trial_.between(1, 6); taps > 0; taps--) {
      sum += fmt::format(" + {} * from", trial_.between(1, 5));
      for (int axis = rank_; axis-- > 0;) {
        const char letter = "xyz"[axis];
        sum += '[' +
               fmt::format(fmt::runtime(spellings[axis]), fmt::arg("axis", letter),
                           fmt::arg("p", fmt::format("instance().{}", letter)),
                           fmt::arg("n", fmt::format("size.{}", letter)),
                           fmt::arg("d", trial_.between(-reach, reach))) +
               ']';
      }
    }
    const char* guard =
        trial_.one_in(3) ? "if (((instance().x + instance().y + step) & 1) == 0)" : "";
    return fmt::format(
        "kernel void {0}({1} from{2}, {1} other<>, int3 size, int step, out {1} to<>) {{\n"
        "  {3} to = ({4} + step) {5};\n}}\n",
        name, element_.type, std::string("[][][]", 2 * rank_), guard, sum, element_.finish);
  }

  brook::stream filled() {
    struct Untyped : brook::stream {
      Untyped(size_t bytes, const brook::detail::Point& extents) : stream(bytes, {}, extents) {}
    };
    Untyped stream(element_.bytes, brook::detail::point(extents_.data(), rank_));
    std::vector<uint64_t> storage(stream.size());
    for (size_t i = 0; i < stream.size(); i++) {
      element_.make(reinterpret_cast<char*>(storage.data()) + i * element_.bytes,
                    trial_.below(1 << 24));
    }
    stream.read(static_cast<const void*>(storage.data()));
    return stream;
  }

  void call(int kernel, const brook::stream& from, const brook::stream& other, int step,
            const brook::stream& to) {
    const std::array<Argument, 5> arguments = {Argument{from.view()}, Argument{other.view()},
                                               Argument{nullptr, &extents_, sizeof extents_},
                                               Argument{nullptr, &step, sizeof step},
                                               Argument{to.view()}};
    brook::detail::call(*kernels_[kernel], arguments.data(), arguments.size());
  }

  Trial& trial_;
  Element element_;
  unsigned rank_;
  std::array<unsigned, 3> extents_ = {1, 1, 1};
  std::array<brook::detail::Kernel*, 2> kernels_{};
  std::array<brook::stream, 4> streams_;
};

}  // namespace

void run_random_stencils(Trial& trial) { RandomStencils(trial).run(); }

}  // namespace freshet::test
