// What the library asks of MPI. Open MPI and MPICH have different binary interfaces, so each gets
// a plug-in that is built from plugin.cpp, and only a program that runs on ranks loads one.
#pragma once

#include <cstdint>

inline constexpr uint32_t kFreshetMpiVersion = 2;

struct FreshetMpi {
  uint32_t interface_version;
  uint32_t communicator_bytes;

  // Whether anybody has started MPI, even if it has ended since.
  bool (*has_started)();
  // Works on a duplicate of this MPI_Comm, or with null of the world, and starts MPI if need be.
  // `before_end` is called when anybody finalizes it. Returns what went wrong, or null.
  const char* (*open)(const void* communicator, void (*before_end)(), uint32_t* rank,
                      uint32_t* ranks);
  // Finalizes MPI, if `open` started it.
  void (*close)();
  void (*abort)(int status);

  // These only start. Messages between two ranks arrive in the order in which they were sent.
  void (*send)(const void* from, uint64_t bytes, uint32_t peer);
  void (*receive)(void* to, uint64_t bytes, uint32_t peer);
  void (*gather)(const void* own, uint32_t bytes, void* all);
  // For all that has started, without keeping a core busy for long. It gives up after so many
  // seconds, unless that is 0. Returns what went wrong, or null.
  const char* (*wait)(double seconds);
};

extern "C" __attribute__((visibility("default"))) const FreshetMpi* freshet_mpi();
