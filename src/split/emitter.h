// Writes one rank's graph from a schedule.
//
// A call runs over the whole frame of its outputs where it can, even in rows whose operands are
// stale. Those results are never used, and the planner sees whole values of one shape, which it
// fuses and sweeps as it would the program's own.
#pragma once

#include "split/delivery.h"
#include "split/rank_graph.h"

namespace freshet::split {

class Emitter {
 public:
  Emitter(Splitter& splitter, const graph::Graph& graph, std::span<const Array> arrays,
          const Schedule& schedule, Possessions possessions);

  RankGraph run();

 private:
  // Where the rows of a delivery lie: in a local, from the start of its frame on.
  struct Place {
    Part part;
    int64_t row_length = 1;

    Span span_of(Range rows) const;
  };
  // Some of a call's instances.
  struct Piece {
    Range positions;
    int64_t turn = 0;  // how far around the ring their rows are
  };
  // The first and last rows of a superstep's results, computed ahead of the rest.
  struct Strip {
    Range frame;
    Range valid;
    std::vector<Part> parts;
  };

  // In supersteps.cpp.
  void open_superstep(const Superstep& superstep, std::optional<uint32_t> packed);
  std::array<Delivery, 2> deliveries_of(const Need& need) const;
  void add_far_operands(uint32_t number, uint32_t exchange);
  Range fetched_rows(const Call& call, const Operand& operand, int64_t rows, uint32_t rank) const;
  std::optional<uint32_t> send_early(const Superstep& superstep, const Superstep& next);
  bool can_run_on_strips(const Superstep& superstep) const;
  void run_on_strip(const Superstep& superstep, Strip& strip);
  void broadcast_outputs(uint32_t number);

  // In calls.cpp.
  void add_call(uint32_t number);
  void add_split_call(uint32_t number);
  std::vector<Piece> pieces_of(uint32_t number, Range frame) const;
  void keep_old_rows(const Call& call, const graph::Use& use, Range frame);
  // `outputs` has the reads, writes and views of the ports that are written.
  void add_piece(uint32_t number, const Piece& piece, std::span<const graph::Use> outputs,
                 bool stores_elements = false);

  // In totals.cpp.
  void add_reduction(uint32_t number);
  uint32_t gather_exact_partials(uint32_t number, uint64_t& count);
  uint32_t gather_subtrees(uint32_t number, uint64_t& count);
  Place elements_to_fold(uint32_t number);
  uint32_t add_passes(uint32_t number, std::span<const Pass> passes, Span line);
  void add_pass(uint32_t number, const Pass& pass, Span line, const graph::Use& output);

  // In emitter.cpp.
  uint32_t ranks() const { return splitter_.team_.ranks; }
  uint32_t rank() const { return splitter_.rank_; }
  Range frame_of(int64_t rows) const { return strip_ ? *strip_ : splitter_.frame_of(rows); }
  uint32_t add_local(const ir::Shape& shape, uint32_t element_bytes);
  Part new_part(uint32_t value, Range frame);
  // In the frame of the moment. If the value is whole, all rows of that are filled.
  Part part_of(uint32_t value);
  Place place_of(uint32_t value, const Part& part) const;
  uint32_t add_view(const graph::View& view, const ir::Shape& space);
  void add_node(const graph::Routine& routine, const ir::Shape& space,
                std::span<const graph::Use> uses);
  void add_scalars(const graph::Node& node);
  template <class Scalar>
  void add_scalar(const Scalar& scalar);
  uint32_t add_exchange(bool is_collective);
  void add_sends(uint32_t exchange, const Delivery& delivery, const Place& from);
  void add_receives(uint32_t exchange, const Delivery& delivery, const Place& from,
                    const Place& to);
  void pack_and_deliver(uint32_t exchange);
  // Of what the exchange holds so far.
  void note_detour(uint32_t number, uint32_t exchange);

  Splitter& splitter_;
  const graph::Graph& graph_;
  std::span<const Array> arrays_;
  const Schedule& schedule_;
  RankGraph result_;
  std::vector<bool> is_whole_;  // by value, at this point
  std::vector<bool> is_blank_;
  std::vector<Part> fetched_;   // by port of the superstep's first call
  std::optional<Range> strip_;  // the frame, while calls run on one
};

template <class Scalar>
void Emitter::add_scalar(const Scalar& scalar) {
  std::array<uint64_t, (sizeof scalar + 7) / 8> words{};
  std::ranges::copy(std::as_bytes(std::span(&scalar, 1)),
                    std::as_writable_bytes(std::span(words)).begin());
  result_.calls.scalars.insert(result_.calls.scalars.end(), words.begin(), words.end());
}

}  // namespace freshet::split
