// Takes a crew through the first trips of one loop: what dense and ragged loops have in common.
#pragma once

#include "backend/gpu/schedule/crews/proxy.h"
#include "backend/gpu/schedule/crews/survey.h"

namespace freshet::backend::gpu::schedule::crews {

// Words that one access to shared memory moves.
inline constexpr uint32_t kQuad = 4;
// Up to this, ragged rows are so short that the cache serves the loop as written well enough.
inline constexpr uint32_t kMostShortTrips = 10;

// What a thread brings to a loop.
struct Arrival {
  Proxy& own;           // builds the invariant values of its instance
  ir::Values carried;   // before the first trip
  ir::Value runs;       // it is an owner, and its instance has reached the loop
  ir::Value is_wanted;  // common; if false, the loop as written takes all trips
  // Builds one trip of the fold from what it carries and the terms, and returns what it carries on.
  std::function<ir::Values(const ir::Values& carried, const ir::Values& terms)> fold;
};

// Positions in shared memory, trips and threads are all counted in U32.
class Relay {
 public:
  Relay(ThreadFrame& owner, const Analysis& facts, const Survey& surveyed, const Crew& chosen,
        const SplitLoop& split, const Arrival& arrived);

  ThreadFrame& frame;
  const Analysis& analysis;
  const Survey& survey;
  const Crew& crew;
  const SplitLoop& loop;
  const Arrival& arrival;

  ir::Value thread;
  ir::Value helper;      // the thread's number among the helpers
  ir::Value sure_trips;  // of the thread's own instance

  ir::Value number(uint32_t value) { return frame.integer(ir::Type::U32, value); }

  // The board is where owners post what they have to tell: `lines` lines of a word for each, of
  // which the first are the caller's. `post_context` fills the others.
  void open_board(uint32_t lines);
  void post(uint32_t line, ir::Value place, ir::Value word);
  ir::Value posted(uint32_t line, ir::Value place);
  void post_context();
  void as_owner(const std::function<void()>& fill);
  void wait() { frame.emit({.op = ir::Op::Barrier}); }

  // The seed of an owner's terms on a trip is its counters, and then any context of its own.
  ir::Values seed(ir::Value owner, ir::Value trip);
  ir::Values words_from(const ir::Values& seed, const ir::Values& handed);

  // Goes through chunks of `length` up to `end`. Helpers `fetch` words and `put` them, and then the
  // owners `fold` them. Returns what they carry after the last.
  struct Chunks {
    ir::Value end;
    uint32_t length;
    uint32_t words;  // of each helper
    std::function<ir::Values(ir::Value chunk)> fetch;
    std::function<void(const ir::Values& words)> put;
    std::function<ir::Values(ir::Value chunk, const ir::Values& carried)> fold;
  };
  ir::Values run(const Chunks& chunks);

  // What the loop would carry after so many trips. The folds leave its counters as they started.
  ir::Values counted_to(ir::Value trip, ir::Values carried);

  // An owner's view of a chunk.
  struct Reader {
    std::function<ir::Values(ir::Value place, uint32_t later)> terms;
    ir::Value first_trip;  // at place 0
  };
  // Each folds from `at`, which it moves on, and may read a batch past `end`.
  struct Progress {
    ir::Value at;
    ir::Values carried;
  };
  // Whole batches only, from a multiple of kQuad.
  Progress fold_batches(const Progress& from, ir::Value end, uint32_t batch, const Reader& read);
  Progress fold_rest(const Progress& from, ir::Value end, uint32_t batch, const Reader& read);
  // The most trips that are worth spelling out together: a power of two from kQuad on.
  uint32_t longest_batch() const;

 private:
  ir::Values fold(ir::Value trip, const ir::Values& carried, const ir::Values& terms);
  ir::Value context_of(ir::Value value, ir::Value owner);
  Progress repeat(const Progress& from, ir::Value end, uint32_t least, uint32_t batch,
                  const std::function<ir::Values(const Progress&)>& step);

  ir::Values told_;  // the context that is not common
  uint32_t board_ = 0;
  uint32_t context_line_ = 0;
};

// Each returns what the loop carries after the trips that it has taken.
ir::Values relay_dense(Relay& relay);
ir::Values relay_ragged(Relay& relay);

// Terms in a chunk of a dense loop, for each instance, and of a ragged one, in all.
uint32_t dense_depth(const Survey& survey, const SplitLoop& loop, uint32_t owners);
uint32_t ragged_length(const SplitLoop& loop);

}  // namespace freshet::backend::gpu::schedule::crews
