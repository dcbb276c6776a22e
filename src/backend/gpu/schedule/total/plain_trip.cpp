// A trip of a kernel without Neighbours, whose instances run once each.
#include <functional>
#include <utility>

#include "backend/gpu/schedule/total/trip.h"

namespace freshet::backend::gpu::schedule::total {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;

class PlainTrip final : public Trip {
 public:
  PlainTrip(ThreadFrame& frame, Expander& expander, Tree& tree, const Tiles& tiles)
      : frame_(frame), expander_(expander), tree_(tree), tiles_(tiles) {
    ir::walk(frame.source().body,
             [&](const ir::Instr& instr) { has_loop_ |= instr.op == Op::Loop; });
  }

  // A lane at a ragged edge takes its runs one by one.
  std::vector<Values> run(const Coordinates& first, Values& /*window*/) override {
    if (tiles_.runs == 1) return {run_one(first)};
    std::vector<Coordinates> starts;
    for (uint32_t i = 0; i < tiles_.runs; i++) starts.push_back(start_of(first, frame_.index(i)));
    const auto one_by_one = [&] {
      return in_turn(tiles_.runs, [&](Value i) { return run_one(start_of(first, i)); });
    };
    if (has_loop_) return split(one_by_one());
    Value is_inside = is_whole(starts.back());
    if (frame_.source().reduction->box)
      is_inside = frame_.apply(Op::And, {is_inside, exists(first)});
    return split(frame_.branch(is_inside, [&] { return run_together(starts); }, one_by_one));
  }

 private:
  Coordinates moved(Coordinates position, Value columns) {
    position[0] = frame_.add(position[0], columns);
    return position;
  }

  Coordinates start_of(Coordinates first, Value run) {
    if (!tiles_.is_line) {
      first[1] = frame_.add(first[1], frame_.with(Op::Div, run, tiles_.runs_across()));
      run = frame_.with(Op::Rem, run, tiles_.runs_across());
    }
    return moved(first, frame_.with(Op::Mul, run, int64_t{tiles_.lanes} * tiles_.run_length));
  }

  Value exists(const Coordinates& position) {
    if (tiles_.is_line) return frame_.less(position[0], frame_.argument(frame_.instance_count()));
    const auto is_within = [&](uint32_t axis) {
      return frame_.less(position[axis], frame_.argument(frame_.space_size(axis)));
    };
    return frame_.apply(Op::And, {is_within(0), is_within(1)});
  }

  Value is_whole(const Coordinates& start) {
    return exists(moved(start, frame_.index(tiles_.run_length - 1)));
  }

  InstanceSite site_at(const Coordinates& position) {
    return tiles_.is_line ? frame_.site_at(position[0]) : frame_.site_at(position);
  }

  // These two return several partial results end to end.

  Values run_together(const std::vector<Coordinates>& starts) {
    std::vector<InstanceSite> sites;
    for (const Coordinates& start : starts) {
      for (uint32_t i = 0; i < tiles_.run_length; i++)
        sites.push_back(site_at(moved(start, frame_.index(i))));
    }
    Values all;
    std::vector<Values> run;
    for (const Values& element : expander_.run(sites, tiles_.is_packed ? tiles_.run_length : 1)) {
      run.push_back(tree_.of_element(element));
      if (run.size() < tiles_.run_length) continue;
      for (const Value field : tree_.pairwise(std::exchange(run, {}))) all.push_back(field);
    }
    return all;
  }

  Values in_turn(uint32_t count, const std::function<Values(Value)>& make) {
    const Values nothing = tree_.nothing();
    Values first;
    for (uint32_t i = 0; i < count; i++) first.insert(first.end(), nothing.begin(), nothing.end());
    first.push_back(frame_.index(0));
    return frame_.loop(first, [&](Values queue) {
      const Value turn = queue.back();
      queue.pop_back();
      frame_.exit(frame_.with(Op::Eq, turn, count), queue);
      queue.erase(queue.begin(), queue.begin() + std::ssize(nothing));
      for (const Value field : make(turn)) queue.push_back(field);
      queue.push_back(frame_.with(Op::Add, turn, 1));
      return queue;
    });
  }

  std::vector<Values> split(const Values& all) {
    std::vector<Values> partials;
    const ptrdiff_t fields = std::ssize(tree_.nothing());
    for (auto next = all.begin(); next != all.end(); next += fields)
      partials.emplace_back(next, next + fields);
    return partials;
  }

  Values if_it_exists(const Coordinates& position, const std::function<Values()>& make) {
    return frame_.branch(exists(position), make, [&] { return tree_.nothing(); });
  }

  // Only the end of a line can cut a run.
  Values run_one(const Coordinates& start) {
    const auto together = [&] { return run_together({start}); };
    const auto singly = [&] {
      return tree_.pairwise(split(in_turn(tiles_.run_length, [&](Value i) {
        const Coordinates cell = moved(start, i);
        return if_it_exists(cell, [&] { return tree_.of_element(expander_.run(site_at(cell))); });
      })));
    };
    return if_it_exists(start, [&] {
      const bool may_be_cut = tiles_.run_length > 1 && frame_.variant().contiguous;
      return may_be_cut ? frame_.branch(is_whole(start), together, singly) : together();
    });
  }

  ThreadFrame& frame_;
  Expander& expander_;
  Tree& tree_;
  const Tiles& tiles_;
  bool has_loop_ = false;
};

}  // namespace

std::unique_ptr<Trip> plain_trip(ThreadFrame& frame, Expander& expander, Tree& tree,
                                 const Tiles& tiles) {
  return std::make_unique<PlainTrip>(frame, expander, tree, tiles);
}

}  // namespace freshet::backend::gpu::schedule::total
