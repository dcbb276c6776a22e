// Hashes of what a host gives to streams and calls, which tell whether every rank gave the same.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/collective.h"
#include "graph/routine.h"

namespace freshet::runtime {

uint64_t hash_of_numbers(std::span<const std::byte> elements);

// The padding of a struct may hold anything, and only a kernel knows where it is. So there is first
// a hash for each byte of the struct, over all elements, and later one of those that count.
std::vector<uint64_t> hash_each_byte(std::span<const std::byte> elements, uint32_t element_bytes);
uint64_t hash_of_fields(std::span<const uint64_t> byte_hashes, const ir::Layout& layout);

// Of its operations and constants, in any order. A program may write its kernels as it runs.
uint64_t hash_of_code(const ir::Kernel& kernel);
// Of what it does, apart from its arguments.
uint64_t hash_of_meaning(const graph::Collective& collective);

// These two are for a copy or a collective, which has no code.
// Those of its parameters whose fields are known.
std::vector<ir::Param> known_params(const graph::Routine& routine);
// The port whose elements come to its last port as they are, or else graph::kNone.
uint32_t port_of_moved_elements(const graph::Routine& routine);

}  // namespace freshet::runtime
