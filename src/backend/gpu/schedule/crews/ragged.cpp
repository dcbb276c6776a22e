// A loop whose trips differ among instances. The owners' terms are laid end to end, and a chunk is
// a stretch of that line, so helpers have equal shares however long each row is.
#include <algorithm>

#include "backend/gpu/schedule/crews/relay.h"

namespace freshet::backend::gpu::schedule::crews {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kMaxWordsOfHelper = 16;
constexpr uint32_t kMaxCostOfHelper = 1200;
constexpr uint32_t kScanRun = 16;
constexpr uint32_t kShortBatch = 8;
constexpr uint32_t kShortLength =
    2 * kHelpers;  // of a chunk, which then leaves registers and cache

// The lines of the board. Of the flags, any owner may set any.
enum Line : uint8_t { kTrips, kRunTotals, kStarts, kFlags, kLines };
enum Flag : uint8_t { kHasLongRow, kHasGap };

class RaggedRelay {
 public:
  explicit RaggedRelay(Relay& relay)
      : relay_(relay),
        frame_(relay.frame),
        owners_(relay.crew.owners),
        length_(std::min(ragged_length(relay.loop),
                         relay.crew.has_short_rows ? kShortLength : UINT32_MAX)),
        pitch_(length_ + kShortBatch),
        words_(words_in(relay.loop.terms.handed)),
        array_(frame_.shared_words(words_ * pitch_)),
        // The loop as written takes any trips that would make the total wrap.
        trips_(frame_.select(relay.arrival.runs,
                             frame_.with(Op::Min, relay.sure_trips, (UINT32_MAX >> 1) / owners_),
                             relay.number(0))) {}

  Values run() {
    line_up();
    const Values carried =
        relay_.run({.end = total_,
                    .length = length_,
                    .words = length_ / kHelpers * words_,
                    .fetch = [&](Value chunk) { return fetch(chunk); },
                    .put = [&](const Values& fetched) { put(fetched); },
                    .fold = [&](Value chunk, const Values& all) { return fold(chunk, all); }});
    return relay_.counted_to(frame_.apply(Op::Min, {trips_, total_}), carried);
  }

 private:
  // Whether the terms follow from the counters alone, which may then run on from row to row.
  bool rows_may_abut() const {
    const auto is_common = [&](Value value) { return relay_.survey.is_common(value); };
    const auto runs_on = [&](const ir::Induction& each) {
      return is_integer(each.param.type) && !is_common(each.first) && is_common(each.step);
    };
    return std::ranges::all_of(relay_.loop.terms.context, is_common) &&
           std::ranges::all_of(relay_.loop.terms.inductions, runs_on);
  }

  void raise(Flag flag, Value condition) {
    frame_.when(condition, [&] { relay_.post(kFlags, relay_.number(flag), relay_.number(1)); });
  }
  Value is_raised(Flag flag) {
    return frame_.with(Op::Ne, relay_.posted(kFlags, relay_.number(flag)), 0);
  }

  // Of `count` words from `first` on: the sum of those before number `own`, and of all.
  std::pair<Value, Value> sums(Line line, Value first, uint32_t count, Value own) {
    Value before = relay_.number(0);
    Value all = before;
    for (uint32_t i = 0; i < count; i++) {
      all = frame_.add(all, relay_.posted(line, frame_.with(Op::Add, first, i)));
      before = frame_.select(frame_.less(relay_.number(i), own), all, before);
    }
    return {before, all};
  }

  // Finds where each owner's terms start in the line, by a scan in two levels.
  void line_up() {
    const Value me = frame_.with(Op::Rem, relay_.thread, owners_);
    const uint32_t run = std::min(kScanRun, owners_);
    const Value my_run = frame_.with(Op::Div, me, run);
    relay_.open_board(kLines);
    relay_.post_context();
    relay_.as_owner([&] { relay_.post(kTrips, me, trips_); });
    frame_.when(frame_.with(Op::Le, relay_.thread, kHasGap),
                [&] { relay_.post(kFlags, relay_.thread, relay_.number(0)); });
    relay_.wait();

    const auto [in_run, run_total] =
        sums(kTrips, frame_.with(Op::Mul, my_run, run), run, frame_.with(Op::Rem, me, run));
    relay_.as_owner([&, total = run_total] {
      relay_.post(kRunTotals, my_run, total);
      raise(kHasLongRow, frame_.less(relay_.number(kMostShortTrips), trips_));
      if (rows_may_abut()) raise(kHasGap, leaves_gap(me));
    });
    relay_.wait();

    const auto [before_run, total] = sums(kRunTotals, relay_.number(0), owners_ / run, my_run);
    start_ = frame_.add(before_run, in_run);
    total_ = frame_.select(is_raised(kHasLongRow), total, relay_.number(0));
    has_gaps_ = rows_may_abut() ? is_raised(kHasGap) : frame_.boolean(true);
    relay_.as_owner([&] { relay_.post(kStarts, me, start_); });
    relay_.wait();
  }

  // Whether the next owner's counters start anywhere but where this one's end.
  Value leaves_gap(Value me) {
    const Value next = frame_.with(Op::Min, frame_.with(Op::Add, me, 1), owners_ - 1);
    const Values ends = relay_.seed(me, trips_);
    const Values starts = relay_.seed(next, relay_.number(0));
    Value differs = frame_.boolean(false);
    for (size_t i = 0; i < ends.size(); i++) {
      differs = frame_.apply(Op::Or, {differs, frame_.apply(Op::Ne, {ends[i], starts[i]})});
    }
    return frame_.apply(Op::And, {differs, frame_.less(me, next)});
  }

  // The last owner that starts at or before the place.
  Values seed_by_search(Value place) {
    Value owner = relay_.number(0);
    for (uint32_t leap = owners_ / 2; leap > 0; leap /= 2) {
      const Value further = frame_.with(Op::Add, owner, leap);
      owner = frame_.select(frame_.less(place, relay_.posted(kStarts, further)), owner, further);
    }
    return relay_.seed(owner, frame_.sub(place, relay_.posted(kStarts, owner)));
  }

  // Any place beyond the last repeats the last.
  Values fetch(Value chunk) {
    const auto all_seeds = [&](bool searches) {
      Values seeds;
      for (uint32_t later = 0; later < length_; later += kHelpers) {
        const Value wanted = frame_.with(Op::Add, frame_.add(chunk, relay_.helper), later);
        const Value place = frame_.apply(Op::Min, {wanted, frame_.with(Op::Sub, total_, 1)});
        const Values seed = searches ? seed_by_search(place) : relay_.seed(relay_.number(0), place);
        seeds.insert(seeds.end(), seed.begin(), seed.end());
      }
      return seeds;
    };
    const Values seeds =
        frame_.branch(has_gaps_, [&] { return all_seeds(true); }, [&] { return all_seeds(false); });
    const ptrdiff_t each = std::ssize(seeds) / (length_ / kHelpers);
    Values words;
    for (uint32_t i = 0; i < length_ / kHelpers; i++) {
      const Values seed(seeds.begin() + i * each, seeds.begin() + (i + 1) * each);
      for (Value word : relay_.words_from(seed, relay_.loop.terms.handed)) words.push_back(word);
    }
    return words;
  }

  Value word_at(uint32_t word, Value place, uint32_t later) {
    return frame_.with(Op::Add, frame_.convert(Type::I32, place), word * pitch_ + later);
  }

  void put(const Values& words) {
    for (uint32_t i = 0; i < words.size(); i++) {
      frame_.array_store(array_, word_at(i % words_, relay_.helper, i / words_ * kHelpers),
                         words[i]);
    }
  }

  Values read(Value place, uint32_t later) {
    Values words;
    for (uint32_t word = 0; word < words_; word++) {
      words.push_back(frame_.array_load(array_, word_at(word, place, later)));
    }
    return from_words(frame_, words, ir::types_of(relay_.loop.terms.handed));
  }

  // A long stretch is folded in long batches from a quad's edge, so that the fold seldom waits.
  Values fold(Value chunk, const Values& carried) {
    const Relay::Reader reader{[&](Value place, uint32_t later) { return read(place, later); },
                               frame_.sub(chunk, start_)};
    const auto within_chunk = [&](Value place) {
      return frame_.with(Op::Min, frame_.sub(frame_.apply(Op::Max, {place, chunk}), chunk),
                         length_);
    };
    const Value first = within_chunk(start_);
    const Value end = within_chunk(frame_.add(start_, trips_));
    const uint32_t batch = relay_.longest_batch();
    const auto flat = [](Relay::Progress progress) {
      progress.carried.push_back(progress.at);
      return progress.carried;
    };
    const auto fold_most = [&] {
      const Value edge =
          frame_.with(Op::And, frame_.with(Op::Add, first, kQuad - 1), -int64_t{kQuad});
      return flat(relay_.fold_batches(relay_.fold_rest({first, carried}, edge, 1, reader), end,
                                      batch, reader));
    };
    Values most = frame_.branch(frame_.less(frame_.with(Op::Add, first, 2 * batch), end), fold_most,
                                [&] { return flat({first, carried}); });
    const Value at = most.back();
    most.pop_back();
    return relay_.fold_rest({at, most}, end, std::min(batch, kShortBatch), reader).carried;
  }

  Relay& relay_;
  ThreadFrame& frame_;
  uint32_t owners_;
  uint32_t length_;
  uint32_t pitch_;  // of each word's plane
  uint32_t words_;
  uint32_t array_;
  Value trips_;
  Value start_;  // of this owner's terms, in the line
  Value total_;
  Value has_gaps_;
};

}  // namespace

uint32_t ragged_length(const SplitLoop& loop) {
  const uint32_t terms =
      std::min(kMaxWordsOfHelper / words_in(loop.terms.handed), kMaxCostOfHelper / loop.terms.cost);
  return kHelpers * std::max(std::bit_floor(terms), 1U);
}

Values relay_ragged(Relay& relay) {
  return relay.frame.branch(
      relay.arrival.is_wanted, [&] { return RaggedRelay(relay).run(); },
      [&] { return relay.arrival.carried; });
}

}  // namespace freshet::backend::gpu::schedule::crews
