#include <fmt/core.h>

#include <numeric>

#include "collectives/job.h"
#include "collectives/scan.h"
#include "freshet/collectives.h"
#include "runtime/record/handles.h"
#include "runtime/streams/transfers.h"

namespace freshet::collectives {
namespace {

constexpr uint32_t kLeastCompactedChunk = 256;

void expand_compaction(Expander& expander, uint32_t bytes, std::string_view flag) {
  const Program program = Program::of_library("compact.br", bytes);
  const Line& items = expander.line(0);
  const Line& flags = expander.line(1);
  const Line& count = expander.line(2);
  // A kernel takes no empty stream.
  const Line to = expander.given().size() > 3 ? expander.line(3) : expander.undefined(1, bytes);
  const uint32_t words = bytes / std::gcd(bytes, 4U);
  if (expander.uses_tiles() && words <= Tile::kMaxWords) {
    const Tile tile = Tile::of(bytes, words);
    const uint64_t tiles = tile.count_for(items.size());
    expander.run(program.kernel(fmt::format("freshet_compact_tiles<freshet_Bytes, {}, {}, {}>",
                                            flag, tile.run, tile.rows)),
                 tiles * Tile::kGroupSize, items, flags, to, count,
                 expander.zeros(Tile::slots_for(tiles), sizeof(uint64_t)));
    expander.note_streamed(1);
    return;
  }
  const int32_t length = expander.chunk_length(items.size(), kLeastCompactedChunk);
  const uint64_t chunks = divide_up(items.size(), length);
  const Line counts = expander.undefined(chunks, sizeof(uint32_t));
  expander.run(program.kernel(fmt::format("freshet_count_kept<{}>", flag)), chunks, flags, length,
               counts);
  expander.run(program.kernel(fmt::format("freshet_compact_chunks<freshet_Bytes, {}>", flag)),
               chunks, items, flags, length, sum_earlier(expander, counts), to, count);
}

void compact_into(Job& job, const Operand& items, const Operand& keep, const Operand& results,
                  const Operand& count) {
  const std::string_view flag = keep.numbers().name;
  const uint32_t bytes = items.element_bytes();
  keep.require_count_of(items);
  count.require_words();
  if (results.element_bytes() != bytes) {
    refuse(fmt::format("'results' has elements of {} bytes, but 'items' has {}",
                       results.element_bytes(), bytes));
  }
  if (items.count() == 0) return Job::clear(count.view);
  std::vector given = {job.to_read(items), job.to_read(keep), job.to_overwrite(count)};
  if (results.count() > 0) {
    results.require_apart_from(count);
    given.push_back(job.to_change(results));
  }
  job.record({.kind = Collective::Kind::Compaction, .choices = std::string(flag)},
             std::string(flag), given,
             [=](Expander& expander) { expand_compaction(expander, bytes, flag); });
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
    const brook::stream count = job.zeros(1, sizeof kept);
    collectives::compact_into(job, in, flags, out, {"count", count.view()});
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
    collectives::compact_into(job, in, flags, out, number);
    job.end();
    if (out.count() == 0 || out.count() >= in.count()) return;
    const auto program = collectives::Program::of_library("compact.br", out.element_bytes());
    runtime::call_with(program.kernel("compact<freshet_Bytes>"), runtime::handle_of(count),
                       static_cast<uint32_t>(out.count()), runtime::handle_of(results));
  });
}

}  // namespace freshet::detail
