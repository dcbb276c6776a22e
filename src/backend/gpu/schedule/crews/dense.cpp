// A loop of which all instances make the same trips. A chunk is a tile: some trips of every owner.
#include <algorithm>

#include "backend/gpu/schedule/crews/relay.h"

namespace freshet::backend::gpu::schedule::crews {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint32_t kMaxTileWords = 5120;
constexpr uint32_t kMaxTileCost = 1200 * kHelpers;
constexpr uint32_t kMaxDepth = 1024;

// The handed terms that have so many rows in a tile. Each word of them has a plane of such rows.
struct Shelf {
  Values handed;
  uint32_t rows;
  uint32_t start = 0;
};

// Terms that are the same for all instances need one row.
std::array<Shelf, 2> shelves_of(const Survey& survey, const SplitLoop& loop, uint32_t owners) {
  std::array<Shelf, 2> shelves = {Shelf{{}, owners}, Shelf{{}, 1}};
  for (Value value : loop.terms.handed)
    shelves[survey.is_common(value) ? 1 : 0].handed.push_back(value);
  return shelves;
}

class DenseRelay {
 public:
  explicit DenseRelay(Relay& relay)
      : relay_(relay),
        frame_(relay.frame),
        depth_(dense_depth(relay.survey, relay.loop, relay.crew.owners)),
        pitch_(depth_ + kQuad),
        shelves_(shelves_of(relay.survey, relay.loop, relay.crew.owners)),
        trips_(frame_.select(relay.arrival.is_wanted, relay.sure_trips, relay.number(0))) {
    uint32_t words = 0;
    for (Shelf& shelf : shelves_) {
      shelf.start = words;
      words += words_in(shelf.handed) * shelf.rows * pitch_;
      if (!shelf.handed.empty()) share_out(shelf);
    }
    array_ = frame_.shared_words(words);
  }

  Values run() {
    relay_.open_board(0);
    relay_.post_context();
    relay_.wait();
    uint32_t words = 0;
    for (const Spot& spot : spots_) words += words_in(spot.shelf->handed);
    const Values carried =
        relay_.run({.end = trips_,
                    .length = depth_,
                    .words = words,
                    .fetch = [&](Value chunk) { return fetch(chunk); },
                    .put = [&](const Values& fetched) { put(fetched); },
                    .fold = [&](Value chunk, const Values& all) { return fold(chunk, all); }});
    return relay_.counted_to(trips_, carried);
  }

 private:
  // A place in the tile that this helper fills: a number of its own, and a constant more.
  struct Spot {
    const Shelf* shelf;
    Value row;
    Value trip;
    uint32_t further;
    uint32_t later;
  };

  // Lanes lie along the trips, or else across the owners with a quad of trips each. Where a shelf
  // has fewer places than there are helpers, several fill the same.
  void share_out(const Shelf& shelf) {
    const bool is_across = relay_.loop.has(ir::Walk::Abreast) && !relay_.loop.has(ir::Walk::Apart);
    const uint32_t run = is_across && shelf.rows > 1 ? kQuad : 1;
    const uint32_t runs = depth_ / run;
    const uint32_t row_lanes =
        std::min(shelf.rows, kHelpers / (is_across ? 1 : std::min(runs, kWarpSize)));
    const uint32_t trip_lanes = std::min(runs, kHelpers / row_lanes);
    const auto lane = [&](uint32_t stride, uint32_t lanes) {
      return frame_.with(Op::Rem, frame_.with(Op::Div, relay_.helper, stride), lanes);
    };
    const Value row = lane(is_across ? 1 : trip_lanes, row_lanes);
    const Value trip = frame_.with(Op::Mul, lane(is_across ? row_lanes : 1, trip_lanes), run);
    for (uint32_t further = 0; further < shelf.rows; further += row_lanes) {
      for (uint32_t later = 0; later < depth_; later += trip_lanes * run) {
        for (uint32_t i = 0; i < run; i++)
          spots_.push_back({&shelf, row, trip, further, later + i});
      }
    }
  }

  Value word_at(const Shelf& shelf, uint32_t word, Value row, Value trip, uint32_t lead) {
    const Value index = frame_.add(frame_.with(Op::Mul, row, pitch_), trip);
    return frame_.with(Op::Add, frame_.convert(Type::I32, index),
                       shelf.start + word * shelf.rows * pitch_ + lead);
  }

  // Any trip beyond the last repeats the last.
  Values fetch(Value chunk) {
    const Value last = frame_.with(Op::Sub, trips_, 1);
    Values words;
    for (const Spot& spot : spots_) {
      const Value trip = frame_.with(Op::Add, frame_.add(chunk, spot.trip), spot.later);
      const Values seed = relay_.seed(frame_.with(Op::Add, spot.row, spot.further),
                                      frame_.apply(Op::Min, {trip, last}));
      for (Value word : relay_.words_from(seed, spot.shelf->handed)) words.push_back(word);
    }
    return words;
  }

  void put(const Values& words) {
    auto next = words.begin();
    for (const auto& [shelf, row, trip, further, later] : spots_) {
      for (uint32_t word = 0; word < words_in(shelf->handed); word++) {
        frame_.array_store(array_, word_at(*shelf, word, row, trip, further * pitch_ + later),
                           *next++);
      }
    }
  }

  Values read(Value place, uint32_t later) {
    Values terms;
    std::array<uint32_t, 2> taken = {0, 0};
    for (Value value : relay_.loop.terms.handed) {
      const size_t which = relay_.survey.is_common(value) ? 1 : 0;
      const Value row = which == 0 ? relay_.thread : relay_.number(0);
      Values words;
      while (words.size() < words_in({value})) {
        const Value index = word_at(shelves_[which], taken[which]++, row, place, later);
        words.push_back(frame_.array_load(array_, index));
      }
      terms.push_back(from_words(frame_, words, {&value.type, 1}).front());
    }
    return terms;
  }

  Values fold(Value chunk, const Values& carried) {
    const Relay::Reader reader{[&](Value place, uint32_t later) { return read(place, later); },
                               chunk};
    const Value end = frame_.with(Op::Min, frame_.sub(trips_, chunk), depth_);
    const uint32_t batch = std::min(relay_.longest_batch(), depth_);
    const Relay::Progress most =
        relay_.fold_batches({relay_.number(0), carried}, end, batch, reader);
    return relay_.fold_rest(most, end, kQuad, reader).carried;
  }

  Relay& relay_;
  ThreadFrame& frame_;
  uint32_t depth_;
  uint32_t pitch_;  // its padding puts neighbouring owners' quads in different banks
  std::array<Shelf, 2> shelves_;
  Value trips_;
  std::vector<Spot> spots_;
  uint32_t array_ = 0;
};

}  // namespace

uint32_t dense_depth(const Survey& survey, const SplitLoop& loop, uint32_t owners) {
  uint32_t words = 0;
  uint32_t rows = 1;
  for (const Shelf& shelf : shelves_of(survey, loop, owners)) {
    words += words_in(shelf.handed) * shelf.rows;
    if (!shelf.handed.empty()) rows = std::max(rows, shelf.rows);
  }
  return std::bit_floor(
      std::min({kMaxDepth, kMaxTileWords / words, kMaxTileCost / (rows * loop.terms.cost)}));
}

Values relay_dense(Relay& relay) { return DenseRelay(relay).run(); }

}  // namespace freshet::backend::gpu::schedule::crews
