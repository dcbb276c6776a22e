#include <brook/half.h>
#include <freshet/collectives.h>
#include <freshet/exceptions.h>
#include <freshet/module.h>
#include <freshet/nans.h>
#include <freshet/scalar.h>

#include <functional>
#include <mutex>
#include <thread>

#include "support/streams.h"

namespace freshet::test {
namespace {

constexpr const char* kSource = R"(
kernel void shift(float a<>, float by, out float r<>) { r = a + by; }
kernel void root(float a<>, out float r<>) {
  r = sqrt(a);
}
kernel void safe_ratio(float a<>, float b<>, out float r<>) { r = a / b; if (b == 0) r = 0; }
kernel void ratio(float a<>, float b<>, out float r<>) {
  float discarded = a / b;
  if (b != 0) r = discarded;
  else r = log(b);
}
kernel void floor_at_zero(float a<>, out float r<>) { r = max(a, 0); }
kernel void smooth(float a[][], out float r<>) {
  int2 p = instance().xy;
  r = 1.5f * (a[p.y][p.x - 1] + a[p.y + 1][p.x]);
}
reduce void total(float a<>, reduce float r<>) { r += a; }
kernel void tally(float a<>, out float r[]) { atomicAdd(r[1], a); }
kernel void put(float a<>, out float r[]) { r[7 - instance().x] = 1 / a; }
struct Body { int id; double mass; half charge; };
kernel void weigh(double a<>, out Body r<>) { r.id = 1; r.mass = a * a; r.charge = 0; }
kernel void charge(float a<>, out Body r<>) { r.id = 1; r.mass = 0; r.charge = a; }
kernel void narrow(float a<>, out half r<>) { r = a; }
kernel void unreached(out float r<>) { r = INFINITY; }
kernel void less(float a<>, float b<>, out float r<>) { r = a - b; }
Attribute[GroupSize(32, 1, 1)] kernel void trade(float a<>, out float r<>) {
  shared float all[32];
  all[instanceInGroup().x] = asin(a);
  syncGroup();
  r = shuffleXor(all[31 - instanceInGroup().x], 1);
}
)";

struct Body {
  int id;
  double mass;
  half charge;
};

template <class... Arguments>
void call(const char* name, Arguments&&... arguments) {
  static const Module module(kSource, {.name = "k.br"});
  module.kernel(name)(std::forward<Arguments>(arguments)...);
}

testing::AssertionResult has(const std::string& text, const std::string& part) {
  return testing::AssertionResult(text.find(part) != std::string::npos)
         << "expected: " << part << "\nin: " << text;
}

class Nans : public testing::Test {
 protected:
  Nans() : had_exceptions_(use_exceptions()) { find_nans(); }
  ~Nans() override {
    find_nans(Seek::Nothing);
    use_exceptions(had_exceptions_);
  }

  // What the finder says of these calls: its warnings, and then its error.
  static std::string verdict(const std::function<void()>& calls) {
    std::string error;
    testing::internal::CaptureStderr();
    try {
      calls();
      brook::finish();
    } catch (const Exception& thrown) {
      error = thrown.what();
    }
    return testing::internal::GetCapturedStderr() + error;
  }

  // Of the test's calls, from 1.
  std::string number(uint64_t own) const { return "call " + std::to_string(earlier_calls_ + own); }

  const brook::Stream<float> x = upload(counting<float>(8, -2));
  const brook::Stream<float> y{8};

 private:
  bool had_exceptions_;
  uint64_t earlier_calls_ = stats().calls;
};

// The operand has long been overwritten, and so has the NaN.
TEST_F(Nans, NamesTheCallInALongLoop) {
  const auto u = upload(tabulate<float>(64, [](int i) { return i == 9 ? 1200.5 : 5000; }));
  const auto speeds = blank<float>(64);
  const std::string text = verdict([&] {
    for (int i = 0; i < 1210; i++) {
      call("shift", u, -1, u);
      call("root", u, speeds);
      call("floor_at_zero", speeds, speeds);
    }
  });
  EXPECT_TRUE(has(text, "kernel 'root': k.br:4: " + number(3 * 1201 - 1) +
                            " made the first NaN, in instance (9): sqrt(-0.5) = nan\n"));
  EXPECT_TRUE(has(text, " of 'root', with a = -0.5. It went to 'r'."));
  EXPECT_EQ(download(u)[9], -9.5f);
}

TEST_F(Nans, LeavesALoopItsSweepsItsBitsAndFewWaits) {
  const int side = backend_name() == std::string("check") ? 48 : 2048;
  const auto run = [&] {
    const auto grid = upload(counting<float>(side * side), side, side);
    const Counters counters;
    for (int i = 0; i < 16; i++) call("smooth", grid, grid);
    EXPECT_LE(counters.grown(&Stats::bytes_downloaded), 4096);
    if (side > 48) {
      EXPECT_GE(counters.grown(&Stats::calls_swept), 16);
    }
    return download(grid);
  };
  const std::vector<float> watched = run();
  find_nans(Seek::Nothing);
  EXPECT_TRUE(run() == watched);
}

TEST_F(Nans, AddsNoWaitToALoopThatWaitsForFiniteResults) {
  float sum = 0;
  const Counters counters;
  for (int i = 0; i < 50; i++) call("total", x, sum);
  EXPECT_LE(counters.grown(&Stats::bytes_downloaded), 50 * sizeof sum + 4096);
  call("root", x, y);
  EXPECT_THROW(call("total", y, sum), Exception);
}

TEST_F(Nans, FindsOneThreadsNanAmongTheCallsOfOthers) {
  std::mutex mutex;
  std::vector<std::string> errors;
  const auto work = [&](float start) {
    const auto u = blank<float>(8);
    for (int i = 0; i < 400; i++) {
      try {
        if (i == 0) call("shift", u, start, u);
        call("shift", u, -1, u);
        call("root", u, blank<float>(8));
        if (i % 50 == 49) brook::finish();
      } catch (const Exception& thrown) {
        const std::lock_guard lock(mutex);
        errors.emplace_back(thrown.what());
      }
    }
  };
  {
    const std::jthread first(work, 1000), second(work, 1000), third(work, 300.5);
  }
  if (const std::string late = verdict([] {}); !late.empty()) errors.push_back(late);
  ASSERT_EQ(errors.size(), 1);
  EXPECT_TRUE(has(errors[0], "sqrt(-0.5) = nan"));
}

TEST_F(Nans, ShowsWhatAStencilOnADomainGathered) {
  std::vector<float> start(64 * 64, 1);
  start[20 * 64 + 30] = 0x1p127f;
  const auto from = upload(start, 64, 64);
  const auto to = blank<float>(64, 64);
  const std::string text = verdict([&] {
    call("shift", from, 0, to);
    call("smooth", to, from.domain(int2(0, 0), int2(60, 60)));
    call("smooth", from, to.domain(int2(4, 2), int2(64, 62)));
  });
  EXPECT_TRUE(
      has(text, "k.br:15: " + number(3) + " made the first infinity, in instance (30, 18)"));
  EXPECT_TRUE(has(text, "a[18][29] = 3, a[19][30] = 2.5521178e+38"));
}

TEST_F(Nans, FollowsOnlyWhatIsStored) {
  EXPECT_EQ(verdict([&] { call("safe_ratio", x, x, y); }), "");
  EXPECT_TRUE(
      has(verdict([&] { call("ratio", x, x, y); }),
          "k.br:10: " + number(2) + " made the first infinity, in instance (2): log(0) = -inf"));
}

TEST_F(Nans, FindsASumThatOverflows) {
  const auto large = upload(std::vector<float>(8, 0x1p127f));
  float sum = 0;
  const std::string overflow = "1.7014118e+38 + 1.7014118e+38 = inf";
  EXPECT_TRUE(has(verdict([&] { call("total", large, sum); }), overflow));
  find_nans();
  const std::string atomic = verdict([&] { call("tally", large, y); });
  EXPECT_TRUE(has(atomic, "k.br:18: " + number(2)));
  EXPECT_TRUE(has(atomic, "instance (1): " + overflow));
}

TEST_F(Nans, CoversScans) {
  const auto items = upload<float>({1, 0x1p127f, 0, 0x1p127f, 1, 1, 1, 1});
  const std::string text = verdict([&] { inclusive_sum(items, y); });
  EXPECT_TRUE(
      has(text, "scan: " + number(1) + " made the first infinity: 'results' holds inf at (3)"));
  EXPECT_TRUE(has(text, "The item was 1.7014118e+38"));
}

TEST_F(Nans, RunsASortAgainToReachALaterCall) {
  const auto keys = upload<float>({3, 1, -4, 2, 8, 7, 6, 5});
  EXPECT_TRUE(has(verdict([&] {
                    call("shift", keys, 1, keys);
                    sort(keys);
                    y.domain(0, 4).assign(keys.domain(0, 4));
                    call("root", y, y);
                  }),
                  "instance (0): sqrt(-3) = nan"));
}

TEST_F(Nans, CoversScattersAndGroups) {
  EXPECT_TRUE(has(verdict([&] { call("put", x, y); }), "instance (2): 1 / 0 = inf"));
  find_nans();
  const auto sines = upload(tabulate<float>(32, [](int i) { return i == 5 ? 2 : 0; }));
  const std::string text = verdict([&] { call("trade", sines, sines); });
  EXPECT_TRUE(has(text, "k.br:28: " + number(2) + " made the first NaN, in instance (5): asin(2)"));
}

TEST_F(Nans, CoversStructsDoublesAndHalves) {
  const auto bodies = blank<Body>(2);
  const auto wide = upload<float>({1, 70000});
  EXPECT_TRUE(has(verdict([&] { call("weigh", upload<double>({1e100, 1e200}), bodies); }),
                  "instance (1): 1e+200 * 1e+200 = inf"));
  find_nans();
  EXPECT_TRUE(has(verdict([&] { call("charge", wide, bodies); }), "(half)70000 = inf"));
  find_nans();
  EXPECT_TRUE(has(verdict([&] { call("narrow", wide, blank<half>(2)); }), "(half)70000 = inf"));
}

TEST_F(Nans, CoversTheArithmeticOfScalars) {
  Scalar<float> zero;
  call("total", y, zero);
  EXPECT_TRUE(has(verdict([&] { call("shift", x, zero / zero, y); }),
                  number(2) + " made the first NaN, in its arithmetic on Scalars: 0 / 0 = nan"));
  find_nans();
  EXPECT_TRUE(has(verdict([&] { static_cast<void>(static_cast<float>(1.0f / zero)); }), "1 / 0"));
}

TEST_F(Nans, SaysWhatCameFromTheHostAndGoesOn) {
  const auto gaps = upload<float>({0, 1, 2, NAN, 4, 5, 6, 7});
  const std::string text = verdict([&] {
    call("shift", gaps, 1, gaps);
    brook::finish();
    call("shift", gaps, 1, gaps);
    call("root", x, y);
  });
  EXPECT_TRUE(has(text, "freshet: warning: kernel 'shift': k.br:2: " + number(1) +
                            " passes on a NaN that came from the host: a = nan, in instance (3)"));
  EXPECT_FALSE(has(text, number(2) + " passes"));
  EXPECT_TRUE(has(text, number(3) + " made the first NaN"));
}

TEST_F(Nans, SeeksOnlyNansAfterAnInfinityFromTheHost) {
  const std::string text = verdict([&] {
    call("shift", x, INFINITY, y);
    call("less", y, y, y);
  });
  EXPECT_TRUE(has(text, "passes on an infinity that came from the host: by = inf"));
  EXPECT_TRUE(has(text, number(2) + " made the first NaN, in instance (0): inf - inf = nan"));
}

TEST_F(Nans, AllowsInfinitiesIfAskedTo) {
  const std::string text = verdict([&] { call("unreached", y); });
  EXPECT_TRUE(has(text, "k.br:24: " + number(1) + " made the first infinity"));
  EXPECT_TRUE(has(text, "If that is meant, set FRESHET_FIND_NANS=only"));
  find_nans(Seek::NansOnly);
  EXPECT_EQ(verdict([&] { call("unreached", y); }), "");
  find_nans(Seek::Nothing);
  EXPECT_EQ(verdict([&] { call("root", x, y); }), "");
}

}  // namespace
}  // namespace freshet::test
