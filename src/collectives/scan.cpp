#include "collectives/scan.h"

#include <fmt/core.h>

#include <algorithm>

#include "collectives/operator.h"
#include "freshet/collectives.h"

namespace freshet::collectives {
namespace {

constexpr uint32_t kLeastChunk = 64;
constexpr uint32_t kTotalsBytes = 4 << 10;
constexpr uint32_t kBatchBytes = Tile::kGroupSize * Tile::kMaxWords * sizeof(uint32_t);

class Scanner {
 public:
  Scanner(Job& job, const Operator& op, std::span<const Argument> extras)
      : job_(job), op_(op), extras_(extras), blank_(op.result.bytes) {}

  // It is inclusive if there is no initial value.
  void scan(const stream& items, const void* initial, const stream& results) {
    if (job_.uses_tiles() && op_.words <= Tile::kMaxWords) {
      scan_tiles(items, initial, results);
    } else {
      scan_chunks("freshet_Item", items, initial, results);
    }
  }

 private:
  void scan_tiles(const stream& items, const void* initial, const stream& results) {
    const Tile tile = Tile::of(std::max(op_.item.bytes, op_.result.bytes), op_.words);
    const uint32_t batches =
        1 + (job_.tile_bytes() - kTotalsBytes) / kBatchBytes;  // the last is in registers
    const uint64_t tiles = tile.count_for(divide_up(items.size(), batches));
    const stream board = job_.zeros(Tile::slots_for(tiles) * op_.words, sizeof(uint64_t));
    run(fmt::format("freshet_scan_tiles<freshet_Item, freshet_Result, {:d}, {}, {}, {}>",
                    initial != nullptr, tile.run, tile.rows, batches),
        tiles * Tile::kGroupSize, items, value_or_blank(initial), results, board);
  }

  void scan_chunks(std::string_view item_type, const stream& items, const void* initial,
                   const stream& results) {
    const int32_t length = job_.chunk_length(items.size(), kLeastChunk);
    const uint64_t chunks = divide_up(items.size(), length);
    // The last chunk's total is of no use, and a lone chunk reads none.
    const stream scanned = job_.undefined(std::max<uint64_t>(chunks - 1, 1), op_.result.bytes);
    if (chunks > 1) {
      const stream totals = job_.undefined(chunks - 1, op_.result.bytes);
      run(fmt::format("freshet_total_chunks<{}, freshet_Result>", item_type), chunks - 1, items,
          length, totals);
      const bool widens = op_.item.name != op_.result.name;
      scan_chunks(widens ? "freshet_Result" : item_type, totals, nullptr, scanned);
    }
    run(fmt::format("freshet_scan_chunks<{}, freshet_Result>", item_type), chunks, items, length,
        initial != nullptr, value_or_blank(initial), scanned, results);
  }

  Argument value_or_blank(const void* value) const {
    return {nullptr, value != nullptr ? value : blank_.data(), blank_.size()};
  }

  template <class... Values>
  void run(std::string entry, uint64_t instances, const Values&... values) {
    Job::run_with(op_.program.kernel(std::move(entry)), instances, {Job::argument(values)...},
                  extras_);
  }

  Job& job_;
  const Operator& op_;
  std::span<const Argument> extras_;
  std::vector<std::byte> blank_;
};

}  // namespace

stream sum_earlier(Job& job, const stream& words) {
  const lang::Type& word = *lang::numeric_type(lang::Scalar::UInt);
  const uint32_t zero = 0;
  stream sums = job.undefined(words.size(), sizeof zero);
  Scanner(job, Operator::sum(word, word), {}).scan(words, &zero, sums);
  return sums;
}

}  // namespace freshet::collectives

void freshet::detail::scan(brook::detail::Kernel* op, View* items, View* results,
                           const void* initial, const TypedArgument* extras, size_t extra_count) {
  using namespace collectives;
  const Operand in{"items", items};
  const Operand out{"results", results};
  const std::string name =
      fmt::format("{}clusive_{}", initial != nullptr ? "ex" : "in", op != nullptr ? "scan" : "sum");
  Job::perform(name, {in}, {out}, [&](Job& job) {
    const Operator& fold = op != nullptr
                               ? Operator::of(*op, {extras, extra_count})
                               : Operator::sum(in.numbers_or_vectors(), out.numbers_or_vectors());
    fold.item.require_of(in);
    fold.result.require_of(out);
    for (size_t i = 0; i < extra_count; i++) fold.extras[i].check(job, extras[i].argument);
    out.require_count_of(in);
    if (in.count() == 0) return;

    const stream line = Job::to_read(in);
    std::vector<Argument> needed = {Job::argument(line)};
    for (size_t i = 0; i < extra_count; i++) needed.push_back(extras[i].argument);
    Scanner(job, fold, std::span(needed).subspan(1))
        .scan(line, initial, job.to_overwrite(out, needed));
  });
}
