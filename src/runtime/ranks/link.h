// This process's link to the other ranks, through the plug-in for its MPI. If MPI fails, the job
// ends. One thread uses it at a time.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/ranks/mpi/abi.h"

namespace freshet::runtime {

inline constexpr double kLongWait = 60;  // seconds, after which a rank says what it waits for

class Link {
 public:
  // With the bytes of an MPI_Comm, or none for the world. Throws std::runtime_error.
  Link(std::span<const std::byte> communicator, void (*before_end)());

  // Whether anybody in this process has started MPI. Throws std::runtime_error.
  static bool has_mpi_started();

  uint32_t rank() const { return rank_; }
  uint32_t ranks() const { return ranks_; }

  // These only start.
  void send(const void* from, uint64_t bytes, uint32_t peer) { use().send(from, bytes, peer); }
  void receive(void* to, uint64_t bytes, uint32_t peer) { use().receive(to, bytes, peer); }
  template <class Item>
  void start_gather(std::span<const Item> own, std::vector<Item>& all) {
    all.resize(own.size() * ranks_);
    use().gather(own.data(), own.size_bytes(), all.data());
  }
  void wait();
  // False if it took longer, or failed. `wait` may follow.
  bool wait_for(double seconds);
  bool is_busy() const { return is_busy_; }

  // Each rank's item, in order.
  template <class Item>
  std::vector<Item> gather(const Item& own) {
    std::vector<Item> all;
    start_gather(std::span(&own, 1), all);
    wait();
    return all;
  }

  // MPI is about to be finalized, by whoever started it.
  void note_end() { has_ended_ = true; }
  bool has_ended() const { return has_ended_; }
  void close() { mpi_->close(); }
  // Prints the reason, and ends every rank.
  [[noreturn]] void end_job(std::string_view reason, int status = 1) const;

 private:
  const FreshetMpi& use();

  const FreshetMpi* mpi_;
  uint32_t rank_ = 0;
  uint32_t ranks_ = 1;
  std::atomic<bool> is_busy_ = false;
  bool has_ended_ = false;
};

}  // namespace freshet::runtime
