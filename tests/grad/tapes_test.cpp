// What a tape hears of, and what it refuses.
#include <brook/Device.h>
#include <brook/fixed.h>
#include <brook/half.h>
#include <freshet/collectives.h>
#include <freshet/exceptions.h>
#include <freshet/interop.h>

#include <thread>
#include <utility>

#include "grad/checker.h"

namespace freshet::test {
namespace {

const Module& kernels() {
  static const Module module = module_of(R"(
kernel double times(double x<>, double k) { return k * x; }
kernel double square(double x<>) { return x * x; }
kernel double held(double x<>) { return x * stop_gradient(x); }
reduce void total(double x<>, reduce double t<>) { t += x; }
reduce void positives(double x<>, reduce int n<>) { n += x > 0; }
struct Law { int power; double2 factors; };
kernel double follow(double x<>, Law law) { return law.factors.x * pow(x, law.power) + law.factors.y; }
kernel double by_bits(double x<>) {
  return bit_cast<double>(bit_cast<long>(x) >> 1); }
kernel void append(double x<>, out int count[], out double list[]) {
  while (atomicAdd(count[0], 1) < x) list[instance().x] = x; }
kernel void power(double x<>, out double s[]) {
  for (int k = 0; k < 2 + x; k++) s[instance().x] = s[instance().x] * x; }
Attribute[GroupSize(2, 1, 1)] kernel void exchange(double x<>, out double y<>) { shared double t[2];
  t[instanceInGroup().x] = x; syncGroup(); y = t[1 - instanceInGroup().x]; }
kernel half narrow(double x<>) { return x; }
kernel double widen(half x<>) { return x; }
kernel void keep_positive(double x<>, vout double kept<>) { if (x > 0) { kept = x * x; push(kept); } }
kernel void mix(double x<>, double k, out double s[]) { s[0] = k; s[1] += x; }
kernel double norm(double x<>) { return length(double2(x - 1, 0)) + atan2(x - 1, x - 1); }
kernel double blend(double a<>, double b<>) { return a + 2 * b; }
kernel double from_bits(long bits<>) { return bit_cast<double>(bits); }
kernel void put(double x<>, out double s[]) { s[instance().x + 1] = x; }
kernel shortfixed pack(double x<>) { return x / 4; }
kernel double unpack(shortfixed x<>) { return x; }
kernel void reread(double x<>, int per, out double y<>, out double s[]) {
  s[instance().x / per] = 2 * x; y = s[instance().x / per]; }
reduce void most(double x<>, reduce double t<>) { t = max(t, x); }
)");
  return module;
}

template <class... Values>
void run(const char* name, Values&&... values) {
  kernels().kernel(name)(values...);
}

class Tapes : public testing::Test {
 protected:
  Scalar<double> total(const Doubles& stream) {
    Scalar<double> sum;
    run("total", stream, sum);
    return sum;
  }

  testing::AssertionResult is_refused(const Quantity& loss, const std::string& words) {
    const Doubles gradient = tape.gradient(loss, x);
    const bool has_error = gradient.error() != brook::BR_NO_ERROR;
    const std::string log = gradient.errorLog();
    return has_error && log.find(words) != std::string::npos
               ? testing::AssertionSuccess()
               : testing::AssertionFailure() << "the log is: " << log;
  }

  const Doubles x = upload(std::vector{1.0, 3.0});
  const Doubles y = blank<double>(2);
  Tape tape;
};

TEST_F(Tapes, SourcesCountWithTheirFirstValues) {
  const Doubles young = blank<double>(2);
  run("square", x, young);
  run("square", young, y);
  run("times", y, 2.0, x);
  const Doubles filled = blank<double>(2);
  for (int i = 0; i < 2; i++) filled.domain(i, i + 1).read(std::vector{i + 3.0});
  run("square", filled, filled);
  const Scalar<double> loss = total(x) + total(filled);
  const auto [dx, d_young, d_filled] = tape.gradient(loss, x, young, filled);
  EXPECT_TRUE(holds(dx, {8.0, 216.0}));
  EXPECT_TRUE(holds(d_young, {4.0, 36.0}));
  EXPECT_TRUE(holds(d_filled, {6.0, 8.0}));
  const std::string log = tape.gradient(loss, y).errorLog();
  EXPECT_NE(log.find("source 0 is overwritten before it is read"), std::string::npos);
}

TEST_F(Tapes, ASwappedHandleCountsWithWhatItNamedAtFirst) {
  tape.stop();
  for (int steps = 1; steps <= 4; steps++) {
    Doubles before = upload(std::vector{1.0});
    Doubles now = upload(std::vector{1.0});
    Doubles next = blank<double>(1);
    const Doubles start = now;
    Tape own;
    double by_before = 1;
    double by_now = 0;
    double latest_by_before = 0;
    double latest_by_now = 1;
    for (int step = 0; step < steps; step++) {
      run("blend", before, now, next);
      streamSwap(before, now);
      now.swap(next);
      by_before = std::exchange(latest_by_before, by_before + 2 * latest_by_before);
      by_now = std::exchange(latest_by_now, by_now + 2 * latest_by_now);
    }
    const auto [d_before, d_now, d_start] = own.gradient(total(now), before, now, start);
    EXPECT_TRUE(holds(d_before, {latest_by_before}));
    EXPECT_TRUE(holds(d_now, {latest_by_now}));
    EXPECT_TRUE(holds(d_start, {latest_by_now}));
  }
}

TEST_F(Tapes, AHandleThatIsGivenAnotherStreamIsNoSource) {
  Doubles a = x;
  Doubles b = upload(std::vector{2.0, 2.0});
  Doubles c = y;
  Doubles d = b;
  for (int step = 0; step < 3; step++) {
    run("blend", a, b, b);
    std::swap(a, b);
    if (step < 2) std::swap(c, d);
  }
  Doubles renewed = x;
  renewed = stop_gradient(x);
  const Scalar<double> loss = total(a);
  for (const Doubles* source : {&a, &b, &renewed}) {
    const std::string log = tape.gradient(loss, *source).errorLog();
    EXPECT_NE(log.find("source 0 names another stream"), std::string::npos) << log;
  }
  EXPECT_TRUE(holds(tape.gradient(loss, x), {5.0, 5.0}));
  EXPECT_TRUE(holds(tape.gradient(loss, d), {6.0, 6.0}));  // which is back where it began
}

TEST_F(Tapes, SwappedScalarsCountWithTheirFirstValues) {
  Scalar<double> j = 2;
  Scalar<double> k = 3;
  const Scalar<double> loss = j * j * k;
  std::swap(j, k);
  const auto [by_j, by_k] = tape.gradient(loss, j, k);
  EXPECT_EQ(by_j.value(), 12);
  EXPECT_EQ(by_k.value(), 4);
}

TEST_F(Tapes, AScalarThatIsAssignedToCountsWithItsFirstValue) {
  Scalar<double> k = 2;
  run("times", x, k, y);
  k *= 2;
  run("times", y, k, y);
  Scalar<double> loss;
  run("total", y, loss);
  EXPECT_EQ(tape.gradient(loss, k).value(), 32);
  const std::string log = tape.gradient(loss, loss).errorLog();
  EXPECT_NE(log.find("overwritten before it is read"), std::string::npos);
}

TEST_F(Tapes, AnUploadOverwritesASourceToo) {
  x.read(std::vector{5.0, 7.0});
  EXPECT_TRUE(is_refused(total(x), "overwritten before it is read"));
}

TEST_F(Tapes, BitsFromTheHostAreAWayThroughIt) {
  const auto bits = blank<long long>(2);
  bits.read(reinterpret_cast<const long long*>(download(x).data()));
  run("from_bits", bits, y);
  EXPECT_TRUE(is_refused(total(y), "later data from the host"));
}

TEST_F(Tapes, UploadsReplaceWhatTheyCover) {
  run("square", x, y);
  x.read(std::vector{5.0, 7.0});
  y.domain(0, 1).read(std::vector{9.0});
  run("square", y, y);
  EXPECT_TRUE(holds(tape.gradient(total(y) + total(x), x), {0.0, 108.0}));
}

TEST_F(Tapes, ScalarsAreSourcesHoweverTheyWereMade) {
  struct Law {
    int power;
    double2 factors;
  };
  const Scalar<float> plain = 2;
  const Scalar<double> derived = total(x) * 2 - 5;
  const Scalar<Law> law = Law{2, {5, 1}};
  run("times", x, plain * plain + derived, y);
  run("follow", y, law, y);
  const Scalar<double> loss = total(y) + law.member(&Law::factors).member(&double2::y);
  const auto [by_plain, by_derived, by_law] = tape.gradient(loss, plain, derived, law);
  EXPECT_EQ(by_derived.value(), 700);
  EXPECT_EQ(by_plain.value(), 2800);
  EXPECT_EQ(by_law.value().factors.x, 490);
  EXPECT_EQ(by_law.value().factors.y, 3);
  const Scalar<double> factor = law.member(&Law::factors).member(&double2::x);
  EXPECT_EQ(tape.jvp({loss}, {factor}, {Scalar<double>(2)})[0].like(loss).value(), 980);
}

TEST_F(Tapes, EqualStoresBesideAnAtomicCountOnce) {
  const Scalar<double> k = 2;
  run("mix", random_stream({40}, 1), k, y);
  EXPECT_EQ(tape.gradient(total(y), k).value(), 1);
}

TEST_F(Tapes, InstancesThatRereadAScatterMustNotShareAnElement) {
  const Doubles equal = upload(std::vector{5.0, 5.0});
  const Doubles apart = blank<double>(2);
  const Doubles shared = blank<double>(2);
  run("reread", equal, 1, y, apart);
  run("reread", equal, 2, y, shared);
  EXPECT_TRUE(holds(tape.vjp({apart}, {equal}, {x})[0].like(x), {2.0, 6.0}));
  for (const Quantities& refused :
       {tape.vjp({shared}, {equal}, {x}), tape.jvp({shared}, {equal}, {x})}) {
    const std::string log = refused[0].stream().errorLog();
    EXPECT_NE(log.find("kernel 'reread' (test.br:28) reads a scatter that it has written"),
              std::string::npos)
        << log;
  }
}

TEST_F(Tapes, ASumFromAScalarKeepsItsBits) {
  const auto items = upload(std::vector{double2(1, 1), double2(2, 2)});
  const auto sums = blank<double2>(2);
  const Scalar<double2> start = double2(INFINITY, 0.1);
  exclusive_sum(items, sums, start);
  const auto by_start = tape.vjp({sums}, {start}, {items})[0].like(start);
  EXPECT_EQ(by_start.value().y, 3);
  EXPECT_EQ(download(sums)[1].x, INFINITY);
  EXPECT_EQ(download(sums)[1].y, 0.1 + 1);
}

TEST_F(Tapes, ALengthOrAnAngleOfZeroHasNoSlope) {
  run("norm", x, y);
  EXPECT_TRUE(holds(tape.gradient(total(y), x), {0.0, 1.0}));
}

TEST_F(Tapes, HearOfThreadsDevicesAndPushes) {
  std::thread([&] { run("square", x, y); }).join();
  const unsigned own = brook::detail::current_device();
  unsigned others[4] = {};
  brook::detail::use_device(others[brook::detail::find_devices("cpu", others, 4) - 1]);
  const Doubles far = blank<double>(2);
  brook::detail::use_device(own);
  far.assign(y);
  Doubles kept = blank<double>(1);
  run("keep_positive", far, kept);
  EXPECT_TRUE(holds(tape.gradient(total(kept) + total(y), x), {6.0, 114.0}));
}

TEST_F(Tapes, OfOtherThreadsKeepToThemselves) {
  run("square", x, y);
  std::thread([&] {
    const Doubles own = blank<double>(2);
    Tape other;
    run("times", x, 7.0, own);
    EXPECT_TRUE(holds(other.gradient(total(own), x), {7.0, 7.0}));
  }).join();
  EXPECT_TRUE(holds(tape.gradient(total(y), x), {2.0, 6.0}));
}

TEST_F(Tapes, AGradientCanBeStopped) {
  double sum = 0;
  int positives = 0;
  run("total", stop_gradient(x), sum);
  run("positives", x, positives);
  EXPECT_TRUE(total(x) > 1);
  run("times", x, sum * positives + stop_gradient(total(x)).value(), y);
  const Scalar<double> scaled = total(y);
  run("held", x, y);
  const Scalar<double> held = total(y);
  EXPECT_TRUE(holds(tape.gradient(scaled, x), {12.0, 12.0}));
  EXPECT_TRUE(holds(tape.gradient(held, x), {1.0, 3.0}));
}

TEST_F(Tapes, RulesStandInForDerivatives) {
  const Rule same = [](const Quantities&, const Quantities&, const Quantities& given) {
    return given;
  };
  run("square", x, y);
  const Doubles part = y.domain(1, 2);
  with_rule({part}, [&] { return run("by_bits", part, part), Quantities{part}; }, same, same);
  const Scalar<double> loss = total(y);
  with_rule({}, [&] { return run("square", x, y), Quantities{y}; }, same);
  const Scalar<double> unlisted = total(y);
  EXPECT_TRUE(holds(tape.gradient(loss, x), {2.0, 6.0}));
  EXPECT_EQ(tape.jvp({loss}, {x}, {x})[0].like(loss).value(), 20);
  EXPECT_TRUE(is_refused(unlisted, "'x' of kernel 'square' (test.br:3) depends on a source"));
}

TEST_F(Tapes, WhatHasNoRuleNamesItsLine) {
  const auto halves = blank<half>(2);
  std::vector<std::pair<Scalar<double>, std::string>> cases;
  const auto add = [&](const char* words) { cases.emplace_back(total(y), words); };
  run("by_bits", x, y);
  add("kernel 'by_bits' (test.br:10) makes a float from the bits");
  y.assign(x);
  run("power", x, y);
  add("kernel 'power' (test.br:14) reads a scatter");
  run("append", x, blank<int>(1), y);
  add("kernel 'append' (test.br:12) uses the result of an atomic");
  run("exchange", x, y);
  add("kernel 'exchange' (test.br:1");
  run("narrow", x, halves);
  run("widen", halves, y);
  add("kernel 'widen' (test.br:18) reads a half");
  y.assign(x);
  sort(y);
  add("sort number 1 of the tape has no derivative");
  inclusive_scan(kernels().kernel("most"), x, y);
  add("scan number 1 of the tape, by kernel 'most' (test.br:29), has no derivative");
  const auto fractions = blank<shortfixed>(2);
  run("pack", x, fractions);
  run("unpack", fractions, y);
  add("kernel 'unpack' (test.br:26) reads a fixed-point number");
  run("square", x, y);
  const Scalar<double> sound = total(y);
  for (const auto& [loss, words] : cases) EXPECT_TRUE(is_refused(loss, words));
  EXPECT_TRUE(holds(tape.gradient(sound, x), {2.0, 6.0}));
}

TEST_F(Tapes, AReductionToAPlainVariableIsRefused) {
  double sum = 0;
  run("total", x, sum);
  EXPECT_TRUE(is_refused(
      total(x),
      "kernel 'total' (test.br:5) reduces a value that depends on a source into a plain"));
}

TEST_F(Tapes, AWayThroughTheHostIsRefused) {
  const Scalar<double> early = total(x);
  run("times", x, early.value(), y);
  const Scalar<double> by_constant = total(y);
  y.read(std::vector{4.0, 4.0});
  const Scalar<double> by_upload = total(y);
  EXPECT_TRUE(is_refused(Scalar<double>(2 * early.value()), "a target that the host made"));
  EXPECT_TRUE(is_refused(by_constant, "a later constant of kernel 'times'"));
  EXPECT_TRUE(is_refused(by_upload, "later data from the host for kernel 'total'"));
  EXPECT_TRUE(holds(tape.gradient(early, x), {1.0, 1.0}));
}

TEST_F(Tapes, AChangeByAnotherLibraryIsRefused) {
  if (std::string(backend_name()) == "opencl") GTEST_SKIP();
  run("square", x, y);
  {
    const Loan<double> loan(y);
  }
  EXPECT_TRUE(is_refused(total(y), "another library"));
}

TEST_F(Tapes, SoIsWhatAnotherLibraryMakesOfASourceThatNoKernelHasRead) {
  if (std::string(backend_name()) == "opencl") GTEST_SKIP();
  {
    const Loan<const double> source(x);
    const Loan<double> result(y);
  }
  EXPECT_TRUE(is_refused(total(y), "another library"));
}

TEST_F(Tapes, BadQuestionsAreRefused) {
  run("square", x, y);
  const Scalar<double> loss = total(y);
  EXPECT_TRUE(is_refused(y, "the loss is <2> of double, not one number"));
  EXPECT_TRUE(is_refused(total(y), "not recording"));
  EXPECT_TRUE(is_refused(Scalar<int>(1), "target 0 is int"));
  const brook::stream misshapen = tape.vjp({y}, {x}, {blank<double>(3)})[0].stream();
  EXPECT_NE(std::string(misshapen.errorLog()).find("cotangent 0 is <3> of double"),
            std::string::npos);
  const Tape outer;
  EXPECT_TRUE(is_refused(loss, "another tape is recording"));
  use_exceptions();
  EXPECT_THROW(tape.gradient(loss, x), Exception);
  use_exceptions(false);
}

TEST_F(Tapes, AFailedCallSpoilsTheGradient) {
  run("put", x, y);
  EXPECT_TRUE(is_refused(total(y), "kernel 'put'"));
}

}  // namespace
}  // namespace freshet::test
