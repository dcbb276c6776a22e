// What both drivers do when a call into the vendor's library fails, or a kernel faults.
#include <freshet/module.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <set>

#include "backend/cuda/driver.h"
#include "backend/opencl/driver.h"
#include "standin/fixture.h"

namespace freshet::standin {
namespace {

using backend::Order;
using backend::gpu::Driver;

struct Vendor {
  const char* name;
  std::vector<backend::vendor::Offer> (*find_devices)();
  // The calls whose failure leaves the order or the results of the work in doubt.
  std::set<std::string> fatal;
  const char* allocator;
};

void PrintTo(const Vendor& vendor, std::ostream* out) { *out << vendor.name; }

// Uses all that a driver offers, with transfers long enough for helper threads, and tells whether
// the bytes came out right.
bool make_round_trip(Driver& driver) {
  constexpr uint64_t kBytes = 1200 << 10;
  constexpr uint64_t kRow = 1024;
  static const std::vector<uint64_t> sent = [] {
    std::vector<uint64_t> words(kBytes / sizeof(uint64_t));
    std::iota(words.begin(), words.end(), 1);
    return words;
  }();
  const auto first = driver.allocate(kBytes, Place::Device);
  const auto second = driver.allocate(kBytes, Place::Device);
  const auto pinned = driver.allocate(kRow, Place::Host);
  const Address from{first.get()};
  const Address to{second.get()};
  const auto function = load_kernel(driver);

  driver.queue().upload(from, sent.data(), kBytes, 0);
  for (const Order order : {Order::After, Order::Beside, Order::Beside, Order::Beside}) {
    function->launch({.buffers = {&from, 1}, .order = order});
  }
  driver.copy({{to, from, kRow}, kBytes / kRow, kRow, kRow});
  driver.copy({{{pinned.get()}, to, kRow}});
  driver.zero(to, kRow);
  driver.copy({{to, {pinned.get()}, kRow}});
  const backend::Ticket done = driver.queue().submit();
  while (!driver.queue().has_reached(done)) {
  }
  std::vector<uint64_t> received(sent.size());
  driver.queue().download(received.data(), to, kBytes, done);
  return std::memcmp(received.data(), sent.data(), kBytes) == 0;
}

// Twice, and never as a lack of memory, which the runtime would try to make good.
void expect_faulted(Driver& driver) {
  for (int attempt = 0; attempt < 2; attempt++) {
    const backend::Ticket ticket = driver.queue().submit();
    try {
      attempt == 0 ? driver.queue().wait(ticket) : void(driver.queue().has_reached(0));
      ADD_FAILURE() << "the fault was forgotten";
    } catch (const backend::Error& error) {
      EXPECT_EQ(dynamic_cast<const backend::OutOfMemory*>(&error), nullptr);
    }
  }
  EXPECT_THROW(make_round_trip(driver), backend::Error);
}

class Failures : public Scripted, public testing::WithParamInterface<Vendor> {
 protected:
  void SetUp() override {
    Scripted::SetUp();
    const std::string absence = complaint_of([&] { offer = GetParam().find_devices().front(); });
    if (!absence.empty()) GTEST_SKIP() << absence;
  }

  static bool is_fatal(const std::string& function) {
    return GetParam().fatal.contains(function.substr(0, function.find('_')));
  }

  backend::vendor::Offer offer;
};

TEST_P(Failures, OfEachCallInTurnAreReportedAndLeakNothing) {
  std::set<std::string> tried;
  for (int calls = 0; calls == 0 || !plot.failed.empty(); calls++) {
    plot = {.calls_before_failure = calls, .misuses = plot.misuses};
    std::unique_ptr<Driver> driver;
    const std::string complaint = complaint_of([&] {
      driver = offer.open();
      EXPECT_TRUE(make_round_trip(*driver)) << plot.failed;
    });
    plot.calls_before_failure = -1;
    SCOPED_TRACE(plot.failed + ": " + complaint);
    tried.insert(plot.failed);
    if (!complaint.empty()) {
      EXPECT_TRUE(mentions(complaint, "could not"));
    }
    if (driver && complaint_of([&] { driver->queue().finish(); }).empty()) {
      EXPECT_TRUE(make_round_trip(*driver));
    } else if (driver) {
      EXPECT_TRUE(is_fatal(plot.failed));
      expect_faulted(*driver);
    }
    driver.reset();
    ASSERT_EQ(live_objects, 0);
  }
  EXPECT_GE(tried.size(), 18U);
}

TEST_P(Failures, ToAllocateAreOutOfMemory) {
  const auto driver = offer.open();
  plot.failing = GetParam().allocator;
  EXPECT_THROW(driver->allocate(100, Place::Device), backend::OutOfMemory);
  EXPECT_THROW(driver->allocate(100, Place::Host), backend::OutOfMemory);
}

TEST_P(Failures, OfAKernelStickThoughLaterWorkIsAccepted) {
  for (const bool is_late : {false, true}) {
    plot = {.reports_faults_late = is_late};
    const auto driver = offer.open();
    ASSERT_TRUE(make_round_trip(*driver));
    plot.next_kernel_faults = true;
    EXPECT_THROW(make_round_trip(*driver), backend::Error);
    expect_faulted(*driver);
  }
}

TEST_P(Failures, ToLoadTheCopyingKernelCostOnlyTime) {
  const auto device = backend::gpu::make_device(offer.open());
  const auto on_device = device->allocate(256, Place::Device);
  const auto on_host = device->allocate(256, Place::Host);
  std::array<uint8_t, 256> bytes;
  std::iota(bytes.begin(), bytes.end(), 0);
  device->upload({on_device.get()}, bytes.data(), bytes.size(), 0);
  std::vector<backend::Piece> pieces;
  for (uint64_t i = 0; i < 4; i++)
    pieces.push_back({{on_host.get(), i}, {on_device.get(), 50 * i}, 1});
  plot.failing = device->traits().has_raw_pointers ? "cuModuleLoadData" : "clBuildProgram";
  device->copy_together(pieces);
  device->wait(device->submit());
  EXPECT_EQ(plot.failed, plot.failing);
  EXPECT_EQ(std::memcmp(on_host->host, "\0\x32\x64\x96", 4), 0);
}

// Exits with 0 if every way of waiting reports the fault.
void meet_a_fault(const char* backend) {
  const auto expect_error = [](const brook::stream& stream, const char* step) {
    const std::string log = stream.errorLog();
    if (mentions(log, "could not")) return;
    std::fprintf(stderr, "after %s, the log is '%s'\n", step, log.c_str());
    std::_Exit(1);
  };
  setenv("FRESHET_BACKEND", backend, 1);
  plot.reports_faults_late = true;
  plot.next_kernel_faults = true;
  const Kernel twice =
      Module("kernel void twice(int a<>, out int b<>) { b = 2 * a; }").kernel("twice");
  for (const unsigned length : {10U, 1U << 20, 10U, 1U << 20}) {
    std::vector<int> values(length, 1);
    const brook::Stream<int> in{length};
    const brook::Stream<int> out{length};
    in.read(values);
    twice(in, out);
    out.write(values);
    expect_error(out, "write");
    twice(in, out);
    out.write(values, "async");
    out.finish();
    expect_error(out, "async write");
    twice(out, out);
    while (!out.isSync()) {
    }
    expect_error(out, "isSync");
    twice(out, out);
    brook::finish();
    out.finish();
    expect_error(out, "finish");
    in.errorLog();
  }
  std::exit(0);
}

TEST_P(Failures, OfAKernelMarkEveryLaterResultOfAProgram) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(meet_a_fault(GetParam().name), testing::ExitedWithCode(0), "");
}

const std::vector<Vendor> kVendors = {
#ifdef FRESHET_HAS_CUDA
    {"cuda",
     backend::cuda::find_devices,
     {"cuEventRecord", "cuStreamWaitEvent", "cuStreamWriteValue32", "cuStreamQuery"},
     "cuMem"},
#endif
#ifdef FRESHET_HAS_OPENCL
    {"opencl",
     backend::opencl::find_devices,
     {"clFlush", "clEnqueueMarkerWithWaitList", "clGetEventInfo", "clWaitForEvents"},
     "clCreateBuffer"},
#endif
};

INSTANTIATE_TEST_SUITE_P(, Failures, testing::ValuesIn(kVendors),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Failures);

}  // namespace
}  // namespace freshet::standin
