#include "backend/vendor/staging.h"

#include <gtest/gtest.h>

#include <atomic>
#include <cstring>
#include <numeric>

namespace freshet::backend::vendor {
namespace {

// A device that puts off every copy until it is waited for, which exposes any missing wait.
class LazyDevice {
 public:
  explicit LazyDevice(size_t bytes) : memory(bytes) {}

  Staging staging(uint32_t threads, uint64_t slice_bytes) {
    const auto make_slice = [this](uint64_t bytes) {
      auto slice = std::make_unique<LazySlice>(*this, bytes);
      const std::lock_guard lock(mutex_);
      slices.push_back(slice.get());
      return slice;
    };
    return Staging(make_slice, {threads, slice_bytes});
  }

  void drain() {
    for (Slice* slice : slices) slice->wait();
  }

  std::vector<uint8_t> memory;
  std::vector<Slice*> slices;
  std::atomic<int> waits = 0;
  bool has_faulted = false;

 private:
  class LazySlice final : public Slice {
   public:
    LazySlice(LazyDevice& device, uint64_t bytes) : device_(device), bytes_(bytes) {}

    std::byte* bytes() override { return bytes_.data(); }
    void send(Address to, uint64_t offset, uint64_t count) override {
      ASSERT_LE(offset + count, bytes_.size());
      pending_.push_back({&device_.memory[to.offset], &bytes_[offset], count});
    }
    void fetch(Address from, uint64_t count) override {
      ASSERT_LE(count, bytes_.size());
      pending_.push_back({bytes_.data(), &device_.memory[from.offset], count});
    }
    void wait() override {
      if (device_.has_faulted) throw Error("faulted");
      device_.waits++;
      for (const Copy& copy : pending_) std::memcpy(copy.to, copy.from, copy.count);
      pending_.clear();
    }

   private:
    struct Copy {
      void* to;
      const void* from;
      uint64_t count;
    };

    LazyDevice& device_;
    std::vector<std::byte> bytes_;
    std::vector<Copy> pending_;
  };

  std::mutex mutex_;
};

std::vector<uint8_t> pattern(size_t count) {
  std::vector<uint8_t> bytes(count);
  for (size_t i = 0; i < count; i++) bytes[i] = (i + count) % 251;
  return bytes;
}

TEST(Staging, MovesEveryByteWithAFixedSetOfSlices) {
  constexpr uint32_t kThreads = 5;
  LazyDevice device(300000);
  Staging staging = device.staging(kThreads, 1024);
  for (const size_t bytes : {0, 1, 1023, 1024, 1025, 4096, 299993, 100, 200000}) {
    const auto data = pattern(bytes);
    staging.upload({nullptr, 7}, data.data(), bytes);
    device.drain();
    ASSERT_TRUE(std::equal(data.begin(), data.end(), device.memory.begin() + 7)) << bytes;
    std::vector<uint8_t> back(bytes);
    staging.download(back.data(), {nullptr, 7}, bytes);
    ASSERT_TRUE(back == data) << bytes;
  }
  EXPECT_LE(device.slices.size(), 4 * kThreads);
}

TEST(Staging, SmallUploadsDoNotWaitForEachOther) {
  const auto data = pattern(1000);
  LazyDevice device(data.size());
  Staging staging = device.staging(4, 1 << 16);
  for (uint64_t at = 0; at < data.size(); at += 10) staging.upload({nullptr, at}, &data[at], 10);
  EXPECT_EQ(device.waits, 0);
  device.drain();
  EXPECT_EQ(device.memory, data);
}

TEST(Staging, PassesOnAFaultAndCarriesOn) {
  LazyDevice device(100000);
  device.memory = pattern(100000);
  Staging staging = device.staging(4, 1024);
  std::vector<uint8_t> back(100000);
  device.has_faulted = true;
  EXPECT_THROW(staging.download(back.data(), {}, back.size()), Error);
  device.has_faulted = false;
  staging.download(back.data(), {}, back.size());
  EXPECT_TRUE(back == device.memory);
}

}  // namespace
}  // namespace freshet::backend::vendor
