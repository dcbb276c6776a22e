#include "collectives/scan.h"

#include <fmt/core.h>

#include <algorithm>

#include "collectives/operator.h"
#include "freshet/collectives.h"
#include "runtime/record/call.h"
#include "runtime/record/handles.h"
#include "runtime/record/typed_arguments.h"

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
    } else if (op_.rounds) {
      scan_rounded_chunks(items, initial, results);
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
    const stream board = job_.zeros(Tile::slots_for(tiles) * op_.posted_words, sizeof(uint64_t));
    run(fmt::format("freshet_scan_{}tiles<freshet_Item, freshet_Result, {:d}, {}, {}, {}>",
                    op_.rounds ? "rounded_" : "", initial != nullptr, tile.run, tile.rows, batches),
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

  // A level that has only one block stores no starts.
  void scan_rounded_chunks(const stream& items, const void* initial, const stream& results) {
    const int32_t length = job_.chunk_length(items.size(), kLeastChunk);
    const uint64_t chunks = divide_up(items.size(), length);
    const uint64_t pages = divide_up(chunks, Tile::kGroupSize);
    const stream chunk_starts = job_.undefined(2 * chunks, op_.result.bytes);
    const stream page_starts = job_.undefined(2 * pages, op_.result.bytes);
    if (chunks > 1) {
      const stream totals = job_.undefined(chunks, op_.result.bytes);
      run("freshet_total_rounded_chunks<freshet_Item, freshet_Result>", chunks, items, length,
          totals);
      const stream page_totals = start_blocks(totals, Tile::kGroupSize, nullptr, chunk_starts);
      if (pages > 1) start_blocks(page_totals, pages, initial, page_starts);
    }
    run("freshet_scan_rounded_chunks<freshet_Item, freshet_Result>", chunks, items, length,
        initial != nullptr, value_or_blank(initial), page_starts, chunk_starts, results);
  }

  // Returns the total of each row of `length` blocks.
  stream start_blocks(const stream& totals, uint64_t length, const void* initial,
                      const stream& starts) {
    stream rows = job_.undefined(divide_up(totals.size(), length), op_.result.bytes);
    run("freshet_start_blocks<freshet_Result>", rows.size(), totals, static_cast<int32_t>(length),
        initial != nullptr, value_or_blank(initial), starts, rows);
    return rows;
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

// What to scan: the items, or else their terms, which a reduction to a stream as large as its input
// gives. Either way the extras must suit a call of that reduction.
stream line_for(const Operator& fold, brook::detail::Kernel& reduction, const Operand& items,
                std::span<const detail::TypedArgument> extras) {
  if (!fold.has_terms && extras.empty()) return Job::to_read(items);
  stream terms = runtime::stream_beside(items.view, fold.result.bytes, items.view->shape);
  const runtime::Kernel& kernel = runtime::Kernel::of(reduction);
  std::vector<detail::TypedArgument> given;
  auto extra = extras.begin();
  for (const ir::Param& param : kernel.lowered().params) {
    given.push_back(param.role == ir::Role::Input    ? detail::TypedArgument{{items.view}}
                    : param.role == ir::Role::Target ? detail::TypedArgument{{terms.view()}}
                                                     : *extra++);
  }
  runtime::TypedArguments arguments(given);
  arguments.fit_to(kernel);
  if (!fold.has_terms) return Job::to_read(items);
  runtime::call(reduction, arguments.plain());
  return terms;
}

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
    for (size_t i = 0; i < fold.extras.size(); i++) fold.extras[i].check(job, extras[i].argument);
    out.require_count_of(in);
    if (in.count() == 0) return;

    const stream line =
        op != nullptr ? line_for(fold, *op, in, {extras, extra_count}) : Job::to_read(in);
    std::vector<Argument> needed = {Job::argument(line)};
    for (size_t i = 0; i < fold.extras.size(); i++) needed.push_back(extras[i].argument);
    Scanner(job, fold, std::span(needed).subspan(1))
        .scan(line, initial, job.to_overwrite(out, needed));
  });
}
