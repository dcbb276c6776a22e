// One body of tests for both drivers, with hand-written kernels.
#include "backend/gpu/driver.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <future>
#include <numeric>
#include <random>
#include <vector>

#include "backend/cache.h"
#include "backend/cuda/driver.h"
#include "backend/opencl/driver.h"

namespace freshet::backend::gpu {
namespace {

using Words = std::vector<uint32_t>;
using Bytes = std::vector<uint8_t>;

// Every test kernel has the buffers `out` and `in`, the scalars `s.n` and `s.k`, and an index `i`.
constexpr const char* kCudaHead = R"(
typedef unsigned uint;
#define as_float __uint_as_float
#define as_uint __float_as_uint
struct Scalars { uint n, k; };
extern "C" __global__ void test(uint* out, const uint* in, Scalars s) {
  uint i = ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x) * blockDim.x +
           threadIdx.x;
)";

constexpr const char* kOpenClHead = R"(
typedef struct { uint n, k; } Scalars;
__kernel void test(__global char* out_base, ulong out_offset, __global const char* in_base,
                   ulong in_offset, Scalars s) {
  __global uint* out = (__global uint*)(out_base + out_offset);
  __global const uint* in = (__global const uint*)(in_base + in_offset);
  uint i = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) +
           get_global_id(0);
)";

// Takes `k` steps, so that a large `k` keeps the device busy while the host runs ahead.
constexpr const char* kScramble = R"(
  uint x = in ? in[i] : i;
  for (uint step = 0; step < s.k; step++) x = (x ^ x >> 15) * 0x2c1b3c6du + 1;
  out[i] = x;
)";
constexpr uint32_t kSlow = 200000;
constexpr uint32_t kGroupSize = 64;

Words scrambled(Words words, uint32_t steps) {
  for (uint32_t& x : words) {
    for (uint32_t step = 0; step < steps; step++) x = (x ^ x >> 15) * 0x2c1b3c6dU + 1;
  }
  return words;
}

Words counting(size_t count, uint32_t first = 0) {
  Words words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

// No two nearby stretches are alike, so a misplaced piece shows.
Bytes pattern(size_t count) {
  Words words = scrambled(counting(count / 4 + 1, count), 1);
  Bytes bytes(count);
  std::memcpy(bytes.data(), words.data(), count);
  return bytes;
}

struct Backend {
  const char* name;
  std::vector<vendor::Offer> (*find_devices)();
};

void PrintTo(const Backend& backend, std::ostream* out) { *out << backend.name; }

class DriverTest : public testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    std::vector<vendor::Offer> offers;
    try {
      offers = GetParam().find_devices();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
    driver = offers.front().open();
    is_gpu = offers.front().is_gpu;
  }

  void TearDown() override {
    if (driver) finish();
  }

  Queue& queue() const { return driver->queue(); }
  void finish() const { queue().finish(); }

  Source source(const std::string& body) const {
    const bool is_cuda = driver->language() == Language::Cuda;
    return {(is_cuda ? kCudaHead : kOpenClHead) + ("if (i >= s.n) return;\n" + body + "}"), "test"};
  }

  Function& load(const std::string& body) {
    return *functions.emplace_back(driver->load(source(body), Effort::Compile));
  }

  Address allocate(uint64_t bytes, Place place = Place::Device) {
    return {buffers.emplace_back(driver->allocate(bytes, place)).get()};
  }

  template <class T>
  Address holding(const std::vector<T>& values, Place place = Place::Device) {
    const Address address = allocate(values.size() * sizeof(T), place);
    queue().upload(address, values.data(), values.size() * sizeof(T), 0);
    return address;
  }

  template <class T = uint32_t>
  std::vector<T> fetch(Address address, size_t count) {
    std::vector<T> values(count);
    queue().download(values.data(), address, count * sizeof(T), queue().submit());
    return values;
  }

  static void run(Function& function, Address out, Address in, uint32_t n, uint32_t k,
                  Order order = Order::After) {
    const std::array addresses = {out, in};
    const std::array scalars = {n, k};
    function.launch({.groups = {(n + kGroupSize - 1) / kGroupSize, 1, 1},
                     .group_size = kGroupSize,
                     .buffers = addresses,
                     .scalars = std::as_bytes(std::span(scalars)),
                     .order = order});
  }

  std::unique_ptr<Driver> driver;
  bool is_gpu = false;
  std::vector<std::unique_ptr<Buffer>> buffers;
  std::vector<std::unique_ptr<Function>> functions;
};

TEST_P(DriverTest, ReportsAtLeastTheLimitsThatItsStandardGuarantees) {
  const auto& limits = driver->limits();
  EXPECT_FALSE(driver->name().empty());
  EXPECT_GE(limits.max_group_size, kGroupSize);
  EXPECT_GE(limits.shared_bytes, 32U << 10);
  EXPECT_GE(limits.parameter_bytes, 1024U);
  EXPECT_GE(limits.max_allocation, 128U << 20);
  EXPECT_EQ(limits.shuffle_width != 0, limits.is_nvidia);
  const Function& function = load(kScramble);
  EXPECT_GE(function.max_group_size(), kGroupSize);
  EXPECT_GE(function.resident_groups(kGroupSize), 1U);
}

TEST_P(DriverTest, PassesOffsetsScalarsAndNullBuffers) {
  Function& scramble = load(kScramble);
  const Address in = holding(counting(1000));
  const Address out = holding(Words(1000, 7));
  run(scramble, out + 4, in + 40, 500, 3);
  run(scramble, out + 2400, {}, 400, 1);
  EXPECT_EQ(fetch(out, 1), Words{7});
  EXPECT_EQ(fetch(out + 4, 500), scrambled(counting(500, 10), 3));
  EXPECT_EQ(fetch(out + 2004, 99), Words(99, 7));
  EXPECT_EQ(fetch(out + 2400, 400), scrambled(counting(400), 1));
}

TEST_P(DriverTest, LaunchesGroupsInThreeDimensions) {
  constexpr uint32_t kCount = 2 * 3 * 5 * kGroupSize;
  const std::array addresses = {holding(Words(kCount)), Address{}};
  const std::array scalars = {kCount, 0U};
  load(kScramble).launch({{2, 3, 5}, kGroupSize, addresses, std::as_bytes(std::span(scalars))});
  EXPECT_EQ(fetch(addresses[0], kCount), counting(kCount));
}

TEST_P(DriverTest, KeepsFloatsExact) {
  constexpr uint32_t kCount = 4096;
  std::mt19937 random(1);
  std::vector<float> in(kCount + 2);
  for (float& value : in) value = std::uniform_real_distribution(0.5F, 2.0F)(random);
  const Address out = allocate(kCount * 16);
  Function& arithmetic = load(R"(
    float a = as_float(in[i]), b = as_float(in[i + 1]), c = as_float(in[i + 2]);
    out[4 * i] = as_uint(a * b - c);
    out[4 * i + 1] = as_uint(a / b);
    out[4 * i + 2] = as_uint(sqrt(a));
    out[4 * i + 3] = as_uint(a * as_float(s.k));
  )");
  constexpr float kTiny = 1e-40F;
  run(arithmetic, out, holding(in), kCount, std::bit_cast<uint32_t>(kTiny));
  const auto got = fetch<float>(out, kCount * 4);
  for (size_t i = 0; i < kCount; i++) {
    ASSERT_EQ(got[4 * i], in[i] * in[i + 1] - in[i + 2]) << "contracted";
    if (driver->limits().has_exact_division) {
      ASSERT_EQ(got[4 * i + 1], in[i] / in[i + 1]);
      ASSERT_EQ(got[4 * i + 2], std::sqrt(in[i]));
    }
    if (driver->limits().has_denormals) {
      ASSERT_EQ(got[4 * i + 3], in[i] * kTiny);
    }
  }
}

TEST_P(DriverTest, CompilesASourceOnce) {
  if (cache::folder().empty()) GTEST_SKIP() << "there is no cache folder";
  const uint32_t novelty = std::random_device()();
  Source fresh = source("out[i] = " + std::to_string(novelty) + "u;");
  const uint64_t misses = cache::misses();
  EXPECT_EQ(driver->load(fresh, Effort::CacheOnly), nullptr);
  EXPECT_NE(driver->load(fresh, Effort::Compile), nullptr);
  const auto cached = driver->load(fresh, Effort::CacheOnly);
  ASSERT_NE(cached, nullptr);
  EXPECT_EQ(cache::misses(), misses + 1);
  const Address out = allocate(4);
  run(*cached, out, {}, 1, 0);
  EXPECT_EQ(fetch(out, 1), Words{novelty});

  fresh.fast_math = true;
  EXPECT_EQ(driver->load(fresh, Effort::CacheOnly), nullptr);
  EXPECT_NE(driver->load(fresh, Effort::Compile), nullptr);
}

TEST_P(DriverTest, QuotesTheCompilersComplaint) {
  try {
    load("out[i] = undeclared_name;");
    FAIL() << "it compiled";
  } catch (const Error& error) {
    EXPECT_NE(std::strstr(error.what(), "undeclared_name"), nullptr) << error.what();
  }
}

TEST_P(DriverTest, SurvivesRunningOutOfMemory) {
  EXPECT_THROW(allocate(uint64_t{1} << 46), OutOfMemory);
  EXPECT_EQ(fetch(holding(counting(9)), 9), counting(9));
}

TEST_P(DriverTest, ClearsExactlyTheBytesAskedFor) {
  for (const Place place : {Place::Device, Place::Host}) {
    for (const auto& [offset, bytes] : {std::pair(0, 256), {3, 61}, {16, 6}, {8, 200}, {5, 0}}) {
      Bytes expected(300, 9);
      const Address address = holding(expected, place);
      driver->zero(address + offset, bytes);
      std::fill_n(expected.begin() + offset, bytes, 0);
      EXPECT_EQ(fetch<uint8_t>(address, 300), expected) << offset << ", " << bytes;
    }
  }
}

TEST_P(DriverTest, ClearsAnOddLengthPastTwoGiB) {
  constexpr uint64_t kBytes = (uint64_t{1} << 31) + 37;
  if (!is_gpu || driver->limits().max_allocation <= kBytes)
    GTEST_SKIP() << "it would be slow, or not fit";
  const Address address = allocate(kBytes + 1);
  const Bytes nines(2, 9);
  const Address middle = address + ((1 << 30) - 1);
  const Address end = address + (kBytes - 1);
  for (const Address place : {middle, end}) queue().upload(place, nines.data(), 2, 0);
  driver->zero(address, kBytes);
  EXPECT_EQ(fetch<uint8_t>(middle, 2), (Bytes{0, 0}));
  EXPECT_EQ(fetch<uint8_t>(end, 2), (Bytes{0, 9}));
}

TEST_P(DriverTest, CopiesRowsBetweenAnyTwoPlaces) {
  struct Case {
    uint64_t bytes, count, to_pitch, from_pitch;
  };
  constexpr uint64_t kTo = 37;
  constexpr uint64_t kFrom = 90;
  for (const Case& rows : {Case{100, 1, 0, 0}, {7, 20, 13, 31}, {8, 5, 8, 0}, {2, 70000, 3, 2}}) {
    const Bytes source = pattern(kFrom + (rows.count - 1) * rows.from_pitch + rows.bytes);
    const Bytes blank(kTo + (rows.count - 1) * rows.to_pitch + rows.bytes, 9);
    Bytes expected = blank;
    for (uint64_t row = 0; row < rows.count; row++) {
      std::memcpy(&expected[kTo + row * rows.to_pitch], &source[kFrom + row * rows.from_pitch],
                  rows.bytes);
    }
    for (const Place to_place : {Place::Device, Place::Host}) {
      for (const Place from_place : {Place::Device, Place::Host}) {
        const Address to = holding(blank, to_place);
        const Piece first = {to + kTo, holding(source, from_place) + kFrom, rows.bytes};
        driver->copy({first, rows.count, rows.to_pitch, rows.from_pitch});
        EXPECT_TRUE(fetch<uint8_t>(to, blank.size()) == expected)
            << rows.count << " rows from " << int(from_place) << " to " << int(to_place);
      }
    }
  }
}

TEST_P(DriverTest, CopiesRowsWithinOneBuffer) {
  for (const uint64_t to_pitch : {12, 20}) {
    Bytes expected = pattern(400);
    const Address address = holding(expected);
    driver->copy({{address + 203, address + 5, 9}, 8, to_pitch, 12});
    for (size_t row = 0; row < 8; row++) {
      std::memcpy(&expected[203 + row * to_pitch], &expected[5 + row * 12], 9);
    }
    EXPECT_EQ(fetch<uint8_t>(address, 400), expected);
  }
}

TEST_P(DriverTest, TransfersAnySizeAtAnyOffset) {
  for (const size_t bytes : {1, 4097, (256 << 10) + 1, (3 << 20) - 1, (33 << 20) + 5}) {
    const Bytes data = pattern(bytes);
    const Address address = allocate(bytes + 4);
    driver->zero(address, bytes + 4);
    queue().upload(address + 3, data.data(), bytes, queue().submit());
    Bytes back(bytes + 6, 9);
    queue().download(&back[1], address, bytes + 4, queue().submit());
    EXPECT_EQ(std::memcmp(&back[4], data.data(), bytes), 0) << bytes;
    EXPECT_EQ((Bytes{back[0], back[3], back[bytes + 4], back[bytes + 5]}), (Bytes{9, 0, 0, 9}));
  }
}

TEST_P(DriverTest, AnUploadCapturesItsBytesAndWaitsForEarlierReaders) {
  Function& scramble = load(kScramble);
  const Address in = holding(counting(8));
  const Address out = allocate(96);
  run(scramble, out, {}, 8, kSlow);
  run(scramble, out + 32, in, 8, 1);
  Words next = counting(8, 100);
  queue().upload(in, next.data(), 32, queue().submit());
  next.assign(8, 0);
  run(scramble, out + 64, in, 8, 1);
  EXPECT_EQ(fetch(out + 32, 8), scrambled(counting(8), 1));
  EXPECT_EQ(fetch(out + 64, 8), scrambled(counting(8, 100), 1));
}

TEST_P(DriverTest, TicketsAdvanceOnlyWithWork) {
  EXPECT_TRUE(queue().has_reached(0));
  Function& scramble = load(kScramble);
  const Address out = allocate(32);
  Ticket last = queue().submit();
  for (int round = 0; round < 200; round++) {
    run(scramble, out, {}, 8, round);
    const Ticket ticket = queue().submit();
    ASSERT_GT(ticket, last);
    ASSERT_EQ(queue().submit(), ticket);
    last = ticket;
  }
  while (!queue().has_reached(last)) std::this_thread::yield();
  EXPECT_TRUE(queue().has_reached(last - 150));
  EXPECT_EQ(fetch(out, 8), scrambled(counting(8), 199));
}

TEST_P(DriverTest, ResultsInHostMemoryAreThereWhenTheWaitEnds) {
  constexpr uint32_t kCount = 2000;
  Function& scramble = load(kScramble);
  const Address host = allocate(kCount * 4, Place::Host);
  const Address device = allocate(kCount * 4);
  ASSERT_EQ(reinterpret_cast<uintptr_t>(host.buffer->host) % 256, 0U);
  for (uint32_t round = 0; round < 300; round++) {
    std::memcpy(host.buffer->host, counting(kCount, round).data(), kCount * 4);
    if (driver->host_memory() == HostMemory::Mapped) {
      run(scramble, host, host, kCount, 1);
    } else {
      driver->copy({{device, host, kCount * 4}});
      run(scramble, device, device, kCount, 1);
      driver->copy({{host, device, kCount * 4}});
    }
    const Words expected = scrambled(counting(kCount, round), 1);
    finish();
    ASSERT_EQ(std::memcmp(host.buffer->host, expected.data(), kCount * 4), 0) << round;
  }
}

TEST_P(DriverTest, LaunchesBesideEachOtherStillFollowAndPrecedeTheRest) {
  constexpr uint32_t kParts = 6;
  Function& scramble = load(kScramble);
  const Address data = holding(counting(kParts));
  Words expected = counting(kParts);
  for (int round = 0; round < 3; round++) {
    run(scramble, data, data, kParts, kSlow);
    for (uint32_t part = 0; part < kParts; part++) {
      run(scramble, data + 4 * part, data + 4 * part, 1, part * kSlow / 8,
          part == 0 ? Order::After : Order::Beside);
      expected[part] = scrambled({expected[part]}, kSlow + part * kSlow / 8)[0];
    }
  }
  EXPECT_EQ(fetch(data, kParts), expected);
}

// Each chunk is uploaded while the one before is computed and the one before that is downloaded.
TEST_P(DriverTest, ChunksFlowThroughTwoPairsOfBuffers) {
  constexpr uint32_t kCount = 300000;
  constexpr uint32_t kChunks = 8;
  Function& scramble = load(kScramble);
  const std::array in = {allocate(kCount * 4), allocate(kCount * 4)};
  const std::array out = {allocate(kCount * 4), allocate(kCount * 4)};
  std::array<Ticket, 2> computed = {};
  std::array<std::future<void>, 2> downloads;
  std::vector<Words> results(kChunks, Words(kCount));
  for (uint32_t chunk = 0; chunk < kChunks; chunk++) {
    const size_t side = chunk % 2;
    queue().upload(in[side], counting(kCount, chunk).data(), kCount * 4, computed[side]);
    if (downloads[side].valid()) downloads[side].get();
    run(scramble, out[side], in[side], kCount, 2);
    computed[side] = queue().submit();
    downloads[side] = std::async(std::launch::async, &Queue::download, &queue(),
                                 results[chunk].data(), out[side], kCount * 4, computed[side]);
  }
  for (auto& download : downloads) download.get();
  for (uint32_t chunk = 0; chunk < kChunks; chunk++) {
    EXPECT_TRUE(results[chunk] == scrambled(counting(kCount, chunk), 2)) << chunk;
  }
}

// The kernel waits for a signal that the host gives only after its transfers are done.
TEST_P(DriverTest, TransfersOverlapARunningKernel) {
  if (driver->host_memory() != HostMemory::Mapped) GTEST_SKIP() << "kernels cannot see the host";
  Function& gate = load(R"(
    uint patience = s.k;
    while (*(volatile const uint*)in == 0 && patience > 0) patience--;
    out[0] = patience > 0;
  )");
  const Bytes data = pattern(100000);
  const Address earlier = holding(data);
  const Address later = allocate(data.size());
  const Address was_released = allocate(4);
  const Address signal = holding(Words{0}, Place::Host);
  Bytes back = fetch<uint8_t>(earlier, data.size());
  const Ticket before = queue().submit();

  run(gate, was_released, signal, 1, 3000000);
  const Ticket after = queue().submit();
  queue().upload(later, data.data(), data.size(), before);
  back.assign(data.size(), 0);
  queue().download(back.data(), earlier, data.size(), before);
  EXPECT_TRUE(back == data);
  // Watching the upload land needs a download that does not wait for the queue.
  for (back.assign(data.size(), 0); back != data && !queue().has_reached(after);) {
    queue().download(back.data(), later, data.size(), before);
  }
  std::atomic_ref(*reinterpret_cast<uint32_t*>(signal.buffer->host)) = 1;
  EXPECT_EQ(fetch(was_released, 1), Words{1});
}

const std::vector<Backend> kBackends = {
#ifdef FRESHET_HAS_CUDA
    {"cuda", cuda::find_devices},
#endif
#ifdef FRESHET_HAS_OPENCL
    {"opencl", opencl::find_devices},
#endif
};

INSTANTIATE_TEST_SUITE_P(, DriverTest, testing::ValuesIn(kBackends),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(DriverTest);

}  // namespace
}  // namespace freshet::backend::gpu
