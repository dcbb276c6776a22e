#include "round.h"

#include <freshet/collectives.h>
#include <freshet/measure.h>
#include <freshet/module.h>

#include <random>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "chores.h"

namespace freshet::test {
namespace {

using Ints = brook::Stream<int>;

void require(bool is_right, const char* what) {
  if (!is_right) throw std::runtime_error(std::string("wrong result from ") + what);
}

int total_of(const Ints& stream) {
  int result = 0;
  total(stream, result);
  return result;
}

class Round {
 public:
  explicit Round(unsigned number) : random_(number) {}

  void fuse_a_chain() {
    const int length = between(100'000, 400'000);
    const int by = between(-100, 100);
    const Ints ones{length};
    const Ints between_steps{length};
    const Ints result{length};
    set_to(1, ones);
    scaled_sum(ones, by, ones, between_steps);
    scaled_sum(between_steps, 2, ones, result);
    require(total_of(result) == (2 * by + 3) * length, "a chain");
    require(total_of(between_steps) == (by + 1) * length, "a recipe");
  }

  void batch_small_calls() {
    std::vector<Ints> streams(between(20, 200));
    const int by = between(1, 1000);
    for (Ints& stream : streams) {
      stream = Ints{between(1, 2000)};
      stream.read(std::vector(stream.size(), 1));
    }
    for (const Ints& stream : streams) raise_by(by, stream);
    for (const Ints& stream : streams) {
      std::vector<int> values(stream.size());
      stream.write(values);
      require(values.back() == by + 1, "a batch");
    }
  }

  void sweep_a_grid() {
    constexpr int kSteps = 8;
    const int start = between(0, 100);
    const Ints grid{between(400, 600), between(400, 600)};
    set_to(start, grid);
    grid.finish();
    for (int step = 0; step < kSteps; step++) spread(grid, grid);
    grid.finish();
    require(total_of(grid) == (start + kSteps) * static_cast<int>(grid.size()), "a sweep");
  }

  void work_on_domains() {
    const Ints grid{between(20, 200), between(20, 200)};
    const int2 corner(between(1, 10), between(1, 10));
    const Ints part = grid.domain(corner, int2(corner.x + between(2, 9), corner.y + between(2, 9)));
    part.read(std::vector(part.size(), 2));
    raise_by(1, part);
    const Ints copy(part.shape());
    copy.assign(part);
    require(total_of(grid) == 3 * static_cast<int>(part.size()), "a domain");
    require(total_of(copy) == total_of(grid), "an assignment");
  }

  void write_in_the_background() {
    const int start = between(0, 1 << 30);
    std::vector<int> values(between(1, 400'000), start);
    {
      const Ints stream{values.size()};
      stream.read(values);
      raise_by(1, stream);
      stream.write(values, "async");
    }
    brook::finish();
    require(values.back() == start + 1, "an async write");
  }

  void make_mistakes() {
    const Ints stream{between(1, 1000)};
    const Ints heir{4};
    scaled_sum(stream.domain(0, between(1001, 1 << 30)), 1, heir, heir);
    require(heir.error() != brook::BR_NO_ERROR && *stream.errorLog() != '\0', "a bad domain");
  }

  void call_a_string() {
    const int step = between(1, 3);
    const int value = between(0, 1000);
    const Module module("kernel void k(int v, out int r<>) { r = v + STEP; }",
                        {.defines = {"STEP=" + std::to_string(step)}});
    const Ints stream{between(1, 1000)};
    module.kernel("k")(value, stream);
    stream.finish();
    require(total_of(stream) == (value + step) * static_cast<int>(stream.size()), "a string");
  }

  void run_collectives() {
    const int length = between(10'000, 20'000);
    const Ints items{length};
    items.read(std::vector(length, -1));
    inclusive_sum(items, items);
    sort(items);
    require(argmax(items).index == length - 1U, "a scan and a sort");
    const brook::Stream<unsigned> counts{between(10, 100)};
    histogram(items, -length, 0, counts);
    require(sum(counts) == items.size(), "a histogram");
    require(compact(items, items, Ints{length}) == items.size(), "a compaction");
  }

  void hire_a_thread() {
    Ints handed_over;
    std::thread([&] {
      thread_local const Ints own{between(1, 1000)};
      own.read(nullptr);
      require(*own.errorLog() != '\0', "a null pointer");
      set_to(5, own);
      handed_over = own;
    }).join();
    handed_over.finish();
    require(total_of(handed_over) == 5 * static_cast<int>(handed_over.size()), "a thread");
  }

 private:
  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }

  std::mt19937 random_;
};

}  // namespace

void run_round(unsigned number) {
  Round round(number);
  for (const auto chore :
       {&Round::fuse_a_chain, &Round::batch_small_calls, &Round::sweep_a_grid,
        &Round::work_on_domains, &Round::write_in_the_background, &Round::make_mistakes,
        &Round::call_a_string, &Round::run_collectives, &Round::hire_a_thread}) {
    (round.*chore)();
  }
  brook::finish();
}

}  // namespace freshet::test
