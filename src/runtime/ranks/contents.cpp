#include "runtime/ranks/contents.h"

#include <algorithm>
#include <functional>

#include "runtime/ranks/agreement.h"
#include "support/numbers.h"

namespace freshet::runtime {
namespace {

constexpr size_t kLeastRowBytes = 256;

void feed_back(const std::byte* __restrict top, std::byte* __restrict first,
               std::byte* __restrict second, std::byte* __restrict third, size_t count) {
  for (size_t i = 0; i < count; i++) {
    first[i] ^= top[i];
    second[i] ^= top[i];
    third[i] ^= top[i];
  }
}

// Cuts the bytes into rows, and returns the CRC-64 of each column of bits, as 64 rows. That goes at
// the speed of memory, and never mixes two bytes of a row.
std::vector<std::byte> column_checks(std::span<const std::byte> bytes, size_t row_bytes) {
  constexpr size_t kDegree = 64;  // of x^64 + x^4 + x^3 + x + 1
  const auto start = bytes.first(std::min(bytes.size(), kDegree * row_bytes));
  std::vector<std::byte> ring(start.begin(), start.end());
  const auto slot = [&](size_t row) { return ring.data() + row % kDegree * row_bytes; };
  for (size_t row = kDegree; row * row_bytes < bytes.size(); row++) {
    std::byte* const top = slot(row);
    const auto rest = bytes.subspan(row * row_bytes);
    feed_back(top, slot(row - 1), slot(row - 3), slot(row - 4), row_bytes);
    std::transform(rest.data(), rest.data() + std::min(rest.size(), row_bytes), top, top,
                   std::bit_xor());
  }
  return ring;
}

}  // namespace

uint64_t hash_of_numbers(std::span<const std::byte> elements) {
  const std::vector<std::byte> checks = column_checks(elements, kLeastRowBytes);
  Hash hash;
  hash.add({reinterpret_cast<const char*>(checks.data()), checks.size()});
  return hash.value();
}

std::vector<uint64_t> hash_each_byte(std::span<const std::byte> elements, uint32_t element_bytes) {
  const std::vector<std::byte> checks =
      column_checks(elements, round_up(kLeastRowBytes, element_bytes));
  std::vector<uint64_t> hashes(element_bytes);
  for (size_t offset = 0; offset < element_bytes; offset++) {
    Hash hash;
    for (size_t at = offset; at < checks.size(); at += element_bytes)
      hash.add(std::to_integer<uint64_t>(checks[at]));
    hashes[offset] = hash.value();
  }
  return hashes;
}

uint64_t hash_of_fields(std::span<const uint64_t> byte_hashes, const ir::Layout& layout) {
  Hash hash;
  for (const auto [type, offset] : layout.fields) {
    for (const uint64_t each : byte_hashes.subspan(offset, size_of(type))) hash.add(each);
  }
  return hash.value();
}

uint64_t hash_of_code(const ir::Kernel& kernel) {
  Hash constants;
  for (const ir::Array& array : kernel.arrays) {
    for (const uint64_t bits : array.contents) constants.add(bits);
  }
  uint64_t sum = constants.value();
  ir::walk(kernel, [&](const ir::Instr& instr) {
    sum += Hash::of_pair(instr.bits, static_cast<uint64_t>(instr.op));
  });
  return sum;
}

uint64_t hash_of_meaning(const graph::Collective& collective) {
  Hash hash;
  hash.add(collective.choices);
  hash.add(collective.is_exclusive ? 1 : 0);
  if (collective.fold != nullptr) hash.add(hash_of_code(*collective.fold));
  return hash.value();
}

std::vector<ir::Param> known_params(const graph::Routine& routine) {
  using ir::Role;
  if (routine.collective == nullptr) return {};
  const graph::Collective& collective = *routine.collective;
  if (collective.fold == nullptr)  // its scalars are all numbers
    return {{"", Role::Scalar, ir::Layout::of(ir::Type::U64, routine.scalar_words)}};
  std::vector<ir::Param> params;
  uint32_t next_port = 2;
  size_t next_scalar = collective.is_exclusive ? 1 : 0;
  for (ir::Param param : collective.fold->params) {
    if (param.role == Role::Input) {
      param.binding = 0;
    } else if (param.role == Role::Target && collective.is_exclusive) {
      param = {"", Role::Scalar, param.layout};  // the initial value
    } else if (param.role == Role::Gather && next_port < routine.ports.size()) {
      param.binding = next_port++;
    } else if (param.role == Role::Scalar && next_scalar < routine.scalars.size()) {
      param.binding = routine.scalars[next_scalar++].first_word * sizeof(uint64_t);
    } else {
      continue;
    }
    params.push_back(std::move(param));
  }
  return params;
}

uint32_t port_of_moved_elements(const graph::Routine& routine) {
  using Kind = graph::Collective::Kind;
  constexpr size_t kPortsWithResults = 4;
  if (routine.is_copy()) return 0;
  if (routine.collective == nullptr || routine.ports.size() != kPortsWithResults)
    return graph::kNone;
  const Kind kind = routine.collective->kind;
  return kind == Kind::Sort ? 2 : kind == Kind::Compaction ? 0 : graph::kNone;
}

}  // namespace freshet::runtime
