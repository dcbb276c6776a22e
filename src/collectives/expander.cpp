#include "collectives/expander.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "runtime/record/arguments.h"

namespace freshet::collectives {
namespace {

constexpr uint32_t kLeastTileBytes = 48 << 10;
constexpr uint32_t kMostTileBytes = 74 << 10;

constexpr uint64_t kCpuChunks = 1024;
constexpr uint64_t kGpuChunks = 65536;

constexpr uint32_t kWordBytes = sizeof(uint64_t);

}  // namespace

// A run fills whole accesses of 16 bytes.
Tile Tile::of(uint32_t bytes, uint32_t words) {
  const uint32_t items = std::bit_floor(kMaxWords / words);
  const uint32_t run = std::min(items, 16 / std::gcd(16U, bytes));
  return {run, items / run};
}

Expander::Expander(const backend::Traits& traits, bool uses_tiles, const ir::Kernel& signature,
                   std::span<const ir::Shape> shapes)
    : traits_(traits), uses_tiles_(uses_tiles), ports_(signature.operand_count) {
  for (const ir::Param& param : signature.params) {
    if (param.role != ir::Role::Scalar) {
      given_.emplace_back(Line{{param.binding}, shapes[param.binding]});
      continue;
    }
    Words words(divide_up(param.layout.size, kWordBytes));
    for (uint32_t i = 0; i < words.size(); i++) words[i].source = param.binding / kWordBytes + i;
    given_.emplace_back(std::move(words));
  }
}

// Three groups should fit a compute unit, so that one's waiting leaves it busy.
uint32_t Expander::tile_bytes() const {
  return std::clamp(traits_.shared_bytes / 3, kLeastTileBytes, kMostTileBytes);
}

// An odd multiple of 16, so that neighbouring instances do not fight over sets of the cache.
int32_t Expander::chunk_length(uint64_t items, uint32_t least) const {
  const bool is_cpu = traits_.host_memory == backend::HostMemory::Unified;
  const uint64_t length = std::max<uint64_t>(least, items / (is_cpu ? kCpuChunks : kGpuChunks));
  return static_cast<int32_t>((divide_up(length, 16) | 1) * 16);
}

Line Expander::add(uint64_t count, uint32_t element_bytes, bool starts_as_zeros) {
  const auto extent = static_cast<uint32_t>(count);
  const auto number = static_cast<uint32_t>(ports_ + expansion_.temporaries.size());
  expansion_.temporaries.push_back({extent, element_bytes, starts_as_zeros});
  return {{number}, {{extent, 1, 1, 1}}};
}

Expander::Argument Expander::literal(const void* data, size_t bytes) {
  Words words;
  for (size_t done = 0; done < bytes; done += kWordBytes) {
    std::memcpy(&words.emplace_back().literal, static_cast<const std::byte*>(data) + done,
                std::min<size_t>(kWordBytes, bytes - done));
  }
  return words;
}

void Expander::run_with(brook::detail::Kernel& kernel, const ir::Shape& space,
                        const std::vector<Argument>& arguments) {
  runtime::Kernel& loaded = runtime::Kernel::of(kernel);
  if (!loaded.failure().empty()) throw runtime::BadCall(brook::BR_ERROR_KERNEL, loaded.failure());
  graph::Expansion::Call call{
      .routine = traits_.is_interpreter ? &loaded.interpreted() : &loaded.routine(),
      .space = space};
  for (const Argument& each : arguments) {
    if (const Line* stream = std::get_if<Line>(&each)) {
      call.operands.push_back(stream->operand);
    } else {
      std::ranges::copy(std::get<Words>(each), std::back_inserter(call.words));
    }
  }
  if (call.operands.size() != call.routine->ports.size() ||
      call.words.size() != call.routine->scalar_words) {
    throw std::logic_error("the arguments do not suit '" + loaded.name() + "'");
  }
  expansion_.calls.push_back(std::move(call));
}

}  // namespace freshet::collectives
