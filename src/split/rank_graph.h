// One rank's share of a graph: calls over its own values, with exchanges between them.
//
//   v1 = heat(v0)           exchange the rows of v0 that neighbours need
//   v2 = square(v1)   ->    v1 = heat(v0) over this rank's rows
//                           v2 = square(v1) over the same
#pragma once

#include <span>
#include <string>
#include <vector>

#include "split/schedule.h"

namespace freshet::split {

// Some rows of one of the program's values, as a value of this rank.
struct Part {
  uint32_t local = graph::kNone;  // none if there are no rows
  Range frame;
  bool is_filled = false;  // in all its rows, from a value that every rank has whole
};

// Elements that follow each other in a value.
struct Span {
  uint32_t local;
  uint64_t first;
  uint64_t count;

  bool operator==(const Span&) const = default;
};

// It fills values where they stand, but only in rows whose contents nobody has relied on.
struct Exchange {
  struct Message {
    uint32_t peer;
    Span span;
  };
  struct Move {
    Span from;
    Span to;
  };

  std::vector<Message> sends;  // those between two ranks are in the same order on both
  std::vector<Message> receives;
  std::vector<Move> moves;     // within this rank
  bool is_collective = false;  // all ranks have it, though it may be empty on some
  bool reframes = false;       // the memory that it frees is of a size that will not come again
};

struct Step {
  enum class Kind : uint8_t {
    Call,
    Pack,     // what an exchange sends is there
    Deliver,  // what it receives is wanted; the calls in between run while it travels
  };
  Kind kind;
  uint32_t index;  // of the node or exchange
};

// What a call that took the general way had to move.
struct Detour {
  const graph::Routine* routine;
  std::string_view why;
  uint64_t bytes_sent;
  uint64_t bytes_received;
};

struct Local {
  ir::Shape shape;
  uint32_t element_bytes;
};

// Its first values are the program's own, whole. New ones are all zeros until they are written.
struct RankGraph {
  graph::Graph calls;  // without fates
  std::vector<Local> locals;
  std::vector<Exchange> exchanges;
  std::vector<Step> steps;
  std::vector<Detour> detours;
  std::vector<Part> parts;  // afterwards, by the program's value
};

// What the rank has before the graph runs. Parts are numbered after the program's values.
struct Possessions {
  std::vector<Local> locals;
  std::vector<Part> parts;     // by value
  std::vector<bool> is_blank;  // by value: it is whole, all zeros, and has no memory
};

// The pass from the program's graph to each rank's. It keeps the routines that it makes.
class Splitter {
 public:
  Splitter(const Team& team, uint32_t rank)
      : team_(team), rank_(rank), scheduler_(team, routines_) {}

  const Team& team() const { return team_; }
  Halo margin(int64_t rows) const { return scheduler_.margin(rows); }
  // The rows that a part of a value has room for, for now.
  Range frame_of(int64_t rows) const { return rows_with(margin(rows), rows, rank_, team_.ranks); }

  // Brings the arrays' holdings up to date.
  RankGraph split(const graph::Graph& graph, std::span<Array> arrays, Possessions possessions);

 private:
  friend class Emitter;

  Team team_;
  uint32_t rank_;
  Routines routines_;
  Scheduler scheduler_;
};

ir::Shape shape_of_part(const ir::Shape& whole, Range frame);

//   exchange: v4[0:64] from 0, v4[64:128] to 0
//   v5 = heat(v4) over <18, 64>
std::string print(const RankGraph& graph);

}  // namespace freshet::split
