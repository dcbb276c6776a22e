// The ranks that run this program together.
#pragma once

#include <span>

#include "runtime/memory/ledger.h"
#include "runtime/ranks/agreement.h"
#include "runtime/ranks/settings.h"
#include "split/delivery.h"

namespace freshet::runtime {

// Never destroyed. It parts from the others at exit, or when the program finalizes MPI.
class World {
 public:
  // Joins the others on first use. Null unless the program runs on ranks.
  static World* current();
  // Before that: joins those of an MPI_Comm instead. Throws Exception.
  static void adopt(std::span<const std::byte> communicator);
  // When the library is loaded. If this process is to be a rank, the others will wait for it.
  static void expect();
  // So it joins them at the latest when it ends, though it has used no stream.
  static void join_before_exit();

  uint32_t rank() const { return link.rank(); }
  uint32_t ranks() const { return link.ranks(); }

  // Carries out a delivery of elements between host arrays, which may be the same. Each starts at
  // the first element that this rank holds or wants. Returns the bytes that it has sent.
  uint64_t deliver(const split::Delivery& delivery, uint32_t element_bytes, const std::byte* held,
                   std::byte* wanted);
  // The same, counted as an exchange.
  void deliver(const split::Delivery& delivery, uint32_t element_bytes, const std::byte* held,
               std::byte* wanted, Ledger& ledger);
  // The first of the ranks' texts that is not empty, as far as it fits a line or two.
  std::string first_of(std::string_view own);

  const SplitMode mode;
  const bool takes_device_pointers;  // its MPI does
  Link link;
  Agreement agreement;
  uint32_t place_on_machine = 0;  // among the ranks that share it

 private:
  World(SplitMode its_mode, std::span<const std::byte> communicator);

  static void join(SplitMode its_mode, std::span<const std::byte> communicator);
  static void part(int status);
  void share_machine();
};

}  // namespace freshet::runtime
