#include "collectives/scan.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "collectives/operator.h"
#include "freshet/collectives.h"
#include "runtime/record/call.h"
#include "runtime/record/handles.h"
#include "runtime/record/timing.h"
#include "runtime/record/typed_arguments.h"

namespace freshet::collectives {
namespace {

constexpr uint32_t kLeastChunk = 64;
constexpr uint32_t kTotalsBytes = 4 << 10;
constexpr uint32_t kBatchBytes = Tile::kGroupSize * Tile::kMaxWords * sizeof(uint32_t);

class Scanner {
 public:
  using Initial = Expander::Argument;

  Scanner(Expander& expander, const Operator& op, std::span<const Expander::Argument> extras)
      : expander_(expander), op_(op), extras_(extras) {}

  // It is inclusive if there is no initial value.
  void scan(const Line& items, const Initial* initial, const Line& results) {
    if (expander_.uses_tiles() && op_.words <= Tile::kMaxWords) {
      scan_tiles(items, initial, results);
    } else if (op_.rounds) {
      scan_rounded_chunks(items, initial, results);
    } else {
      scan_chunks("freshet_Item", items, initial, results);
    }
  }

 private:
  void scan_tiles(const Line& items, const Initial* initial, const Line& results) {
    const Tile tile = Tile::of(std::max(op_.item.bytes, op_.result.bytes), op_.words);
    const uint32_t batches =
        1 + (expander_.tile_bytes() - kTotalsBytes) / kBatchBytes;  // the last is in registers
    const uint64_t tiles = tile.count_for(divide_up(items.size(), batches));
    const Line board = expander_.zeros(Tile::slots_for(tiles) * op_.posted_words, sizeof(uint64_t));
    run(fmt::format("freshet_scan_{}tiles<freshet_Item, freshet_Result, {:d}, {}, {}, {}>",
                    op_.rounds ? "rounded_" : "", initial != nullptr, tile.run, tile.rows, batches),
        tiles * Tile::kGroupSize, items, value_or_blank(initial), results, board);
    expander_.note_streamed(0);
  }

  void scan_chunks(std::string_view item_type, const Line& items, const Initial* initial,
                   const Line& results) {
    const int32_t length = expander_.chunk_length(items.size(), kLeastChunk);
    const uint64_t chunks = divide_up(items.size(), length);
    // The last chunk's total is of no use, and a lone chunk reads none.
    const Line scanned = expander_.undefined(std::max<uint64_t>(chunks - 1, 1), op_.result.bytes);
    if (chunks > 1) {
      const Line totals = expander_.undefined(chunks - 1, op_.result.bytes);
      run(fmt::format("freshet_total_chunks<{}, freshet_Result>", item_type), chunks - 1, items,
          length, totals);
      const bool widens = op_.item.name != op_.result.name;
      scan_chunks(widens ? "freshet_Result" : item_type, totals, nullptr, scanned);
    }
    run(fmt::format("freshet_scan_chunks<{}, freshet_Result>", item_type), chunks, items, length,
        initial != nullptr, value_or_blank(initial), scanned, results);
  }

  // A level that has only one block stores no starts.
  void scan_rounded_chunks(const Line& items, const Initial* initial, const Line& results) {
    const int32_t length = expander_.chunk_length(items.size(), kLeastChunk);
    const uint64_t chunks = divide_up(items.size(), length);
    const uint64_t pages = divide_up(chunks, Tile::kGroupSize);
    const Line chunk_starts = expander_.undefined(2 * chunks, op_.result.bytes);
    const Line page_starts = expander_.undefined(2 * pages, op_.result.bytes);
    if (chunks > 1) {
      const Line totals = expander_.undefined(chunks, op_.result.bytes);
      run("freshet_total_rounded_chunks<freshet_Item, freshet_Result>", chunks, items, length,
          totals);
      const Line page_totals = start_blocks(totals, Tile::kGroupSize, nullptr, chunk_starts);
      if (pages > 1) start_blocks(page_totals, pages, initial, page_starts);
    }
    run("freshet_scan_rounded_chunks<freshet_Item, freshet_Result>", chunks, items, length,
        initial != nullptr, value_or_blank(initial), page_starts, chunk_starts, results);
  }

  // Returns the total of each row of `length` blocks.
  Line start_blocks(const Line& totals, uint64_t length, const Initial* initial,
                    const Line& starts) {
    Line rows = expander_.undefined(divide_up(totals.size(), length), op_.result.bytes);
    run("freshet_start_blocks<freshet_Result>", rows.size(), totals, static_cast<int32_t>(length),
        initial != nullptr, value_or_blank(initial), starts, rows);
    return rows;
  }

  Initial value_or_blank(const Initial* value) const {
    return value != nullptr ? *value : Expander::Words(divide_up(op_.result.bytes, 8));
  }

  template <class... Values>
  void run(std::string entry, uint64_t instances, const Values&... values) {
    std::vector arguments = {Expander::argument(values)...};
    arguments.insert(arguments.end(), extras_.begin(), extras_.end());
    expander_.run_with(op_.program.kernel(std::move(entry)),
                       {{static_cast<uint32_t>(instances), 1, 1, 1}}, arguments);
  }

  Expander& expander_;
  const Operator& op_;
  std::span<const Expander::Argument> extras_;
};

// The terms of the items if the operator has any, which a reduction to a stream as large as its
// input gives. Either way the extras must suit a call of that reduction.
std::optional<stream> terms_of(const Operator& fold, brook::detail::Kernel& reduction,
                               const Operand& items,
                               std::span<const detail::TypedArgument> extras) {
  if (!fold.has_terms && extras.empty()) return std::nullopt;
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
  if (!fold.has_terms) return std::nullopt;
  if (runtime::is_timing()) runtime::note_read(*items.view);
  runtime::call(reduction, arguments.plain());
  return terms;
}

}  // namespace

Line sum_earlier(Expander& expander, const Line& words) {
  const lang::Type& word = *lang::numeric_type(lang::Scalar::UInt);
  const Expander::Argument zero = Expander::argument(0U);
  const Line sums = expander.undefined(words.size(), word.size);
  Scanner(expander, Operator::sum(word, word), {}).scan(words, &zero, sums);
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

    const std::optional<stream> terms =
        op != nullptr ? terms_of(fold, *op, in, {extras, extra_count}) : std::nullopt;
    const bool is_exclusive = initial != nullptr;
    std::vector<Passed> given = {terms ? Passed::read(terms->view()) : job.to_read(in),
                                 job.to_overwrite(out)};
    if (is_exclusive) given.push_back(Passed::constant(initial, fold.result.bytes));
    for (size_t i = 0; i < fold.extras.size(); i++) {
      given.push_back(
          {fold.extras[i].rank > 0 ? ir::Role::Gather : ir::Role::Scalar, extras[i].argument});
    }
    const Collective meaning{
        .kind = Collective::Kind::Scan,
        .fold = op != nullptr ? runtime::Kernel::of(*op).routine().code() : nullptr,
        .is_exclusive = is_exclusive,
        .choices = fmt::format("{} {}", fold.item.name, fold.result.name)};
    job.record(meaning, fmt::format("{} {}", fmt::ptr(&fold), is_exclusive), given,
               [&fold, is_exclusive](Expander& expander) {
                 Scanner(expander, fold, expander.given().subspan(is_exclusive ? 3 : 2))
                     .scan(expander.line(0), is_exclusive ? &expander.given()[2] : nullptr,
                           expander.line(1));
               });
  });
}
