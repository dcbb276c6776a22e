#include <fmt/core.h>

#include <numeric>

#include "collectives/scan.h"
#include "freshet/collectives.h"
#include "runtime/record/handles.h"
#include "runtime/streams/transfers.h"

namespace freshet::collectives {
namespace {

constexpr uint32_t kLeastCompactedChunk = 256;

void compact_into(Job& job, const Operand& items, const Operand& keep, const Operand& results,
                  const stream& count) {
  const std::string_view flag = keep.numbers().name;
  const uint32_t bytes = items.element_bytes();
  keep.require_count_of(items);
  if (items.count() == 0) return Job::clear(count);

  const Program program = Program::of_library("compact.br", bytes);
  const stream from = Job::to_read(items);
  const stream flags = Job::to_read(keep);
  // A kernel takes no empty stream.
  const stream to = results.count() > 0 ? job.to_change(results) : job.undefined(1, bytes);
  const uint32_t words = bytes / std::gcd(bytes, 4U);
  if (job.uses_tiles() && words <= Tile::kMaxWords) {
    const Tile tile = Tile::of(bytes, words);
    const uint64_t tiles = tile.count_for(items.count());
    Job::run(program.kernel(fmt::format("freshet_compact_tiles<freshet_Bytes, {}, {}, {}>", flag,
                                        tile.run, tile.rows)),
             tiles * Tile::kGroupSize, from, flags, to, count,
             job.zeros(Tile::slots_for(tiles), sizeof(uint64_t)));
    return;
  }
  const int32_t length = job.chunk_length(items.count(), kLeastCompactedChunk);
  const uint64_t chunks = divide_up(items.count(), length);
  const stream counts = job.undefined(chunks, sizeof(uint32_t));
  Job::run(program.kernel(fmt::format("freshet_count_kept<{}>", flag)), chunks, flags, length,
           counts);
  Job::run(program.kernel(fmt::format("freshet_compact_chunks<freshet_Bytes, {}>", flag)), chunks,
           from, flags, length, sum_earlier(job, counts), to, count);
}

}  // namespace
}  // namespace freshet::collectives

namespace freshet::detail {

using collectives::Job;
using collectives::Operand;

size_t compact(View* items, View* keep, View* results) {
  const Operand in{"items", items};
  const Operand flags{"keep", keep};
  const Operand out{"results", results};
  uint32_t kept = 0;
  Job::perform("compact", {in, flags}, {out}, [&](Job& job) {
    const brook::stream count = job.undefined(1, sizeof kept);
    collectives::compact_into(job, in, flags, out, count);
    if (runtime::finish(*count.view())) runtime::download(*count.view(), &kept);
    job.end();
    runtime::inherit_errors(*results, *count.view());
    if (kept <= out.count()) return;
    collectives::refuse(
        fmt::format("{} items are kept, but 'results' has room for {}", kept, out.count()));
  });
  if (results == nullptr) return kept;
  // The count has reached the host, and can carry no mark.
  const runtime::Lock lock(results->stream->engine->mutex);
  results->stream->value->marks.print();
  return kept;
}

void compact(View* items, View* keep, View* results, View* count) {
  const Operand in{"items", items};
  const Operand flags{"keep", keep};
  const Operand out{"results", results};
  const Operand number{"count", count};
  Job::perform("compact", {in, flags}, {out, number}, [&](Job& job) {
    if (number.count() != 1) {
      collectives::refuse(fmt::format("'count' has {} elements, but must have 1", number.count()));
    }
    const std::array needed = {brook::detail::Argument{items}, brook::detail::Argument{keep},
                               brook::detail::Argument{results}};
    collectives::compact_into(job, in, flags, out, job.to_overwrite(number, needed));
    job.end();
    if (out.count() == 0 || out.count() >= in.count()) return;
    const auto program = collectives::Program::of_library("compact.br", out.element_bytes());
    runtime::call_with(program.kernel("compact<freshet_Bytes>"), runtime::handle_of(count),
                       static_cast<uint32_t>(out.count()), runtime::handle_of(results));
  });
}

}  // namespace freshet::detail
